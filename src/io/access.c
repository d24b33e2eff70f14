/* Checks an access, finds its place, converts its data, and runs it alone or as a collective.
 * An independent access is done by the time its call returns, even a nonblocking one. */
#include "io/access.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "core/errhandler.h"
#include "core/wait.h"
#include "io/calls.h"

#include <inttypes.h>

static int check_call(const struct file *file, const struct call *call, int64_t *bytes)
{
    const struct view *view = &file->view;
    bool writing = call->kind & WRITE;
    if (writing && file->mode & TN_MODE_RDONLY)
        return fail(TN_ERR_READ_ONLY, "\"%s\" was opened with MPI_MODE_RDONLY", file->name);
    if (!writing && file->mode & TN_MODE_WRONLY)
        return fail(TN_ERR_ACCESS, "\"%s\" was opened with MPI_MODE_WRONLY", file->name);
    if (call->kind & COLLECTIVE && file->split)
        return fail(TN_ERR_IO, "a split collective on \"%s\" has begun; end it first", file->name);
    int error = call->kind & SHARED ? TN_SUCCESS : file_check_random_access(file);
    if (!error)
        error = representation_bytes(view->representation, call->type, call->count, bytes);
    if (error)
        return error;
    if (!representation_converts(view->representation, writing) && *bytes != call->count * call->type->size)
        return fail(TN_ERR_CONVERSION,
                    "\"%s\" has no conversion function, but its sizes are not the native ones",
                    representation_name(view->representation));
    if (*bytes % view->etype_bytes)
        return fail(TN_ERR_TYPE, "%" PRId64 " bytes are not a whole number of the view's etypes of %" PRId64,
                    *bytes, view->etype_bytes);
    if (view->layout->size == 0 && writing && *bytes)
        return fail(TN_ERR_IO, "the view's filetype is empty, so it has no room for %" PRId64 " bytes",
                    *bytes);
    if (view->layout->size == 0)
        *bytes = 0;
    return TN_SUCCESS;
}

/* The last rank learns the total after all have arrived, and moves the shared pointer for all. */
static int take_in_rank_order(struct file *file, int64_t etypes, int64_t *offset)
{
    struct comm *comm = file->comm;
    int64_t through_mine = 0, start = 0;
    int error = file_settle(file);
    if (!error)
        error = coll_scan(comm, &etypes, &through_mine, 1, TN_INT64_T, TN_SUM, NULL);
    if (!error && comm->rank == comm->size - 1)
        error = ledger_add_to_pointer(file, through_mine, &start);
    if (!error)
        error = coll_broadcast(comm, &start, sizeof start, comm->size - 1, NULL);
    *offset = start + through_mine - etypes;
    return error;
}

static int find_position(struct transfer *transfer, const struct call *call)
{
    struct file *file = transfer->file;
    int64_t offset = call->offset, etypes = transfer->bytes / file->view.etype_bytes;
    int error = TN_SUCCESS;
    if (call->kind & SHARED)
        error = call->kind & COLLECTIVE ? take_in_rank_order(file, etypes, &offset)
                                        : ledger_add_to_pointer(file, etypes, &offset);
    else if (!(call->kind & AT))
        offset = atomic_fetch_add(&file->pointer, etypes);
    if (!error)
        error = view_locate(&file->view, offset, transfer->bytes, &transfer->position);
    if (error && !(call->kind & (SHARED | AT)))
        file->pointer -= etypes;
    return error;
}

/* Points the transfer at a buffer for the data as the file holds it. */
static int stage_conversion(struct access *access, const struct call *call)
{
    struct transfer *transfer = &access->transfer;
    access->stored = malloc(larger(transfer->bytes, 1));
    if (!access->stored)
        return fail(TN_ERR_NO_MEM, "no memory to convert %" PRId64 " bytes; access less at a time",
                    transfer->bytes);
    access->representation = transfer->file->view.representation;
    access->user_buffer = transfer->buffer;
    access->user_type = transfer->type;
    access->native_bytes = call->count * call->type->size;
    transfer->buffer = access->stored;
    transfer->type = datatype_predefined(TN_BYTE);
    if (!transfer->writing)
        return TN_SUCCESS;
    return representation_encode(access->representation, call->buffer, call->count, call->type,
                                 access->stored);
}

static void clear_access(struct access *access)
{
    datatype_release(access->stored ? access->user_type : access->transfer.type);
    file_release(access->transfer.file);
    free(access->stored);
}

static int prepare(struct access *access, struct file *file, const struct call *call)
{
    *access = (struct access){.transfer = {file, call->kind & WRITE, (void *)call->buffer, call->type}};
    object_retain(&file->scope.object);
    datatype_retain(call->type);
    int error = check_call(file, call, &access->transfer.bytes);
    if (error)
        return error;
    if (representation_converts(file->view.representation, call->kind & WRITE))
        error = stage_conversion(access, call);
    /* Conversion fails by the data, so maybe on one rank only. It still joins the others, with nothing. */
    if (error && call->kind & COLLECTIVE) {
        access->conversion_error = error;
        access->transfer.bytes = 0;
        error = TN_SUCCESS;
    }
    return error ? error : find_position(&access->transfer, call);
}

static int run_alone(struct access *access)
{
    struct file *file = access->transfer.file;
    bool locking = file->atomic && access->transfer.bytes;
    int error = locking ? ledger_lock(file) : TN_SUCCESS;
    if (error)
        return error;
    access->system_error = transfer_alone(&access->transfer, &access->moved, access->transfer.bytes);
    return locking ? ledger_unlock(file) : TN_SUCCESS;
}

static int take_result(struct access *access, struct status *status)
{
    const struct transfer *transfer = &access->transfer;
    const char *name = transfer->file->name;
    int error = access->conversion_error;
    if (access->stored && !transfer->writing && !access->decoded && !error) {
        access->decoded = true;
        error = access->conversion_error =
            representation_decode(access->representation, access->stored, access->moved, access->user_buffer,
                                  access->user_type, &access->native_bytes);
    }
    if (error)
        return failure_text(error) ? error : fail(error, "the data for \"%s\" could not be converted", name);
    if (access->message_error)
        return fail(access->message_error, "the ranks could not exchange the data for \"%s\"", name);
    if (access->system_error)
        return fail_on_file(access->system_error, transfer->writing ? "write" : "read", name);
    if (status)
        status->bytes = access->stored ? access->native_bytes : access->moved;
    return TN_SUCCESS;
}

static int request_outcome(struct request *request, struct status *status)
{
    struct access *access = request->owner;
    struct file *file = access->transfer.file;
    int error = take_result(access, status);
    if (error)
        failure_blame(file->comm ? &file->scope.object : &default_file_scope.object);
    return error;
}

/* The standard lets a cancellation fail. */
static int decline_to_cancel(struct request *request UNUSED)
{
    return TN_SUCCESS;
}

static void destroy_request(struct request *request)
{
    clear_access(request->owner);
    free(request->owner);
}

static const struct request_class access_class = {
    .name = "a file access",
    .result = request_outcome,
    .cancel = decline_to_cancel,
    .destroy = destroy_request,
    .external = true,
};

/* In atomic mode each rank's part of a collective access must be one transfer under the lock. */
static bool runs_alone(const struct file *file, const struct call *call)
{
    return !(call->kind & COLLECTIVE) || file->comm->size == 1 || file->atomic;
}

int access_start(struct file *file, struct call call, struct request **request)
{
    struct access access;
    int error = prepare(&access, file, &call);
    if (!error && runs_alone(file, &call))
        error = run_alone(&access);
    if (error) {
        clear_access(&access);
        return error;
    }
    *request = request_create(file->comm, &access_class, copy_of(&access, sizeof access));
    if (runs_alone(file, &call))
        request_complete(*request);
    else
        collective_start((*request)->owner, *request);
    return TN_SUCCESS;
}

int access_and_wait(struct file *file, struct call call, struct status *status)
{
    if (!runs_alone(file, &call)) {
        struct request *request;
        int error = access_start(file, call, &request);
        return error ? error : wait_and_release(request, status);
    }
    struct access access;
    int error = prepare(&access, file, &call);
    bool prepared = !error;
    if (!error)
        error = run_alone(&access);
    if (!error)
        error = take_result(&access, status);
    clear_access(&access);
    /* Programs count on a collective write being over everywhere once it returns. */
    return prepared && call.kind & COLLECTIVE ? file_agree(file, error) : error;
}

int access_begin(struct file *file, struct call call)
{
    struct request *request;
    int error = access_start(file, call, &request);
    if (!error) {
        file->split = request;
        file->split_kind = call.kind;
    }
    return error;
}

int access_end(struct file *file, int kind, struct status *status)
{
    struct request *request = file->split;
    if (!request || file->split_kind != kind)
        return fail(TN_ERR_IO, "%s on \"%s\"; call the matching _begin function first",
                    request ? "another kind of split collective has begun" : "no split collective has begun",
                    file->name);
    file->split = NULL;
    int error = wait_and_release(request, status);
    return file->atomic ? file_agree(file, error) : error;
}
