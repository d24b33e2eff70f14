/* A rescued message keeps its place in the unexpected queue while a receive of our own fills its buffer. */
#include "core/rescue.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/pool.h"

struct filling {
    struct watcher watcher;
    struct arrival *arrival;
    struct request *follower; /* the user's receive, if it came meanwhile */
};

static _Atomic bool rescuing;
static _Atomic(char *) pending_warning;
static struct comm stand_ins[LANE_COUNT];

void rescue_begin(const char *warning)
{
    if (warning)
        free(atomic_exchange(&pending_warning, copy_of_text(warning)));
    unexpected_set_limit(settings.rescue_limit);
    rescuing = true;
}

static void filled(struct watcher *watcher, struct request *request)
{
    struct filling *filling = (struct filling *)watcher;
    filling->arrival->envelope.offer.flags &= ~(uint32_t)OFFER_IS_FILLING;
    if (filling->follower)
        receive_buffered(request_lane(request), filling->follower, filling->arrival);
    request_release(request);
    free(filling);
}

static bool take_in(struct lane *lane, struct arrival *arrival)
{
    struct offer *offer = &arrival->envelope.offer;
    if (offer->flags & (OFFER_DATA_FOLLOWS | OFFER_IS_SYNCHRONOUS) ||
        !context_is_users(arrival->entry.context))
        return false;
    struct arrival *original = unexpected_make_room(lane, arrival);
    if (!original)
        return false;
    struct comm *stand_in = &stand_ins[lane - lanes];
    if (!stand_in->lane)
        *stand_in = (struct comm){.holds = 1, .lane = lane};
    struct request *request = receive_start_matched(stand_in, original, arrival_data(arrival),
                                                    datatype_predefined(TN_BYTE), offer->bytes);
    offer->request = request->object.handle;
    struct filling *filling = allocate(sizeof *filling);
    *filling = (struct filling){{filled}, arrival, NULL};
    request_watch(request, &filling->watcher);
    return true;
}

bool rescue_buffer_offers(void)
{
    bool took = false;
    for (struct lane *lane = lanes; rescuing && lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        struct link *entries = &lane->unexpected.entries;
        /* Completing a send to this rank itself may run a watcher that changes the queue. */
        for (struct link *link = entries->next; link != entries; link = link->next) {
            bool from_self = ((struct arrival *)link)->envelope.process == job.rank;
            bool taken = take_in(lane, (struct arrival *)link);
            took |= taken;
            if (taken && from_self)
                break;
        }
        lane_unlock(lane);
    }
    return took;
}

void rescue_deliver(struct request *request, struct arrival *arrival)
{
    char *warning = atomic_exchange(&pending_warning, NULL);
    if (warning)
        warn("%s", warning);
    free(warning);
    struct lane *lane = request_lane(request);
    const struct offer *offer = &arrival->envelope.offer;
    if (offer->flags & OFFER_IS_FILLING)
        ((struct filling *)request_named(lane, offer->request)->watcher)->follower = request;
    else
        receive_buffered(lane, request, arrival);
}
