/* Active messages: packets that are not matched, but run a handler at the target as soon as it polls, on
 * the helper thread if it is computing. They keep their order with all else on their lane. */
#pragma once

#include "core/lane.h"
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
 * there are none): PACKET_PAYLOAD_LIMIT at most. Up to 40 bytes in all cost one cache line. */
struct active_message {
    enum active_service service;
    uint64_t context; /* names the lane; the rest is the service's own */
    const void *header;
    int header_bytes;
    const void *buffer;
    const struct datatype *type;
    int64_t position, bytes;
};

/* Always takes the message, copying it if the transport is full. The target may be this process. */
void active_send(int process, const struct active_message *message);

/* Whether copies for this target are piling up, so that a caller who can wait should. */
bool active_is_congested(struct lane *lane, int process);

/* Counts answers (+1, then -1) that we need from a process. While there are any, a thread that waits here
 * wakes that process's helper if it is computing. The lane must be locked. */
void active_expect(struct lane *lane, int process, int change);
