/* Messages that arrive before their receive. Their data draws on one capped pool for the process. Past the
 * cap senders are told to offer their messages and keep the data, so a flood costs only its headers. */
#include "core/protocol.h"

#include "base/events.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/settings.h"

enum {
    ARRIVALS_PER_GROWTH = 64
};

static _Atomic int64_t pooled_bytes, raised_limit;

static int64_t pool_limit(void)
{
    return larger(settings.unexpected_limit, atomic_load_explicit(&raised_limit, memory_order_relaxed));
}

static void tell_throttle(struct channel *channel, bool throttle)
{
    if (!channel || !channel->network || channel->throttling == throttle)
        return;
    channel->throttling = throttle;
    channel->lane->throttles += throttle ? 1 : -1;
    channel_post(channel, &(struct packet){.check = throttle, .kind = PACKET_THROTTLE}, NULL);
}

/* Some slack keeps a rank that hovers at the cap from switching on every message. */
static void lift_throttles(struct lane *lane, int64_t pooled)
{
    if (pooled > pool_limit() - pool_limit() / 8)
        return;
    if (atomic_load_explicit(&segment.own->congested, memory_order_relaxed))
        atomic_store(&segment.own->congested, false);
    for (int process = 0; lane->throttles && process < lane->channel_capacity; process++)
        tell_throttle(lane->channels[process], false);
}

static int64_t change_pool(struct lane *lane, int64_t bytes, int sign)
{
    int64_t change = sign * (bytes + (int64_t)sizeof(struct arrival));
    lane->counters.unexpected_bytes += sign * bytes;
    return atomic_fetch_add_explicit(&pooled_bytes, change, memory_order_relaxed) + change;
}

static struct arrival *take_arrival(struct lane *lane)
{
    if (unlikely(!lane->free_arrivals)) {
        struct arrival *arrivals = NEW_ARRAY(struct arrival, ARRIVALS_PER_GROWTH);
        for (int i = 0; i + 1 < ARRIVALS_PER_GROWTH; i++)
            arrivals[i].entry.link.next = &arrivals[i + 1].entry.link;
        lane->free_arrivals = arrivals;
    }
    struct arrival *arrival = lane->free_arrivals;
    lane->free_arrivals = (struct arrival *)arrival->entry.link.next;
    return arrival;
}

struct arrival *unexpected_add(struct channel *channel, const struct packet *packet,
                               const struct envelope *envelope)
{
    struct lane *lane = channel->lane;
    struct arrival *arrival = take_arrival(lane);
    arrival->entry.context = packet->context;
    arrival->entry.source = packet->source;
    arrival->entry.tag = packet->tag;
    arrival->envelope = *envelope;
    match_append(&lane->unexpected, &arrival->entry);
    if (context_is_users(packet->context))
        event_tell(lane, EVENT_message_unexpected, (int64_t)packet->context, packet->source, packet->tag,
                   envelope->offer.bytes);
    if (!(envelope->offer.flags & OFFER_DATA_FOLLOWS))
        return arrival;

    int64_t bytes = envelope->offer.bytes;
    if (bytes > ARRIVAL_INLINE_BYTES)
        arrival->envelope.offer.address = (uintptr_t)allocate(bytes);
    int64_t pooled = change_pool(lane, bytes, 1);
    OBSERVE(queued, channel->process, lane->unexpected.length, pooled, pooled > pool_limit());
    if (unlikely(pooled > pool_limit())) {
        atomic_store(&segment.own->congested, true);
        tell_throttle(channel, true);
    }
    return arrival;
}

void unexpected_set_limit(int64_t bytes)
{
    raised_limit = bytes;
    lane_lock(lanes);
    lift_throttles(lanes, pooled_bytes);
    lane_unlock(lanes);
}

struct arrival *unexpected_make_room(struct lane *lane, struct arrival *arrival)
{
    struct offer *offer = &arrival->envelope.offer;
    if (offer->bytes > pool_limit() - pooled_bytes)
        return NULL;
    void *data = offer->bytes > ARRIVAL_INLINE_BYTES ? malloc(offer->bytes) : NULL;
    if (!data && offer->bytes > ARRIVAL_INLINE_BYTES)
        return NULL;
    struct arrival *original = take_arrival(lane);
    *original = *arrival;
    original->entry.sequence = 0;
    offer->address = (uintptr_t)data;
    offer->flags = OFFER_DATA_FOLLOWS | OFFER_WAS_RESCUED | OFFER_IS_FILLING;
    change_pool(lane, offer->bytes, 1);
    return original;
}

void unexpected_free(struct lane *lane, struct arrival *arrival)
{
    const struct offer *offer = &arrival->envelope.offer;
    if (offer->flags & OFFER_DATA_FOLLOWS) {
        if (offer->bytes > ARRIVAL_INLINE_BYTES)
            free(arrival_data(arrival));
        lift_throttles(lane, change_pool(lane, offer->bytes, -1));
    }
    arrival->entry.link.next = (struct link *)lane->free_arrivals;
    lane->free_arrivals = arrival;
}

void unexpected_fill_status(const struct arrival *arrival, struct status *status)
{
    status->source = arrival->entry.source;
    status->tag = arrival->entry.tag;
    status->bytes = arrival->envelope.offer.bytes;
    status->cancelled = false;
}

/* Programs cancel their oldest or their newest sends, so the search comes from both ends. */
static struct arrival *find_by_ordinal(struct match_queue *queue, int process, uint32_t ordinal)
{
    struct link *ends[2] = {queue->entries.next, queue->entries.previous};
    for (int64_t step = 0; step < queue->length; step++) {
        struct link **end = &ends[step % 2];
        struct arrival *arrival = (struct arrival *)*end;
        if (arrival->envelope.ordinal == ordinal && arrival->envelope.process == process)
            return arrival;
        *end = step % 2 ? (*end)->previous : (*end)->next;
    }
    return NULL;
}

void unexpected_on_cancel(struct channel *channel, const struct packet *packet, const void *payload)
{
    struct cancellation cancellation;
    if (packet->length != sizeof cancellation || channel->inflow.arrival)
        protocol_broken(channel, "a malformed cancellation");
    memcpy(&cancellation, payload, sizeof cancellation);
    struct lane *lane = channel->lane;
    struct arrival *arrival = find_by_ordinal(&lane->unexpected, channel->process, cancellation.ordinal);
    if (arrival && arrival->envelope.offer.flags & OFFER_WAS_RESCUED)
        arrival = NULL;
    if (arrival) {
        match_remove(&lane->unexpected, &arrival->entry);
        unexpected_free(lane, arrival);
    }
    struct packet end = {
        .source = cancellation.request, .check = arrival ? END_CANCELLED : 0, .kind = PACKET_END};
    if (arrival || cancellation.wants_answer)
        channel_post(channel, &end, NULL);
}
