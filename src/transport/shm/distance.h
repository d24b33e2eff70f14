/* How far a peer's core is. Only a measurement tells: a hypervisor hides it, and changes it. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct shm_distance {
    bool is_far; /* the cores share no cache */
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
