/* Copies of megabytes. A store to a line that is not in the cache first reads it from memory, so writing past
 * the caches is up to twice as fast for such a target, and several times slower for any other. The size does
 * not tell which it is, because other ranks use the cache too: the time of a few loads does. */
#pragma once

#include "base/copy.h"
#include "base/settings.h"

enum {
    LONG_COPY_BYTES = 2 << 20
};

ALWAYS_INLINE bool copy_is_long(int64_t bytes)
{
    return unlikely(bytes >= smaller(LONG_COPY_BYTES, settings.streaming_copy));
}

void long_copy(void *to, const void *from, int64_t bytes);

/* For a copy that one core makes all at once. The pieces of a message are another matter: there the reads
 * overlap with waiting for the sender, and spare the program its own. */
ALWAYS_INLINE void copy_at_once(void *to, const void *from, int64_t bytes)
{
    if (copy_is_long(bytes))
        long_copy(to, from, bytes);
    else
        copy_bytes(to, from, bytes);
}
