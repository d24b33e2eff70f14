/* The cases of store.h in which the order and the pace of memory accesses matter. */
#include "core/store.h"

#include "core/spin.h"

enum {
    /* How much is fetched ahead of a step, and the steps of a consumer and of a derived type. */
    FETCHED_AHEAD = PAGE_BYTES,
    CONSUMED_STEP = 512,
    SCATTERED_STEP = 2048,
    /* In cycles. The longest rest about doubles the time of a piece. */
    PACE_CHANGE = 3,
    SLOWEST_PACE = 150
};

/* Many small loads from a far core's lines would each wait in turn, so the lines are asked for ahead.
 * Intel's prefetchers do that better by themselves. */
void store_from_afar(const struct datatype *type, void *buffer, int64_t position, const void *data,
                     int64_t bytes)
{
    int64_t step = type ? SCATTERED_STEP : CONSUMED_STEP, fetched = CACHE_LINE;
    for (int64_t done = 0; done < bytes; done += step) {
        for (; fetched < smaller(bytes, done + FETCHED_AHEAD); fetched += CACHE_LINE)
            prefetch_for_write(address_at(data, fetched));
        store_in_parts(type, buffer, position + done, address_at(data, done), smaller(step, bytes - done));
    }
}

/* Near cores share one way to memory, on which a burst of our writes holds up the sender's reads. So the time
 * that we would spend waiting for the next piece is spread over this one. */
static int pace_for(const struct channel *channel)
{
    if (!channel || channel->network || channel->link.distance.is_far || !spins_before_polling)
        return 0;
    struct lane *lane = channel->lane;
    int pace = lane->pace + (lane->has_idled ? PACE_CHANGE : -PACE_CHANGE);
    lane->has_idled = false;
    lane->pace = (int)larger(0, smaller(pace, SLOWEST_PACE));
    return lane->pace;
}

void store_in_long_buffer(const struct channel *channel, const struct request *request, int64_t position,
                          const void *data, int64_t bytes)
{
    void *to = address_at(request->buffer, request->type->true_lower + position);
    /* The buffer is seldom in the caches, nor are its pages in the TLB. Those misses overlap with this copy.
     */
    for (int64_t at = bytes; at < smaller(2 * bytes, request->bytes - position); at += PAGE_BYTES)
        prefetch_for_write(address_at(to, at));
    if (request->bytes >= settings.streaming_copy)
        copy_past_caches(to, data, bytes, pace_for(channel));
    else
        copy_bytes(to, data, bytes);
}
