/* Opening, closing, deleting, sizing and syncing files. */
#include "io/file.h"

#include "api/bodies.h"
#include "base/memory.h"
#include "comm/info.h"
#include "comm/private.h"
#include "core/errhandler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Programs written for ROMIO may name the kind of file system first. All are reached through POSIX here. */
static const char *path_of(const char *name)
{
    static const char prefixes[][8] = {"ufs:", "nfs:", "xfs:", "gpfs:", "lustre:", "panfs:"};
    for (int i = 0; i < LENGTH_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

static int check_mode(int mode)
{
    const int directions = TN_MODE_RDONLY | TN_MODE_WRONLY | TN_MODE_RDWR;
    const int known = directions | TN_MODE_CREATE | TN_MODE_EXCL | TN_MODE_DELETE_ON_CLOSE |
                      TN_MODE_UNIQUE_OPEN | TN_MODE_SEQUENTIAL | TN_MODE_APPEND;
    if (mode & ~known)
        return fail(TN_ERR_AMODE, "the access mode has bits that are not MPI_MODE_* flags for files");
    if (__builtin_popcount(mode & directions) != 1)
        return fail(
            TN_ERR_AMODE,
            "the access mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
    if (mode & TN_MODE_RDONLY && mode & (TN_MODE_CREATE | TN_MODE_EXCL))
        return fail(TN_ERR_AMODE, "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL");
    if (mode & TN_MODE_RDWR && mode & TN_MODE_SEQUENTIAL)
        return fail(TN_ERR_AMODE, "MPI_MODE_SEQUENTIAL needs MPI_MODE_RDONLY or MPI_MODE_WRONLY");
    return TN_SUCCESS;
}

static mode_t permissions_in(const struct info *info)
{
    const char *text = info_get(info, "file_perm");
    char *end = NULL;
    long value = text ? strtol(text, &end, 8) : -1;
    return value >= 0 && value <= ACCESSPERMS && end != text && !end[strspn(end, " \t\r\n")] ? (mode_t)value
                                                                                             : DEFFILEMODE;
}

static int open_descriptor(struct file *file, const struct info *info)
{
    int flags = O_CLOEXEC | (file->mode & TN_MODE_RDONLY ? O_RDONLY
                             : file->mode & TN_MODE_RDWR ? O_RDWR
                                                         : O_WRONLY);
    bool first = file->comm->rank == 0;
    if (first && file->mode & TN_MODE_CREATE)
        flags |= O_CREAT | (file->mode & TN_MODE_EXCL ? O_EXCL : 0);
    struct stat status;
    const char *path = path_of(file->name);
    file->descriptor = (int)TEMP_FAILURE_RETRY(open(path, flags, permissions_in(info)));
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail_on_file(errno, "open", file->name);
    if (S_ISDIR(status.st_mode))
        return fail_on_file(EISDIR, "open", file->name);
    if (file->mode & TN_MODE_APPEND)
        file->pointer = status.st_size;
    if (first && file->mode & TN_MODE_DELETE_ON_CLOSE) {
        /* The program may change its working directory before it closes the file. */
        char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
        file->path_to_delete = directory ? format_text("%s/%s", directory, path) : copy_of_text(path);
        free(directory);
    }
    return TN_SUCCESS;
}

/* Rank 0 goes first, so that a file is created once. */
static int open_together(struct file *file, const struct info *info)
{
    bool first = file->comm->rank == 0;
    int error = file_agree_on(file, check_mode(file->mode), file->mode, "the access mode");
    if (!error)
        error = file_agree(file, first ? open_descriptor(file, info) : TN_SUCCESS);
    if (!error)
        error = file_agree(file, first ? TN_SUCCESS : open_descriptor(file, info));
    if (!error)
        error = hints_apply(file, info);
    return error ? error : ledger_open(file);
}

void file_release(struct file *file)
{
    if (object_release(&file->scope.object)) {
        free(file->name);
        free(file);
    }
}

static void dismantle(struct file *file)
{
    ledger_close(file);
    object_unregister(&file->scope.object);
    errhandler_release(file->scope.errhandler);
    view_clear(&file->view);
    comm_release(file->comm);
    file->comm = NULL;
    free(file->path_to_delete);
    free(file->window);
    info_free(file->memory_kinds);
    file_release(file);
}

int api_file_open(struct comm *comm, const char *name, int mode, struct info *info, struct file **result)
{
    if (comm_is_inter(comm))
        return fail(TN_ERR_COMM, "files cannot be opened on an inter-communicator; merge it first");
    struct file *file = NEW(struct file);
    object_register(&file->scope.object, OBJECT_FILE);
    file->scope.errhandler = errhandler_of(&default_file_scope);
    file->comm = comm_dup_private(comm);
    file->name = copy_of_text(name);
    file->descriptor = -1;
    file->mode = mode;
    file->view = view_of_bytes();
    file->hints.sync_on_close = true;
    file->memory_kinds = info_create();
    info_report_memory_kinds(file->memory_kinds, info);
    list_init(&file->collectives);
    int error = open_together(file, info);
    if (error) {
        if (file->descriptor >= 0)
            close(file->descriptor);
        dismantle(file);
        return error;
    }
    *result = file;
    return TN_SUCCESS;
}

static int sync_descriptor(struct file *file)
{
    /* EINVAL comes from devices, which have nothing to sync. */
    if (atomic_exchange(&file->unsynced, false) && fdatasync(file->descriptor) != 0 && errno != EINVAL)
        return fail_on_file(errno, "sync", file->name);
    return TN_SUCCESS;
}

static int settle_for_call(struct file *file)
{
    if (file->split)
        return fail(TN_ERR_IO, "a split collective on \"%s\" has begun; end it first", file->name);
    return file_settle(file);
}

int api_file_sync(struct file *file)
{
    int error = settle_for_call(file);
    return error ? error : file_agree(file, sync_descriptor(file));
}

int api_file_close(struct file **handle)
{
    struct file *file = *handle;
    int error = settle_for_call(file);
    if (error)
        return error;
    if (file->hints.sync_on_close && !(file->mode & TN_MODE_DELETE_ON_CLOSE))
        error = sync_descriptor(file);
    if (close(file->descriptor) != 0 && errno != EINTR && !error)
        error = fail_on_file(errno, "close", file->name);
    /* After this, no rank asks anything of the ledger. */
    error = file_agree(file, error);
    if (file->mode & TN_MODE_DELETE_ON_CLOSE) {
        if (file->path_to_delete && unlink(file->path_to_delete) != 0 && errno != ENOENT && !error)
            error = fail_on_file(errno, "delete", file->name);
        error = file_agree(file, error);
    }
    dismantle(file);
    *handle = NULL;
    return error;
}

int api_file_delete(const char *name, struct info *info UNUSED)
{
    return unlink(path_of(name)) == 0 ? TN_SUCCESS : fail_on_file(errno, "delete", name);
}

int file_check_random_access(const struct file *file)
{
    if (file->mode & TN_MODE_SEQUENTIAL)
        return fail(TN_ERR_UNSUPPORTED_OPERATION,
                    "\"%s\" was opened with MPI_MODE_SEQUENTIAL; use the shared or the ordered calls",
                    file->name);
    return TN_SUCCESS;
}

/* `change` returns an errno. */
static int resize(struct file *file, int64_t size, int (*change)(int descriptor, int64_t size),
                  const char *action)
{
    int error = file_check_random_access(file);
    if (!error && size < 0)
        error = fail(TN_ERR_ARG, "the size is %" PRId64 "; it must not be negative", size);
    if (!error && file->mode & TN_MODE_RDONLY)
        error = fail(TN_ERR_READ_ONLY, "\"%s\" was opened with MPI_MODE_RDONLY", file->name);
    error = file_agree_on(file, error, size, "the size");
    if (error)
        return error;
    int number = 0;
    if (file->comm->rank == 0) {
        file->unsynced = true;
        do
            number = change(file->descriptor, size);
        while (number == EINTR);
    }
    return file_agree(file, number ? fail_on_file(number, action, file->name) : TN_SUCCESS);
}

static int truncate_to(int descriptor, int64_t size)
{
    return ftruncate(descriptor, size) == 0 ? 0 : errno;
}

static int allocate_to(int descriptor, int64_t size)
{
    return size ? posix_fallocate(descriptor, 0, size) : 0;
}

int api_file_set_size(struct file *file, int64_t size)
{
    return resize(file, size, truncate_to, "resize");
}

int api_file_preallocate(struct file *file, int64_t size)
{
    return resize(file, size, allocate_to, "allocate space for");
}

int file_readable_bytes(const struct file *file, int64_t *bytes)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return errno;
    *bytes = S_ISREG(status.st_mode) ? status.st_size : INT64_MAX;
    return 0;
}

int file_get_size(const struct file *file, int64_t *bytes)
{
    int number = file_readable_bytes(file, bytes);
    if (number)
        return fail_on_file(number, "find the size of", file->name);
    /* A block device tells its size only this way. */
    if (*bytes == INT64_MAX)
        *bytes = larger(lseek(file->descriptor, 0, SEEK_END), 0);
    return TN_SUCCESS;
}

int api_file_get_size(struct file *file, int64_t *size)
{
    return file_get_size(file, size);
}

int api_file_get_group(struct file *file, struct group **group)
{
    *group = group_retain(file->comm->group);
    return TN_SUCCESS;
}

int api_file_get_amode(struct file *file, int *mode)
{
    *mode = file->mode;
    return TN_SUCCESS;
}

int api_file_set_atomicity(struct file *file, int flag)
{
    int error = file_agree_on(file, TN_SUCCESS, flag != 0, "the atomicity flag");
    if (!error)
        file->atomic = flag;
    return error;
}

int api_file_get_atomicity(struct file *file, int *flag)
{
    *flag = file->atomic;
    return TN_SUCCESS;
}
