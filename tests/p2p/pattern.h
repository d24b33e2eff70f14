/* Message contents that depend on a seed and the position, so that any misplaced byte shows. */
#pragma once

#include "check.h"

#include <stdint.h>
#include <stdlib.h>

static inline unsigned char pattern_byte(int64_t seed, int64_t position)
{
    return (unsigned char)(seed * 131 + position * 7 + (position >> 8) * 13 + (position >> 16));
}

static inline unsigned char *pattern_make(int64_t seed, int64_t bytes)
{
    unsigned char *data = malloc(bytes + 1);
    for (int64_t i = 0; i < bytes; i++)
        data[i] = pattern_byte(seed, i);
    return data;
}

static inline void pattern_check(const unsigned char *data, int64_t seed, int64_t bytes)
{
    int64_t right = 0;
    while (right < bytes && data[right] == pattern_byte(seed, right))
        right++;
    CHECK_EQUAL(right, bytes);
}
