/* Waiting for and testing users' requests. Each of the four shapes (one, any, all, some) is written once,
 * for the three ways of asking: wait, test, and get the status without completing. */
#include "p2p/p2p.h"

#include "core/progress.h"

#include <stdio.h>

INLINE_ACROSS_FILES(api_wait);

enum manner {
    WAIT,
    TEST,
    GET_STATUS
};

ALWAYS_INLINE bool is_active(const struct request *request)
{
    return request && request_state(request) != REQUEST_INACTIVE;
}

static void set_empty(struct status *status)
{
    if (status)
        *status = (struct status){.source = TN_ANY_SOURCE, .tag = TN_ANY_TAG, .error = TN_SUCCESS};
}

/* An error is raised on the request's communicator, if the user still has it. */
COLD static void blame(const struct request *request)
{
    struct object *scope = failure_take_blamed();
    struct comm *comm = request->comm;
    if (!scope && comm->scope.object.kind == OBJECT_COMM && comm->scope.errhandler && comm->holds > 1)
        scope = &comm->scope.object;
    failure_blame(scope);
}

/* Gives a complete request's status and result, and unless only that was asked for, ends it. */
OUT_OF_LINE static int conclude(struct request **place, struct status *status, enum manner manner)
{
    struct request *request = *place;
    const struct request_class *class = request->class;
    int error = request_result(request, status);
    if (error)
        blame(request);
    if (manner == GET_STATUS)
        return error;
    if (class && class->start) {
        request_set_state(request, REQUEST_INACTIVE);
        return error;
    }
    int forget_error = class && class->forget ? class->forget(request) : 0;
    request_release(request);
    *place = NULL;
    return error ? error : forget_error;
}

/* Waits for an active request with its lane locked. True if it went well and ends plainly, as sends and
 * receives do, in which case it is also concluded. */
ALWAYS_INLINE bool wait_and_conclude_plain(struct lane *lane, struct request **place, struct status *status,
                                           int *error)
{
    struct request *request = *place;
    *error = request_is_complete(request) ? 0 : wait_for_request(request);
    if (unlikely(*error || request->error || (request->class && !request->class->ends_plainly)))
        return false;
    if (status && request->class)
        status_clear(status);
    else if (status)
        request_fill_status(request, status);
    request_recycle(lane, request);
    *place = NULL;
    return true;
}

int api_wait(struct request **request, struct status *status)
{
    if (unlikely(!is_active(*request))) {
        set_empty(status);
        return 0;
    }
    struct lane *lane = request_lane(*request);
    int error;
    lane_lock(lane);
    bool concluded = wait_and_conclude_plain(lane, request, status, &error);
    lane_flush_network(lane);
    lane_unlock(lane);
    return concluded || error ? error : conclude(request, status, WAIT);
}

struct search {
    struct wait wait;
    int found; /* for any: the request that is complete; for all: how many at the front are */
};

static bool any_is_complete(struct wait *wait)
{
    for (int i = 0; i < wait->request_count; i++) {
        if (wait->requests[i] && request_is_complete(wait->requests[i])) {
            ((struct search *)wait)->found = i;
            return true;
        }
    }
    return false;
}

static bool all_are_complete(struct wait *wait)
{
    int *found = &((struct search *)wait)->found;
    while (*found < wait->request_count &&
           (!is_active(wait->requests[*found]) || request_is_complete(wait->requests[*found])))
        ++*found;
    return *found == wait->request_count;
}

/* Sets `wait.comm` to NULL if no request is active. */
static struct search search_among(struct request *const requests[], int count, bool (*is_over)(struct wait *))
{
    struct search search = {.wait = {.is_over = is_over, .requests = requests, .request_count = count}};
    for (int i = 0; i < count && !search.wait.comm; i++)
        if (is_active(requests[i]))
            search.wait.comm = requests[i]->comm;
    return search;
}

/* `flag` is NULL for a wait. */
static int complete_any(int count, struct request *requests[], int *index, int *flag, struct status *status,
                        enum manner manner)
{
    struct search search = search_among(requests, count, any_is_complete);
    *index = TN_UNDEFINED;
    if (flag)
        *flag = !search.wait.comm || wait_test(&search.wait);
    if (!search.wait.comm)
        set_empty(status);
    if (!search.wait.comm || (flag && !*flag))
        return 0;
    int error = flag ? 0 : wait_until(&search.wait);
    if (error)
        return error;
    *index = search.found;
    return conclude(&requests[search.found], status, manner);
}

/* The first failure among several requests. From then on, every status gets its error field. */
struct failures {
    bool any;
    struct object *blamed;
    char text[300];
};

COLD static void note_failure(struct failures *failures, struct status statuses[], int place, int index,
                              int error)
{
    if (statuses)
        statuses[place].error = error;
    if (failures->any)
        return;
    failures->any = true;
    failures->blamed = failure_take_blamed();
    const char *text = failure_text(error);
    snprintf(failures->text, sizeof failures->text, "request %d failed: %s", index,
             text ? text : "see its status");
}

COLD static int report_failures(const struct failures *failures, struct status statuses[], int count)
{
    for (int i = 0; statuses && i < count; i++)
        if (statuses[i].error == STATUS_ERROR_UNTOUCHED)
            statuses[i].error = TN_SUCCESS;
    fail(TN_ERR_IN_STATUS, "%s", failures->text);
    failure_blame(failures->blamed);
    return TN_ERR_IN_STATUS;
}

static int complete_some(int count, struct request *requests[], int *done, int indices[],
                         struct status statuses[], enum manner manner)
{
    struct search search = search_among(requests, count, any_is_complete);
    *done = search.wait.comm ? 0 : TN_UNDEFINED;
    if (!search.wait.comm || (manner != WAIT && !wait_test(&search.wait)))
        return 0;
    int error = manner == WAIT ? wait_until(&search.wait) : 0;
    if (error)
        return error;
    struct failures failures;
    failures.any = false;
    for (int i = search.found; i < count; i++) {
        if (!requests[i] || !request_is_complete(requests[i]))
            continue;
        error = conclude(&requests[i], statuses ? &statuses[*done] : NULL, manner);
        if (error)
            note_failure(&failures, statuses, *done, i, error);
        indices[(*done)++] = i;
    }
    return failures.any ? report_failures(&failures, statuses, *done) : 0;
}

/* Takes the requests in order, keeping a lane locked for as long as they are on it. */
ALWAYS_INLINE int complete_all(int count, struct request *requests[], struct status statuses[],
                               enum manner manner)
{
    struct failures failures;
    failures.any = false;
    for (int i = 0; i < count;) {
        if (!is_active(requests[i])) {
            set_empty(statuses ? &statuses[i] : NULL);
            i++;
            continue;
        }
        struct lane *lane = request_lane(requests[i]);
        int error = 0;
        bool plain = manner != GET_STATUS;
        lane_lock(lane);
        while (plain && i < count && is_active(requests[i]) && request_lane(requests[i]) == lane) {
            plain = wait_and_conclude_plain(lane, &requests[i], statuses ? &statuses[i] : NULL, &error);
            i += plain;
        }
        lane_flush_network(lane);
        lane_unlock(lane);
        if (plain)
            continue;
        if (!error)
            error = conclude(&requests[i], statuses ? &statuses[i] : NULL, manner);
        if (error)
            note_failure(&failures, statuses, i, i, error);
        i++;
    }
    return unlikely(failures.any) ? report_failures(&failures, statuses, count) : 0;
}

static int test_all(int count, struct request *requests[], int *flag, struct status statuses[],
                    enum manner manner)
{
    struct search search = search_among(requests, count, all_are_complete);
    *flag = wait_test(&search.wait);
    return *flag ? complete_all(count, requests, statuses, manner) : 0;
}

int api_test(struct request **request, int *flag, struct status *status)
{
    int index;
    return complete_any(1, request, &index, flag, status, TEST);
}

int api_request_get_status(struct request *request, int *flag, struct status *status)
{
    int index;
    return complete_any(1, &request, &index, flag, status, GET_STATUS);
}

int api_waitany(int count, struct request *array_of_requests[], int *index, struct status *status)
{
    return complete_any(count, array_of_requests, index, NULL, status, WAIT);
}

int api_testany(int count, struct request *array_of_requests[], int *index, int *flag, struct status *status)
{
    return complete_any(count, array_of_requests, index, flag, status, TEST);
}

int api_request_get_status_any(int count, struct request *array_of_requests[], int *index, int *flag,
                               struct status *status)
{
    return complete_any(count, array_of_requests, index, flag, status, GET_STATUS);
}

int api_waitall(int count, struct request *array_of_requests[], struct status array_of_statuses[])
{
    return complete_all(count, array_of_requests, array_of_statuses, WAIT);
}

int api_testall(int count, struct request *array_of_requests[], int *flag, struct status array_of_statuses[])
{
    return test_all(count, array_of_requests, flag, array_of_statuses, TEST);
}

int api_request_get_status_all(int count, struct request *array_of_requests[], int *flag,
                               struct status array_of_statuses[])
{
    return test_all(count, array_of_requests, flag, array_of_statuses, GET_STATUS);
}

int api_waitsome(int incount, struct request *array_of_requests[], int *outcount, int array_of_indices[],
                 struct status array_of_statuses[])
{
    return complete_some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, WAIT);
}

int api_testsome(int incount, struct request *array_of_requests[], int *outcount, int array_of_indices[],
                 struct status array_of_statuses[])
{
    return complete_some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, TEST);
}

int api_request_get_status_some(int incount, struct request *array_of_requests[], int *outcount,
                                int array_of_indices[], struct status array_of_statuses[])
{
    return complete_some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses,
                         GET_STATUS);
}
