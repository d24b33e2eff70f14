/* Starting, cancelling and freeing users' requests. */
#include "p2p/p2p.h"

static const char *kind_of(const struct request *request)
{
    return request->class ? request->class->name : "a nonblocking send or receive";
}

static int refuse_null(void)
{
    return fail(TN_ERR_REQUEST, "the request is MPI_REQUEST_NULL");
}

int api_start(struct request **request)
{
    struct request *starting = *request;
    if (unlikely(!starting))
        return refuse_null();
    if (unlikely(!starting->class || !starting->class->start))
        return fail(TN_ERR_REQUEST, "the request is for %s, which is not persistent", kind_of(starting));
    if (unlikely(request_state(starting) != REQUEST_INACTIVE))
        return fail(TN_ERR_REQUEST, "the request is active already; complete it with a wait or test first");
    starting->error = 0;
    request_set_state(starting, REQUEST_RUNNING);
    int error = starting->class->start(starting);
    if (unlikely(error)) {
        request_set_state(starting, REQUEST_INACTIVE);
        failure_blame(&starting->comm->scope.object);
    }
    return error;
}

int api_startall(int count, struct request *array_of_requests[])
{
    int error = 0;
    for (int i = 0; i < count && !error; i++)
        error = api_start(&array_of_requests[i]);
    return error;
}

void cancel_plain(struct request *request)
{
    if (request_has(request, REQUEST_IS_SEND))
        send_cancel(request);
    else
        receive_cancel(request);
    wait_wake_threads();
}

int api_cancel(struct request **request)
{
    struct request *target = *request;
    if (!target)
        return refuse_null();
    if (request_state(target) == REQUEST_INACTIVE)
        return fail(TN_ERR_REQUEST, "the request has not been started");
    if (target->class && target->class->cancel)
        return target->class->cancel(target);
    if (target->class)
        return fail(TN_ERR_REQUEST, "%s cannot be cancelled", kind_of(target));
    lane_lock(target->comm->lane);
    cancel_plain(target);
    lane_unlock(target->comm->lane);
    return 0;
}

int api_request_free(struct request **request)
{
    struct request *target = *request;
    if (!target)
        return refuse_null();
    const struct request_class *class = target->class;
    if (class && class->must_complete && request_state(target) == REQUEST_RUNNING)
        return fail(TN_ERR_REQUEST, "%s cannot be freed while it is active; wait for it", kind_of(target));
    int error = class && class->forget ? class->forget(target) : 0;
    request_release(target);
    *request = NULL;
    return error;
}

int api_test_cancelled(const struct status *status, int *flag)
{
    *flag = status->cancelled;
    return 0;
}

int api_status_set_cancelled(struct status *status, int flag)
{
    status->cancelled = flag;
    return 0;
}
