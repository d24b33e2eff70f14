/* The fast paths: a small message that goes straight between the user's buffer and a ring. Each finishes or
 * declines having changed nothing. The lane must be locked. */
#pragma once

#include "base/settings.h"
#include "core/checker.h"
#include "core/pool.h"
#include "core/protocol.h"
#include "core/spin.h"
#include "core/store.h"

ALWAYS_INLINE struct packet message_header(const struct route *route, enum packet_kind kind)
{
    return (struct packet){.context = route->comm->context + route->traffic,
                           .source = route->comm->rank,
                           .tag = route->tag,
                           .check = route->check,
                           .kind = (uint8_t)kind};
}

ALWAYS_INLINE struct channel *route_channel(const struct route *route)
{
    return channel_to(route->comm->lane, group_process(route->comm->peers, route->rank));
}

/* The most that goes as one packet through shared memory. */
extern int64_t single_packet_limit;

bool send_whole_slowly(struct channel *channel, const struct route *route, const void *buffer,
                       const struct datatype *type, int64_t bytes, enum packet_kind kind);

ALWAYS_INLINE bool send_whole(struct channel *channel, const struct route *route, const void *buffer,
                              const struct datatype *type, int64_t bytes, enum packet_kind kind)
{
    if (unlikely(bytes > single_packet_limit || !list_is_empty(&channel->backlog) ||
                 channel_is_throttled(channel)))
        return false;
    struct payload payload = {.buffer = buffer, .type = type, .bytes = bytes};
    if (likely(channel_takes_in_a_line(channel, &payload))) {
        if (unlikely(!channel_put_local(channel, message_header(route, kind), &payload)))
            return false;
    } else {
        /* The copy lets the caller's route stay in registers. */
        struct route copy = *route;
        if (!send_whole_slowly(channel, &copy, buffer, type, bytes, kind))
            return false;
    }
    channel->messages_sent++;
    channel->lane->counters.messages_sent++;
    channel->lane->counters.eager_bytes += bytes;
    return true;
}

ALWAYS_INLINE bool send_eager(struct channel *channel, const struct route *route, const void *buffer,
                              const struct datatype *type, int64_t bytes)
{
    return send_whole(channel, route, buffer, type, bytes, PACKET_EAGER);
}

/* The caller must then take the peer's signal, which comes once the message is matched. */
ALWAYS_INLINE bool send_synchronous(struct channel *channel, const struct route *route, const void *buffer,
                                    const struct datatype *type, int64_t bytes)
{
    if (channel->network || channel->awaits_signal || channel->process == job.rank ||
        !send_whole(channel, route, buffer, type, bytes, PACKET_SYNCHRONOUS))
        return false;
    shm_expect_slow_answer(&channel->link, REST_FOR_STEP);
    return true;
}

/* How long a fast path may spin with the lane locked. */
ALWAYS_INLINE int spins_allowed_in(struct lane *lane)
{
    return lock_is_mine_alone(&lane->lock) && !lane_has_turns_to_take(lane) ? spins_before_polling : 0;
}

/* The next packet from a local rank, if it is a whole message that this receive, and no earlier one, takes.
 * With `patient` it spins a little for one. Finish with `receive_eager`. */
ALWAYS_INLINE const struct packet *receive_peek(struct channel *channel, const struct route *route,
                                                bool patient)
{
    struct lane *lane = channel->lane;
    uint64_t context = route->comm->context + route->traffic;
    if (unlikely(channel->network || match_find_message(&lane->unexpected, context, route->rank, route->tag)))
        return NULL;
    const struct packet *packet = shm_peek(&channel->link);
    if (!packet && patient)
        for (int spins = spins_allowed_in(lane); spins > 0 && !packet; spins--) {
            cpu_relax();
            packet = shm_peek(&channel->link);
        }
    if (unlikely(!packet || packet->kind > PACKET_SYNCHRONOUS || packet->context != context ||
                 !match_accepts(route->rank, route->tag, packet->source, packet->tag) ||
                 match_find_receive(&lane->posted, context, packet->source, packet->tag)))
        return NULL;
    return packet;
}

/* The same, if it has the route's check and this size. */
ALWAYS_INLINE const struct packet *receive_peek_exactly(struct channel *channel, const struct route *route,
                                                        int64_t bytes, bool patient)
{
    const struct packet *packet = bytes <= single_packet_limit ? receive_peek(channel, route, patient) : NULL;
    return packet && packet->length == bytes && packet->check == route->check ? packet : NULL;
}

ALWAYS_INLINE void receive_eager(struct channel *channel, const struct packet *packet, void *buffer,
                                 const struct datatype *type)
{
    const void *data = shm_payload(&channel->link, packet);
    if (type && !type->contiguous)
        store_scattered(channel, type, buffer, 0, data, packet->length);
    else
        copy_bytes(address_at(buffer, type ? type->true_lower : 0), data, packet->length);
    channel->messages_received++;
    if (unlikely(packet->kind == PACKET_SYNCHRONOUS))
        shm_signal(&channel->link);
    shm_consume(&channel->link, packet);
}

/* The general paths, with the lane locked. `receive_post` also serves consumers, which have no type. */
struct request *send_offer(struct channel *channel, struct route route, const void *buffer,
                           struct datatype *type, int64_t bytes, enum send_mode mode);
void receive_arrival(struct request *request, struct arrival *arrival);

ALWAYS_INLINE struct request *send_take_request(struct channel *channel, const struct route *route)
{
    struct request *request = request_take(channel->lane, route->comm, REQUEST_IS_SEND);
    request->process = channel->process;
    return request;
}

ALWAYS_INLINE struct request *send_post(const struct route *route, const void *buffer, struct datatype *type,
                                        int64_t bytes, enum send_mode mode)
{
    struct channel *channel = route_channel(route);
    if (mode != SEND_STANDARD || !send_eager(channel, route, buffer, type, bytes))
        return send_offer(channel, *route, buffer, type, bytes, mode);
    struct request *request = send_take_request(channel, route);
    request->ordinal = channel->messages_sent;
    request_set_state(request, REQUEST_COMPLETE);
    return request;
}

ALWAYS_INLINE struct request *receive_take_request(struct comm *comm, void *buffer, struct datatype *type,
                                                   int64_t bytes)
{
    struct request *request = request_take(comm->lane, comm, type ? 0 : REQUEST_CONSUMED);
    request->buffer = buffer;
    request->bytes = bytes;
    if (type)
        request_hold_type(request, type);
    return request;
}

ALWAYS_INLINE struct request *receive_post(const struct route *route, void *buffer, struct datatype *type,
                                           int64_t bytes)
{
    struct lane *lane = route->comm->lane;
    uint64_t context = route->comm->context + route->traffic;
    struct request *request = receive_take_request(route->comm, buffer, type, bytes);
    if (unlikely(settings.check) && route->traffic == TRAFFIC_USER)
        checker.begin(request);
    struct match_entry *message = match_find_message(&lane->unexpected, context, route->rank, route->tag);
    if (message) {
        match_remove(&lane->unexpected, message);
        receive_arrival(request, (struct arrival *)message);
        return request;
    }
    request->entry.context = context;
    request->entry.source = route->rank;
    request->entry.tag = route->tag;
    request_set_state(request, REQUEST_POSTED);
    match_append(&lane->posted, &request->entry);
    lane_add_need(lane, NEEDS_SENDERS);
    return request;
}
