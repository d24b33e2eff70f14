/* Active messages are packets whose kind names their service. */
#include "core/active.h"

#include "core/network.h"
#include "core/protocol.h"

enum {
    CONGESTED_BYTES = 256 * 1024
};

INLINE_ACROSS_FILES(active_expect);

static active_handler *handlers[ACTIVE_SERVICE_COUNT];

void active_register(enum active_service service, active_handler *handler)
{
    handlers[service] = handler;
}

void active_send(int process, const struct active_message *message)
{
    struct lane *lane = lane_of_context(message->context);
    lane_lock(lane);
    active_send_locked(lane, process, message);
    lane_unlock(lane);
}

void active_on_packet(struct channel *channel, const struct packet *packet, const void *payload)
{
    int service = packet->kind - PACKET_ACTIVE;
    if (unlikely(service >= ACTIVE_SERVICE_COUNT || !handlers[service]))
        protocol_broken(channel, "a packet of an unknown kind");
    channel->others_received -= service == ACTIVE_DIAGNOSIS;
    handlers[service](channel->process, packet->context, payload, packet->length);
}

bool active_is_congested(struct lane *lane, int process)
{
    lane_lock(lane);
    bool congested = channel_to(lane, process)->copied_bytes > CONGESTED_BYTES;
    lane_unlock(lane);
    return congested;
}

void active_expect(struct lane *lane, int process, int change)
{
    struct channel *channel = channel_to(lane, process);
    if (change)
        channel_count_awaited(channel, &channel->expected_answers, change);
}
