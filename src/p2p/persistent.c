/* Persistent sends and receives, and MPI_Ibsend: a request that stands for an ordinary one made by each
 * start. */
#include "p2p/p2p.h"

#include "base/memory.h"
#include "p2p/buffered.h"

enum direction {
    STANDARD,
    SYNCHRONOUS,
    BUFFERED,
    RECEIVE
};

struct plan {
    struct watcher watcher;
    struct request *outer, *inner;
    struct route route;
    enum direction direction;
    void *buffer;
    struct datatype *type;
    int64_t bytes;
};

static void inner_completed(struct watcher *watcher, struct request *inner UNUSED)
{
    request_finish(CONTAINER_OF(watcher, struct plan, watcher)->outer);
}

/* The lane must be locked. */
static void follow_inner(struct plan *plan)
{
    bool complete = request_state(plan->inner) == REQUEST_COMPLETE;
    request_set_state(plan->outer, complete ? REQUEST_COMPLETE : REQUEST_RUNNING);
    if (!complete)
        request_watch(plan->inner, &plan->watcher);
}

static int start_buffered(struct plan *plan)
{
    struct request *inner;
    int error = send_buffered(&plan->route, plan->buffer, plan->type, plan->bytes, &inner);
    if (error)
        return error;
    if (plan->inner)
        request_release(plan->inner);
    plan->inner = inner;
    request_complete(plan->outer);
    return 0;
}

static int start(struct request *request)
{
    struct plan *plan = request->owner;
    if (plan->direction == BUFFERED)
        return start_buffered(plan);
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    if (plan->inner)
        request_recycle(lane, plan->inner);
    enum send_mode mode = plan->direction == SYNCHRONOUS ? SEND_SYNCHRONOUS : SEND_STANDARD;
    plan->inner = plan->direction == RECEIVE
                      ? user_receive_post(&plan->route, plan->buffer, plan->type, plan->bytes)
                      : user_send_post(&plan->route, plan->buffer, plan->type, plan->bytes, mode);
    follow_inner(plan);
    lane_unlock(lane);
    return 0;
}

static int result(struct request *request, struct status *status)
{
    struct plan *plan = request->owner;
    if (plan->direction == BUFFERED && !request_is_complete(plan->inner))
        return 0;
    return request_result(plan->inner, status);
}

static int cancel(struct request *request)
{
    struct plan *plan = request->owner;
    struct lane *lane = request->comm->lane;
    lane_lock(lane);
    cancel_plain(plan->inner);
    int error = 0;
    /* A buffered send's request is complete from the start, so its fate must be settled here. */
    if (plan->direction == BUFFERED)
        error = wait_for_request(plan->inner);
    else
        follow_inner(plan);
    lane_unlock(lane);
    return error;
}

static const struct request *stands_for(const struct request *request)
{
    return ((const struct plan *)request->owner)->inner;
}

static void destroy(struct request *request)
{
    struct plan *plan = request->owner;
    if (plan->inner)
        request_release(plan->inner);
    datatype_release(plan->type);
    free(plan);
}

static const struct request_class persistent_class = {.name = "a persistent send or receive",
                                                      .start = start,
                                                      .stands_for = stands_for,
                                                      .result = result,
                                                      .cancel = cancel,
                                                      .destroy = destroy};
static const struct request_class buffered_class = {
    .name = "a buffered send", .result = result, .cancel = cancel, .destroy = destroy};

static int make_plan(const struct request_class *class, enum direction direction, const void *buffer,
                     int64_t count, struct datatype *type, struct route route, struct request **request)
{
    struct plan *plan = allocate(sizeof *plan);
    *plan = (struct plan){{inner_completed}, NULL,           NULL, route,
                          direction,         (void *)buffer, type, count * type->size};
    datatype_retain(type);
    plan->outer = *request = request_create(route.comm, class, plan);
    return 0;
}

int api_send_init(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
                  struct comm *comm, struct request **request)
{
    return make_plan(&persistent_class, STANDARD, buf, count, datatype, user_route(comm, dest, tag), request);
}

int api_rsend_init(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
                   struct comm *comm, struct request **request)
{
    return api_send_init(buf, count, datatype, dest, tag, comm, request);
}

int api_ssend_init(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
                   struct comm *comm, struct request **request)
{
    return make_plan(&persistent_class, SYNCHRONOUS, buf, count, datatype, user_route(comm, dest, tag),
                     request);
}

int api_bsend_init(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
                   struct comm *comm, struct request **request)
{
    return make_plan(&persistent_class, BUFFERED, buf, count, datatype, user_route(comm, dest, tag), request);
}

int api_recv_init(void *buf, int64_t count, struct datatype *datatype, int source, int tag, struct comm *comm,
                  struct request **request)
{
    return make_plan(&persistent_class, RECEIVE, buf, count, datatype, user_route(comm, source, tag),
                     request);
}

int api_ibsend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
               struct comm *comm, struct request **request)
{
    make_plan(&buffered_class, BUFFERED, buf, count, datatype, user_route(comm, dest, tag), request);
    int error = start_buffered((*request)->owner);
    if (error) {
        request_complete(*request);
        request_release(*request);
        *request = NULL;
    }
    return error;
}
