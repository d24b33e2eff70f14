/* Moving and reading the individual and the shared file pointer. */
#include "api/bodies.h"
#include "io/file.h"

#include <inttypes.h>

static int find_target(const struct file *file, int64_t current, int64_t offset, int whence, int64_t *target)
{
    int64_t origin = whence == TN_SEEK_CUR ? current : 0;
    int error = file_check_random_access(file);
    if (error)
        return error;
    if (whence == TN_SEEK_END) {
        error = file_get_size(file, &origin);
        if (error)
            return error;
        origin = view_etypes_within(&file->view, origin);
    } else if (whence != TN_SEEK_SET && whence != TN_SEEK_CUR) {
        return fail(TN_ERR_ARG, "whence must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END");
    }
    if (__builtin_add_overflow(origin, offset, target) || *target < 0)
        return fail(TN_ERR_ARG, "seeking by %" PRId64 " from %" PRId64 " leaves the view", offset, origin);
    return TN_SUCCESS;
}

int api_file_seek(struct file *file, int64_t offset, int whence)
{
    int64_t target = 0;
    int error = find_target(file, file->pointer, offset, whence, &target);
    if (!error)
        file->pointer = target;
    return error;
}

int api_file_get_position(struct file *file, int64_t *offset)
{
    *offset = file->pointer;
    return file_check_random_access(file);
}

int api_file_seek_shared(struct file *file, int64_t offset, int whence)
{
    int error = file_agree_on(file, TN_SUCCESS, offset, "the offset");
    if (error)
        return error;
    if (file->comm->rank == 0) {
        int64_t current = 0, target = 0;
        error = ledger_add_to_pointer(file, 0, &current);
        if (!error)
            error = find_target(file, current, offset, whence, &target);
        if (!error)
            ledger_set_pointer(file, target);
    }
    return file_agree(file, error);
}

int api_file_get_position_shared(struct file *file, int64_t *offset)
{
    return ledger_add_to_pointer(file, 0, offset);
}
