/* What the point-to-point calls share. */
#pragma once

#include "api/bodies.h"
#include "base/error.h"
#include "core/fast.h"
#include "core/wait.h"

ALWAYS_INLINE struct route user_route(struct comm *comm, int rank, int tag)
{
    return (struct route){comm, TRAFFIC_USER, rank, tag, 0};
}

/* The status of a receive from MPI_PROC_NULL. `status` may be NULL. */
static inline void status_of_no_peer(struct status *status)
{
    if (status)
        *status = (struct status){.source = TN_PROC_NULL, .tag = TN_ANY_TAG, .error = status->error};
}

/* A complete send to, or receive from, MPI_PROC_NULL. */
struct request *request_of_no_peer(struct comm *comm, bool is_send);

/* These take MPI_PROC_NULL too. The lane must be locked. */

ALWAYS_INLINE struct request *user_send_post(const struct route *route, const void *buffer,
                                             struct datatype *type, int64_t bytes, enum send_mode mode)
{
    if (unlikely(route->rank == TN_PROC_NULL))
        return request_of_no_peer(route->comm, true);
    return send_post(route, buffer, type, bytes, mode);
}

ALWAYS_INLINE struct request *user_receive_post(const struct route *route, void *buffer,
                                                struct datatype *type, int64_t bytes)
{
    if (unlikely(route->rank == TN_PROC_NULL))
        return request_of_no_peer(route->comm, false);
    return receive_post(route, buffer, type, bytes);
}

/* Cancels a send or receive that has no class. The lane must be locked. */
void cancel_plain(struct request *request);
