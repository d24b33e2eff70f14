/* The life of a request, from its lane's pool and back. */
#include "core/pool.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/checker.h"
#include "core/wait.h"

#include <inttypes.h>

enum {
    REQUESTS_PER_GROWTH = 128
};

struct checker checker;
struct comm no_comm = {.holds = 1, .lane = lanes};

void request_grow_pool(struct lane *lane)
{
    struct request *requests = allocate_aligned(REQUESTS_PER_GROWTH * sizeof *requests);
    for (int i = 0; i < REQUESTS_PER_GROWTH; i++) {
        object_register(&requests[i].object, OBJECT_NONE);
        requests[i].object.spare = (uint16_t)(lane - lanes + 1);
    }
    for (int i = REQUESTS_PER_GROWTH - 1; i >= 0; i--)
        request_return_bare(lane, &requests[i]);
}

struct request *request_named(struct lane *lane, int32_t handle)
{
    struct object *object = object_at((uint32_t)handle);
    return object && object->spare == lane - lanes + 1 ? (struct request *)object : NULL;
}

struct request *request_create(struct comm *comm, const struct request_class *class, void *owner)
{
    lane_lock(comm->lane);
    struct request *request = request_take(comm->lane, comm, 0);
    request->class = class;
    request->owner = owner;
    request_set_state(request, class->start ? REQUEST_INACTIVE : REQUEST_RUNNING);
    lane_unlock(comm->lane);
    return request;
}

void request_recycle_slowly(struct request *request)
{
    if (request->class && request->class->destroy)
        request->class->destroy(request);
    if (request->type)
        datatype_release(request->type);
    request->class = NULL;
    request->type = NULL;
    request_recycle(request_lane(request), request);
}

void request_announce(struct request *request)
{
    bool detached = request_has(request, REQUEST_DETACHED);
    request->comm->abandoned -= detached;
    if (!request_has(request, REQUEST_WATCHED)) {
        request_recycle(request_lane(request), request);
        return;
    }
    struct watcher *watcher = request->watcher;
    request_clear(request, REQUEST_WATCHED);
    watcher->completed(watcher, request);
    if (detached)
        request_recycle(request_lane(request), request);
}

void request_complete(struct request *request)
{
    struct lane *lane = request_lane(request);
    lane_lock(lane);
    request_finish(request);
    lane_unlock(lane);
    wait_wake_threads();
}

void request_release(struct request *request)
{
    if (unlikely(settings.check))
        checker.forget(request);
    struct lane *lane = request_lane(request);
    lane_lock(lane);
    if (request_state(request) == REQUEST_COMPLETE || request_state(request) == REQUEST_INACTIVE) {
        request_recycle(lane, request);
    } else {
        /* The user of a generalized request still needs its handle, to complete it. */
        if (!request->class || !request->class->external)
            request->object.kind = OBJECT_NONE;
        request->object.flags |= REQUEST_DETACHED;
        request->comm->abandoned++;
    }
    lane_unlock(lane);
}

void request_watch(struct request *request, struct watcher *watcher)
{
    struct lane *lane = request_lane(request);
    lane_lock(lane);
    if (request_state(request) == REQUEST_COMPLETE) {
        watcher->completed(watcher, request);
    } else {
        request->watcher = watcher;
        request->object.flags |= REQUEST_WATCHED;
    }
    lane_unlock(lane);
}

COLD static int explain(const struct request *request)
{
    if (request->class)
        return fail(request->error, "%s failed",
                    request->class->name ? request->class->name : "the operation");
    return fail(request->error,
                "the message from rank %d with tag %d has %" PRId64
                " bytes, but the receive has room for %" PRId64 "; the rest was dropped",
                request->entry.source, request->entry.tag, request->position, request->bytes);
}

int request_result(struct request *request, struct status *status)
{
    struct status ignored = {.error = STATUS_ERROR_UNTOUCHED};
    if (!status)
        status = &ignored;
    if (!request->class) {
        request_fill_status(request, status);
    } else {
        status_clear(status);
        if (request->class->result)
            return request->class->result(request, status);
    }
    int verdict = unlikely(settings.check) ? checker.judge(request) : 0;
    return unlikely(request->error > 0) ? explain(request) : verdict;
}
