/* Turns the system's errors into MPI's classes, and lets all of a file's ranks fail together. */
#include "coll/coll.h"
#include "io/file.h"

#include <errno.h>
#include <inttypes.h>

static int class_of(int number)
{
    switch (number) {
    case ENOENT:
        return TN_ERR_NO_SUCH_FILE;
    case EEXIST:
        return TN_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return TN_ERR_ACCESS;
    case EROFS:
        return TN_ERR_READ_ONLY;
    case ENOSPC:
        return TN_ERR_NO_SPACE;
    case EDQUOT:
        return TN_ERR_QUOTA;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return TN_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
        return TN_ERR_FILE_IN_USE;
    case ENOMEM:
        return TN_ERR_NO_MEM;
    default:
        return TN_ERR_IO;
    }
}

int fail_on_file(int number, const char *action, const char *name)
{
    char text[128];
    return fail(class_of(number), "cannot %s \"%s\": %s", action, name,
                strerror_r(number, text, sizeof text));
}

int file_agree_on(struct file *file, int error, int64_t value, const char *what)
{
    /* One maximum finds an error with its rank, the greatest value and the least. */
    int64_t mine[] = {(int64_t)error * file->comm->size + file->comm->rank, value, ~value},
            most[LENGTH_OF(mine)];
    int failure = file_settle(file);
    if (!failure)
        failure = coll_allreduce(file->comm, mine, most, LENGTH_OF(mine), TN_INT64_T, TN_MAX, NULL);
    if (error || failure)
        return error ? error : failure;
    if (most[0] >= file->comm->size)
        return fail((int)(most[0] / file->comm->size), "the call failed for \"%s\" on rank %" PRId64,
                    file->name, most[0] % file->comm->size);
    if (most[1] != ~most[2])
        return fail(TN_ERR_NOT_SAME,
                    "%s must be the same on all ranks, but ranges from %" PRId64 " to %" PRId64, what,
                    ~most[2], most[1]);
    return TN_SUCCESS;
}

int file_agree(struct file *file, int error)
{
    return file_agree_on(file, error, 0, "");
}
