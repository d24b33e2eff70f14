/* The core's own side of requests: taking, finishing and reusing them with the lane already locked. */
#pragma once

#include "core/request.h"

void request_grow_pool(struct lane *lane);

/* Frees what the request holds, and puts it back in the pool. */
void request_recycle_slowly(struct request *request);

/* Tells a watcher, or recycles a detached request. */
void request_announce(struct request *request);

/* The request of this lane that a peer names, or NULL. */
struct request *request_named(struct lane *lane, int32_t handle);

ALWAYS_INLINE struct lane *request_lane(const struct request *request)
{
    return &lanes[request->object.spare - 1];
}

ALWAYS_INLINE enum request_state request_state(const struct request *request)
{
    return atomic_load_explicit(&request->state, memory_order_relaxed);
}

ALWAYS_INLINE void request_set_state(struct request *request, enum request_state state)
{
    atomic_store_explicit(&request->state, (uint8_t)state, memory_order_relaxed);
}

ALWAYS_INLINE bool request_has(const struct request *request, enum request_flag flag)
{
    return request->object.flags & flag;
}

ALWAYS_INLINE void request_clear(struct request *request, enum request_flag flag)
{
    request->object.flags &= (uint8_t)~flag;
}

/* A request in the pool has no class and no type. */
ALWAYS_INLINE struct request *request_take_bare(struct lane *lane)
{
    if (unlikely(!lane->free_requests))
        request_grow_pool(lane);
    struct request *request = lane->free_requests;
    lane->free_requests = request->owner;
    return request;
}

ALWAYS_INLINE void request_return_bare(struct lane *lane, struct request *request)
{
    request->owner = lane->free_requests;
    lane->free_requests = request;
}

ALWAYS_INLINE struct request *request_take(struct lane *lane, struct comm *comm, uint8_t flags)
{
    struct request *request = request_take_bare(lane);
    request->object.kind = OBJECT_REQUEST;
    request->object.flags = flags;
    request->error = 0;
    request->comm = comm;
    comm->holds++;
    return request;
}

/* For an operation that was over within its call. */
ALWAYS_INLINE struct request *request_take_complete(struct comm *comm, const struct request_class *class)
{
    struct request *request = request_take(comm->lane, comm, 0);
    request->class = class;
    request->owner = NULL;
    request_set_state(request, REQUEST_COMPLETE);
    return request;
}

/* Only derived types are held, and only by requests that are not over at once. */
ALWAYS_INLINE void request_hold_type(struct request *request, struct datatype *type)
{
    request->type = type;
    datatype_retain(type);
}

ALWAYS_INLINE void request_recycle(struct lane *lane, struct request *request)
{
    if (unlikely(request->class || (request->type && !object_is_predefined(&request->type->object)))) {
        request_recycle_slowly(request);
        return;
    }
    struct comm *comm = request->comm;
    request->object.kind = OBJECT_NONE;
    request->type = NULL;
    request_return_bare(lane, request);
    comm_release_locked(comm);
}

/* The request may be gone afterwards. */
ALWAYS_INLINE void request_finish(struct request *request)
{
    bool announced = request_has(request, REQUEST_WATCHED | REQUEST_DETACHED);
    /* Pairs with the acquire in `request_is_complete`. */
    atomic_store_explicit(&request->state, REQUEST_COMPLETE, memory_order_release);
    if (announced)
        request_announce(request);
}

/* What an operation that receives nothing reports. The error is left as it is. */
ALWAYS_INLINE void status_clear(struct status *status)
{
    *status = (struct status){.source = TN_ANY_SOURCE, .tag = TN_ANY_TAG, .error = status->error};
}

/* The status of a complete send or receive. */
ALWAYS_INLINE void request_fill_status(const struct request *request, struct status *status)
{
    bool cancelled = request_has(request, REQUEST_CANCELLED);
    bool received = !request_has(request, REQUEST_IS_SEND) && !cancelled;
    status->source = received ? request->entry.source : TN_ANY_SOURCE;
    status->tag = received ? request->entry.tag : TN_ANY_TAG;
    status->bytes = received ? request->bytes : 0;
    status->cancelled = cancelled;
}
