/* Sleeping and waking. A sleeper arms its bell, looks for work once more, and sleeps with a time-out.
 * Ringers read the bell with no fence after their write, so a wake-up can be missed: that only delays the
 * sleeper until its time-out. tests/model holds a model of it.
 *
 * A sleeper with descriptors to watch is woken through an abstract datagram socket, and others by futex. */
#pragma once

#include "transport/shm/segment.h"

#include <poll.h>

enum {
    BELL_DESCRIPTOR_LIMIT = 4
};

struct bell_sleep {
    enum shm_sleeper sleeper;
    uint32_t armed_value;
    int descriptor_count;
    int descriptors[BELL_DESCRIPTOR_LIMIT];
};

/* Fill in the sleeper and its descriptors first. Only one thread of each kind may sleep with descriptors. */
void bell_arm(struct bell_sleep *sleep);
void bell_sleep(const struct bell_sleep *sleep, int64_t nanoseconds);

void bell_wake(struct shm_rank *rank, enum shm_sleeper sleeper);

/* Has the next packet for this rank wake its helper. */
void bell_listen_with_helper(void);

ALWAYS_INLINE void bell_ring(struct shm_rank *rank)
{
    if (unlikely(atomic_load_explicit(&rank->bell, memory_order_relaxed) & BELL_FLAGS))
        bell_wake(rank, SLEEPER_APPLICATION);
}
