/* A channel is a lane's state for one peer: the way to it, and what waits to go that way. All headers on a
 * channel keep their order. Everything here needs the lane's lock. */
#pragma once

#include "base/copy.h"
#include "core/direct.h"
#include "core/lane.h"
#include "core/process.h"
#include "datatype/datatype.h"

/* protocol.h shows how these are used. */
enum packet_kind {
    /* These three carry a message's context, source and tag. */
    PACKET_EAGER,       /* the payload is the whole message */
    PACKET_SYNCHRONOUS, /* the same, and the receiver signals when it is matched; shared memory only */
    PACKET_OFFER,       /* the payload is an offer, then the first bytes if data follows */

    PACKET_CANCEL,   /* the payload is a cancellation */
    PACKET_MORE,     /* the next bytes of the last offer whose data follows */
    PACKET_ACCEPT,   /* source: the send; tag: the receive; context: bytes wanted; check: accept flags */
    PACKET_DATA,     /* source: the receive; tag: the message's ordinal; context: the position */
    PACKET_END,      /* source: the send; check: end flags */
    PACKET_THROTTLE, /* check: whether to stop sending eagerly; networks only */
    PACKET_ACTIVE    /* plus the service */
};

struct channel {
    struct shm_link link;          /* for a local peer */
    const struct network *network; /* or else this */
    struct lane *lane;
    int process;
    /* Messages are numbered by these. With the other packets they tell whether anything is in flight. */
    uint32_t messages_sent, messages_received;
    uint32_t others_sent, others_received;
    bool awaits_signal;         /* one synchronous packet at a time */
    bool throttled, throttling; /* networks only: the peer told us, or we told it, not to send eagerly */

    struct link backlog; /* sends and copied packets that found no room */
    struct link streams; /* accepted sends whose data is leaving; they take turns with the backlog */
    struct link busy;    /* in the lane's list while either of those is not empty */
    int64_t copied_bytes;

    struct link pressing; /* in the lane's list while either count is not zero */
    int64_t unanswered_offers, expected_answers;

    /* The message whose data is following its offer. If it was matched late on a network, it has both. */
    struct {
        struct arrival *arrival;
        struct request *receive;
        int64_t position, bytes;
        uint64_t lent_address;
    } inflow;
    /* The last offer whose data does not follow, and its receive if that came before any of the head. */
    uint32_t last_offer;
    bool head_is_next;
    struct request *takes_head;
    void *bulk; /* where a network is putting bulk data */
    bool bulk_is_ours;
    struct direct direct;
};

/* A packet's payload: a prefix, then packed bytes. With no type, the buffer is plain bytes. */
struct payload {
    const void *prefix;
    int prefix_bytes;
    const void *buffer;
    const struct datatype *type;
    int64_t position, bytes;
};

struct channel *channel_open(struct lane *lane, int process);

ALWAYS_INLINE struct channel *channel_to(struct lane *lane, int process)
{
    struct channel *channel = likely(process < lane->channel_capacity) ? lane->channels[process] : NULL;
    return likely(channel) ? channel : channel_open(lane, process);
}

ALWAYS_INLINE struct channel *channel_of_link(struct shm_link *link)
{
    return CONTAINER_OF(link, struct channel, link);
}

/* Whether the peer has stopped buffering unexpected data. */
ALWAYS_INLINE bool channel_is_throttled(const struct channel *channel)
{
    return unlikely(channel->network)
               ? channel->throttled
               : atomic_load_explicit(&channel->link.peer->congested, memory_order_relaxed);
}

ALWAYS_INLINE void payload_write(const struct payload *payload, char *to, bool is_distant)
{
    copy_bytes(to, payload->prefix, payload->prefix_bytes);
    to += payload->prefix_bytes;
    const struct datatype *type = payload->type;
    const void *from = address_at(payload->buffer, payload->position + (type ? type->true_lower : 0));
    if (type && !type->contiguous && payload->bytes >= OVERWRITE_FROM && is_distant)
        datatype_gather_over(type, payload->buffer, payload->position, to, payload->bytes);
    else if (type && !type->contiguous)
        datatype_gather(type, payload->buffer, payload->position, to, payload->bytes);
    else if (payload->bytes >= OVERWRITE_DISTANT_FROM && is_distant)
        copy_kernels.overwriting(to, from, payload->bytes);
    else
        copy_bytes(to, from, payload->bytes);
}

ALWAYS_INLINE bool channel_put_local(struct channel *channel, struct packet header,
                                     const struct payload *payload)
{
    int64_t length = payload->prefix_bytes + payload->bytes;
    void *place;
    struct packet *packet = shm_reserve(&channel->link, length, &place);
    if (unlikely(!packet))
        return false;
    payload_write(payload, place, !channel->link.cell_is_warm);
    packet->context = header.context;
    packet->source = header.source;
    packet->tag = header.tag;
    packet->check = header.check;
    packet->kind = header.kind;
    shm_publish(&channel->link, packet, length);
    return true;
}

/* Whether the packet takes one cache line and one copy. Fast paths inline only that case. */
ALWAYS_INLINE bool channel_takes_in_a_line(const struct channel *channel, const struct payload *payload)
{
    return !channel->network &&
           (uint64_t)payload->bytes <= (uint64_t)(MAILBOX_PAYLOAD - payload->prefix_bytes) &&
           payload->prefix_bytes <= MAILBOX_PAYLOAD && (!payload->type || payload->type->contiguous);
}

bool channel_put_remote(struct channel *channel, struct packet header, struct payload payload);

/* Sends a packet now if the transport has room, ahead of any backlog. The caller counts it. */
bool channel_put(struct channel *channel, const struct packet *header, const struct payload *payload);

/* Sends a packet that is not a message, in its turn: if it must wait, it is copied. `payload` may be NULL. */
void channel_post(struct channel *channel, const struct packet *header, const struct payload *payload);

/* Sends the copy at the head of the backlog, if there is room. */
bool channel_put_copy(struct channel *channel, struct request *copy);

/* Appends a send to the channel's backlog or its streams. */
void channel_enqueue(struct channel *channel, struct link *queue, struct request *request);

/* Changes the channel's `unanswered_offers` or `expected_answers`. */
ALWAYS_INLINE void channel_count_awaited(struct channel *channel, int64_t *count, int change)
{
    bool was_pressing = channel->unanswered_offers || channel->expected_answers;
    *count += change;
    if (!was_pressing)
        list_append(&channel->lane->pressing_channels, &channel->pressing);
    else if (!channel->unanswered_offers && !channel->expected_answers)
        list_remove(&channel->pressing);
}
