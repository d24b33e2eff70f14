/* How far a peer's core is, and how two ranks take turns to write one cache line.
 *
 * Between cores that share no cache, a turn costs two transfers if the waiter polls with loads: one brings it
 * a copy, and another lets it write its answer. So it asks for the line as a writer. That in turn would take
 * the line from a peer that is about to write it, so whoever has just had its turn rests before it polls.
 * Between near cores neither pays. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

enum {
    /* Pauses, for a peer that answers from a fast path, and for one that has more to do first. */
    REST_BRIEFLY = 2,
    REST_LONGER = 6
};

struct shm_distance {
    bool is_far;
    uint8_t rest; /* pauses before the next poll */
    int turns_until_probe;

    uint32_t probes_sent, probe_seen;
    _Atomic uint32_t *own_probe, *peer_probe;
};

void distance_measure(struct shm_distance *distance);

/* Both ranks call this as they work together, and it measures now and then. */
ALWAYS_INLINE void distance_count_turns(struct shm_distance *distance, int turns)
{
    if (unlikely((distance->turns_until_probe -= turns) < 0))
        distance_measure(distance);
}

/* After writing the line. */
ALWAYS_INLINE void distance_give_turn(struct shm_distance *distance, uint8_t rest)
{
    distance->rest = rest;
}

/* Before reading the line, if the peer is far. */
ALWAYS_INLINE void distance_reach_for(struct shm_distance *distance, const void *line)
{
    for (; distance->rest; distance->rest--)
        cpu_relax();
    prefetch_for_write(line);
}
