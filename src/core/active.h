/* Active messages: packets that are not matched, but run a handler at the target as soon as it polls, on
 * the helper thread if it is computing. They keep their order with all else on their lane. */
#pragma once

#include "core/channel.h"
#include "datatype/datatype.h"
#include "transport/packet.h"

enum active_service {
    ACTIVE_RMA,
    ACTIVE_FILE,
    ACTIVE_DIAGNOSIS,
    ACTIVE_PORT,
    ACTIVE_SERVICE_COUNT
};

/* Runs under the lock of the context's lane. It may send, and never waits. The payload is valid during the
 * call and need not be aligned. */
typedef void active_handler(int process, uint64_t context, const void *payload, int bytes);

void active_register(enum active_service service, active_handler *handler);

/* The payload is the header, then `bytes` packed bytes from `position` in `buffer` (`type` may be NULL if
 * there are none): PACKET_PAYLOAD_LIMIT at most. Up to 38 bytes in all cost one cache line. */
struct active_message {
    enum active_service service;
    uint64_t context; /* names the lane; the rest is the service's own */
    const void *header;
    int header_bytes;
    const void *buffer;
    const struct datatype *type;
    int64_t position, bytes;
    bool is_update; /* a hint: the peer has an atomic update to make or to start */
};

/* Always takes the message, copying it if the transport is full. The target may be this process. */
void active_send(int process, const struct active_message *message);

/* The same, for hot paths that hold the lock of the context's lane. */
ALWAYS_INLINE void active_send_locked(struct lane *lane, int process, const struct active_message *message)
{
    struct packet header = {.context = message->context, .kind = (uint8_t)(PACKET_ACTIVE + message->service)};
    struct payload payload = {message->header, message->header_bytes, message->buffer,
                              message->type,   message->position,     message->bytes};
    struct channel *channel = channel_to(lane, process);
    /* Looking for packets in flight must not find its own. */
    channel->others_sent -= message->service == ACTIVE_DIAGNOSIS;
    if (likely(channel_takes_in_a_line(channel, &payload) && list_is_empty(&channel->backlog)) &&
        channel_put_local(channel, header, &payload)) {
        channel->others_sent++;
        shm_expect_slow_answer(&channel->link, message->is_update ? REST_FOR_UPDATE : REST_FOR_ACCESS);
    } else {
        /* The copies let the originals stay in registers. */
        struct packet header_copy = header;
        struct payload payload_copy = payload;
        channel_post(channel, &header_copy, &payload_copy);
    }
}

/* Whether copies for this target are piling up, so that a caller who can wait should. */
bool active_is_congested(struct lane *lane, int process);

/* Counts answers (+1, then -1) that we need from a process. While there are any, a thread that waits here
 * wakes that process's helper if it is computing. The lane must be locked. */
void active_expect(struct lane *lane, int process, int change);
