/* Generalized requests: operations that the user carries out and completes. */
#include "p2p/p2p.h"

#include "base/memory.h"

struct generalized {
    struct callback query, free, cancel;
    void *extra;
    /* The free function runs at the later of completion and the user's letting go. */
    atomic_flag one_has_happened;
};

static int checked(int error, const char *role)
{
    return error ? fail(error, "the generalized request's %s function returned error %d", role, error) : 0;
}

static int result(struct request *request, struct status *status)
{
    const struct generalized *state = request->owner;
    if (!state->query.function)
        return 0;
    int error_field = status->error;
    int error = state->query.callers->query_request(state->query.function, state->extra, status);
    status->error = error_field;
    return checked(error, "query");
}

static int cancel(struct request *request)
{
    const struct generalized *state = request->owner;
    if (!state->cancel.function)
        return 0;
    bool complete = request_is_complete(request);
    return checked(state->cancel.callers->cancel_request(state->cancel.function, state->extra, complete),
                   "cancel");
}

static int free_if_later(struct request *request)
{
    struct generalized *state = request->owner;
    if (!atomic_flag_test_and_set(&state->one_has_happened) || !state->free.function)
        return 0;
    return checked(state->free.callers->free_request(state->free.function, state->extra), "free");
}

static void destroy(struct request *request)
{
    free(request->owner);
}

static const struct request_class generalized_class = {.name = "a generalized request",
                                                       .result = result,
                                                       .cancel = cancel,
                                                       .destroy = destroy,
                                                       .forget = free_if_later,
                                                       .external = true};

int api_grequest_start(struct callback query_fn, struct callback free_fn, struct callback cancel_fn,
                       void *extra_state, struct request **request)
{
    struct generalized *state = allocate(sizeof *state);
    *state = (struct generalized){query_fn, free_fn, cancel_fn, extra_state, ATOMIC_FLAG_INIT};
    *request = request_create(&no_comm, &generalized_class, state);
    return 0;
}

int api_grequest_complete(struct request *request)
{
    if (!request || request->class != &generalized_class)
        return fail(TN_ERR_REQUEST, "the request did not come from MPI_Grequest_start");
    if (request_is_complete(request))
        return fail(TN_ERR_REQUEST, "the generalized request is complete already");
    int error = free_if_later(request);
    request_complete(request);
    return error;
}
