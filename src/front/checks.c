/* What is said when a check fails, and the way from there to the error handler. */
#include "base/error.h"
#include "front/entry.h"
#include "front/language.h"

#include <inttypes.h>

void reject_inactive(void)
{
    fail(TN_ERR_OTHER, "MPI is not running: make this call after MPI_Init and before MPI_Finalize");
}

void reject_null(int error_class, const char *name)
{
    fail(error_class, "%s is NULL, but the call needs memory there", name);
}

void reject_negative(int error_class, int64_t value, const char *name)
{
    fail(error_class, "%s is %" PRId64 ", but it must not be negative", name, value);
}

void reject_rank(int error_class, int rank, const struct comm *comm, const char *name)
{
    fail(error_class, "%s is %d, but the %s has ranks 0 to %d", name, rank,
         comm_is_inter(comm) ? "remote group" : "communicator", comm_peer_count(comm) - 1);
}

void reject_uncommitted(const char *name)
{
    fail(TN_ERR_TYPE, "%s is not committed: call MPI_Type_commit on it first", name);
}

void reject_special_buffer(const void *buffer, const char *name)
{
    fail(TN_ERR_BUFFER, "%s is %s, but the call needs memory there", name,
         buffer == MPI_IN_PLACE ? "MPI_IN_PLACE" : "MPI_BUFFER_AUTOMATIC");
}

int refuse_missing(void)
{
    return fail(TN_ERR_UNSUPPORTED_OPERATION, "this version of Tern does not implement %s",
                current_call.name);
}

int check_small_envelope(struct datatype *type)
{
    struct envelope envelope = envelope_of(type);
    if (envelope.large_counts)
        return fail(TN_ERR_TYPE, "the datatype was made with large counts: call %s_c", current_call.name);
    return 0;
}

int finish_with_error(struct scope *scope, const char *call, int code)
{
    return error_out(raise_error(scope, call, code));
}

int tern_refuse(const char *call, int error_class, const char *text)
{
    return finish_with_error(NULL, call, fail(error_class, "%s", text));
}
