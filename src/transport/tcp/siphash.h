/* SipHash-2-4 with a 128-bit result (Aumasson and Bernstein): the keyed hash behind every proof. */
#pragma once

#include "base/compiler.h"

/* A key, a nonce or a hash. */
struct digest {
    uint64_t words[2];
};

struct digest siphash(struct digest key, const void *message, size_t bytes);

/* Takes the same time wherever the two differ. */
static inline bool digests_are_equal(struct digest a, struct digest b)
{
    return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1])) == 0;
}

/* From the kernel's generator. */
struct digest random_digest(void);
