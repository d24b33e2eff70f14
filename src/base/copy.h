/* Copies tuned for messages. The ranges never overlap. */
#pragma once

#include "base/compiler.h"

#include <string.h>

/* The widest kernels that this processor has, chosen at load. */
extern struct copy_kernels {
    const char *name;
    /* All take 64 bytes or more. */
    void (*cached)(void *to, const void *from, size_t bytes);
    /* Writes whole lines without fetching them first, which pays when another core holds them. */
    void (*overwriting)(void *to, const void *from, size_t bytes);
    void (*streaming)(void *to, const void *from, size_t bytes); /* for `copy_past_caches` */
} copy_kernels;

enum {
    /* From these sizes the overwriting kernel repays its start: on lines that are elsewhere, and on any. */
    OVERWRITE_DISTANT_FROM = 1024,
    OVERWRITE_FROM = 16384,
    /* From this size memcpy may use the string instruction, which on Zen 3 and 4 crawls at some offsets. So
     * users' data goes through `copy_bytes`. */
    COPY_CRAWLS_FROM = 2048
};

/* Keeps `to` out of the caches. It rests for `pace` cycles after each KiB. */
void copy_past_caches(void *to, const void *from, int64_t bytes, int pace);

/* Copies the first and the last `width` bytes, which covers up to twice that many. */
ALWAYS_INLINE void copy_both_ends(char *to, const char *from, int64_t bytes, int width)
{
    memcpy(to, from, width);
    memcpy(to + bytes - width, from + bytes - width, width);
}

/* Makes no call for a cache line or less. */
ALWAYS_INLINE void copy_bytes(void *to, const void *from, int64_t bytes)
{
    if (bytes <= 16) {
        if (likely(bytes >= 8))
            copy_both_ends(to, from, bytes, 8);
        else if (bytes >= 4)
            copy_both_ends(to, from, bytes, 4);
        else if (bytes >= 2)
            copy_both_ends(to, from, bytes, 2);
        else if (bytes)
            memcpy(to, from, 1);
    } else if (bytes <= 32) {
        copy_both_ends(to, from, bytes, 16);
    } else if (bytes <= 64) {
        copy_both_ends(to, from, bytes, 32);
    } else if (bytes < OVERWRITE_FROM) {
        copy_kernels.cached(to, from, bytes);
    } else {
        copy_kernels.overwriting(to, from, bytes);
    }
}
