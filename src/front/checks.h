/* The checks that the function table calls for. Each takes the user's own value and its name, and returns
 * zero or an error class. The text is made out of line, and the class is a constant, so that a hot entry
 * keeps nothing alive for the failing case. */
#pragma once

#include "core/comm.h"
#include "core/runtime.h"
#include "datatype/datatype.h"
#include "front/front.h"

COLD void reject_inactive(void);
COLD void reject_null(int error_class, const char *name);
COLD void reject_negative(int error_class, int64_t value, const char *name);
COLD void reject_rank(int error_class, int rank, const struct comm *comm, const char *name);
COLD void reject_uncommitted(const char *name);
COLD void reject_special_buffer(const void *buffer, const char *name);

/* For a function that has no body. */
COLD int refuse_missing(void);

/* The int forms of the calls that decode a datatype cannot describe one made by a _c constructor. */
int check_small_envelope(struct datatype *type);

#define REQUIRE(condition, error_class, rejection) (likely(condition) ? 0 : ((rejection), (error_class)))

CONVERSION int check_active(void)
{
    return REQUIRE(runtime_is_active(), TN_ERR_OTHER, reject_inactive());
}

ALWAYS_INLINE int check_pointer(const void *pointer, const char *name)
{
    return REQUIRE(pointer, TN_ERR_ARG, reject_null(TN_ERR_ARG, name));
}

ALWAYS_INLINE int check_array(const void *array, int64_t length, const char *name)
{
    return REQUIRE(array || length <= 0, TN_ERR_ARG, reject_null(TN_ERR_ARG, name));
}

CONVERSION int check_count(int64_t count, const char *name)
{
    return REQUIRE(count >= 0, TN_ERR_COUNT, reject_negative(TN_ERR_COUNT, count, name));
}

CONVERSION int check_tag(int tag, const char *name)
{
    return REQUIRE(tag >= 0, TN_ERR_TAG, reject_negative(TN_ERR_TAG, tag, name));
}

CONVERSION int check_match_tag(int tag, const char *name)
{
    return REQUIRE(tag >= 0 || tag == MPI_ANY_TAG, TN_ERR_TAG, reject_negative(TN_ERR_TAG, tag, name));
}

ALWAYS_INLINE bool is_peer(int rank, const struct comm *comm)
{
    return likely((unsigned)rank < (unsigned)comm_peer_count(comm));
}

CONVERSION int check_destination(int rank, const struct comm *comm, const char *name)
{
    return REQUIRE(is_peer(rank, comm) || rank == MPI_PROC_NULL, TN_ERR_RANK,
                   reject_rank(TN_ERR_RANK, rank, comm, name));
}

CONVERSION int check_source(int rank, const struct comm *comm, const char *name)
{
    return REQUIRE(is_peer(rank, comm) || rank == MPI_ANY_SOURCE || rank == MPI_PROC_NULL, TN_ERR_RANK,
                   reject_rank(TN_ERR_RANK, rank, comm, name));
}

CONVERSION int check_root(int rank, const struct comm *comm, const char *name)
{
    return REQUIRE(is_peer(rank, comm) ||
                       (comm_is_inter(comm) && (rank == MPI_ROOT || rank == MPI_PROC_NULL)),
                   TN_ERR_ROOT, reject_rank(TN_ERR_ROOT, rank, comm, name));
}

CONVERSION int check_committed(const struct datatype *type, const char *name)
{
    return REQUIRE(type->committed, TN_ERR_TYPE, reject_uncommitted(name));
}

/* NULL is MPI_BOTTOM, which is right for a type that holds absolute addresses. */
CONVERSION int check_buffer(const void *buffer, int64_t count, const struct datatype *type, const char *name)
{
    return REQUIRE(likely(buffer) || !count || !type->size || type->true_lower, TN_ERR_BUFFER,
                   reject_null(TN_ERR_BUFFER, name));
}

/* For a call in which MPI_IN_PLACE and MPI_BUFFER_AUTOMATIC mean nothing. */
CONVERSION int check_ordinary_buffer(const void *buffer, int64_t count, const struct datatype *type,
                                     const char *name)
{
    if (likely(buffer && buffer != MPI_IN_PLACE && buffer != MPI_BUFFER_AUTOMATIC))
        return 0;
    return check_buffer(buffer, count, type, name)
               ?: REQUIRE(!buffer || !count || !type->size, TN_ERR_BUFFER,
                          reject_special_buffer(buffer, name));
}
