/* What the lower layers tell the profile and the trace (tool/trace). While neither is on, telling costs one
 * test. The calls may come on any thread, with a lane locked. Times are nanoseconds. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct comm;

struct observer {
    /* The calling thread had nothing to do until a peer acted. */
    void (*idled)(int64_t awake, int64_t asleep);
    /* Data for this process had to wait until a connection was made. */
    void (*connected)(int process, int64_t waited);
    /* TCP sent segments again, after the connection had stood still for `stalled`, which may be 0. */
    void (*resent)(int process, int64_t segments, int64_t stalled);
    /* A message from this process joined those that wait for a receive. `is_full` is said of their pool. */
    void (*queued)(int process, int64_t messages, int64_t bytes, bool is_full);
    /* MPI_Finalize is about to end MPI_COMM_WORLD, and all ranks are in it. No lock is held. */
    void (*world_ends)(struct comm *world);
};

extern const struct observer *_Atomic observer;

ALWAYS_INLINE bool is_observed(void)
{
    return unlikely(atomic_load_explicit(&observer, memory_order_relaxed));
}

#define OBSERVE(happening, ...)                                                                              \
    do {                                                                                                     \
        const struct observer *observer_ = atomic_load_explicit(&observer, memory_order_acquire);            \
        if (unlikely(observer_))                                                                             \
            observer_->happening(__VA_ARGS__);                                                               \
    } while (0)
