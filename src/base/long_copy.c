/* A target that is only ever written past the caches would never show that it fits in them. So its first
 * sixteenth is always cached; if that is still there the next time, a quarter is; and then all of it. */
#include "base/long_copy.h"

#include "base/clock.h"

enum {
    /* In nanoseconds. A load from the last cache takes up to 35, and one from memory 80 or more. */
    SLOW_LOAD = 55
};

/* Each load waits for the one before it, and they follow no stride that a prefetcher would find. */
static bool page_is_cached(const void *address)
{
    static const uint8_t lines[] = {41, 13, 58, 29};
    const volatile char *page = address_at(address, -(int64_t)((uintptr_t)address % PAGE_BYTES));
    int zero = 0;
    __asm__("" : "+r"(zero));
    int wait = page[0] & zero; /* for the TLB */
    __asm__ volatile("" : "+r"(wait));
    int64_t before = clock_now(), start = clock_now();
    wait |= (int)start & zero;
    for (int i = 0; i < LENGTH_OF(lines); i++)
        wait = page[lines[i] * CACHE_LINE + wait] & zero;
    __asm__ volatile("" : : "r"(wait));
    return clock_now() - start < start - before + LENGTH_OF(lines) * SLOW_LOAD;
}

/* How much of the target's start to write through the caches. */
static int64_t cached_bytes(const void *to, int64_t bytes)
{
    if (bytes >= settings.streaming_copy)
        return 0;
    /* The gain has been measured only on AMD's processors. */
    if (copy_kernels.streaming == copy_kernels.cached || cpu_is_intel())
        return bytes;
    if (!page_is_cached(address_at(to, bytes / 32)))
        return bytes / 16;
    return page_is_cached(address_at(to, bytes / 8)) ? bytes : bytes / 4;
}

void long_copy(void *to, const void *from, int64_t bytes)
{
    int64_t cached = cached_bytes(to, bytes);
    copy_bytes(to, from, cached);
    copy_past_caches(address_at(to, cached), address_at(from, cached), bytes - cached, 0);
}
