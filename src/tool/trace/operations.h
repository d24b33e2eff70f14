/* What the generated wrappers use to describe a call that has succeeded, so that its arguments are sound. */
#pragma once

#include "coll/neighbours.h"
#include "rma/window.h"
#include "tool/trace/requests.h"

/* A datatype that does not matter on this rank may be NULL. */
ALWAYS_INLINE int64_t bytes_of(int64_t count, const struct datatype *type)
{
    return type ? count * type->size : 0;
}

static inline int64_t bytes_of_all(struct counts counts, int length, const struct datatype *type)
{
    int64_t sum = 0;
    for (int i = 0; i < length; i++)
        sum += counts_at(counts, i);
    return bytes_of(sum, type);
}

static inline int64_t bytes_of_mixed(struct counts counts, int length, struct datatype *const types[])
{
    int64_t sum = 0;
    for (int i = 0; i < length; i++)
        sum += bytes_of(counts_at(counts, i), types[i]);
    return sum;
}

ALWAYS_INLINE struct operation operation_received(struct comm *comm, const struct status *status)
{
    return operation_on(comm, TRACE_RECEIVE, status->source, status->tag, status->bytes);
}

ALWAYS_INLINE struct operation operation_of_data(int64_t bytes)
{
    return (struct operation){.role = TRACE_DATA, .peer = TRACE_NO_PEER, .bytes = bytes};
}
