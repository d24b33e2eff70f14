/* SipHash-2-4 with a 128-bit result, and random values of the same size. */
#include "transport/tcp/siphash.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static void mix(uint64_t state[4], int rounds)
{
    for (int round = 0; round < rounds; round++) {
        state[0] += state[1];
        state[1] = rotate(state[1], 13) ^ state[0];
        state[0] = rotate(state[0], 32);
        state[2] += state[3];
        state[3] = rotate(state[3], 16) ^ state[2];
        state[0] += state[3];
        state[3] = rotate(state[3], 21) ^ state[0];
        state[2] += state[1];
        state[1] = rotate(state[1], 17) ^ state[2];
        state[2] = rotate(state[2], 32);
    }
}

static void absorb(uint64_t state[4], uint64_t word)
{
    state[3] ^= word;
    mix(state, 2);
    state[0] ^= word;
}

static uint64_t squeeze(uint64_t state[4])
{
    mix(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}

struct digest siphash(struct digest key, const void *message, size_t bytes)
{
    uint64_t state[4] = {key.words[0] ^ 0x736f6d6570736575, key.words[1] ^ 0x646f72616e646f6d ^ 0xee,
                         key.words[0] ^ 0x6c7967656e657261, key.words[1] ^ 0x7465646279746573};
    uint64_t word = 0;
    for (size_t i = 0; i < bytes; i++) {
        word |= (uint64_t)((const uint8_t *)message)[i] << (i % 8 * 8);
        if (i % 8 == 7) {
            absorb(state, word);
            word = 0;
        }
    }
    absorb(state, word | (uint64_t)bytes << 56);

    struct digest result;
    state[2] ^= 0xee;
    result.words[0] = squeeze(state);
    state[1] ^= 0xdd;
    result.words[1] = squeeze(state);
    return result;
}

struct digest random_digest(void)
{
    struct digest result;
    while (getrandom(&result, sizeof result, 0) != sizeof result)
        if (errno != EINTR)
            die("the kernel gives no random numbers: %s", strerror(errno));
    return result;
}
