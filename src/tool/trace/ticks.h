/* The tracer's clock: the time-stamp counter where the kernel trusts it, or else the monotonic clock. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

extern bool ticks_are_cycles;

ALWAYS_INLINE int64_t ticks_now(void)
{
#if defined(__x86_64__)
    if (likely(ticks_are_cycles))
        return (int64_t)__builtin_ia32_rdtsc();
#endif
    return clock_now();
}

struct instant {
    int64_t ticks, nanoseconds;
};

void ticks_choose(void);

/* Both clocks at one moment. */
struct instant ticks_instant(void);
