/* The unit that every transport carries. Transports read only `length`; the rest is the core's. */
#pragma once

#include <stdint.h>

enum {
    /* Every transport carries payloads up to this size as one packet. */
    PACKET_PAYLOAD_LIMIT = 16384
};

struct packet {
    uint64_t context;
    int32_t source, tag;
    uint32_t check;
    uint16_t length; /* of the payload that follows */
    uint8_t kind;
    uint8_t stamp; /* the shared-memory ring's flag */
};

_Static_assert(sizeof(struct packet) == 24, "a header and 40 bytes of payload share a cache line");
