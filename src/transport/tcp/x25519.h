/* X25519 (RFC 7748), by which two jobs agree on a key although only public values travel between them. */
#pragma once

#include <stdint.h>

enum {
    X25519_BYTES = 32
};

void x25519(uint8_t result[X25519_BYTES], const uint8_t scalar[X25519_BYTES],
            const uint8_t point[X25519_BYTES]);
