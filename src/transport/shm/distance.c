/* Each rank steps a counter on a line of its own, and times its load of the other's. */
#include "transport/shm/distance.h"

#include "base/clock.h"
#include "base/settings.h"

enum {
    TURNS_PER_PROBE = 256,
    /* A line takes 20 to 30 ns from a core of the same chiplet, and 100 or more from any other. */
    FAR_NANOSECONDS = 65
};

void distance_measure(struct shm_distance *distance)
{
    int64_t start = clock_now(), before = clock_now();
    uint32_t probe = atomic_load_explicit(distance->peer_probe, memory_order_relaxed);
    int64_t transfer = clock_now() - before - (before - start);
    /* A probe that has not changed came from our own cache.  */
    if (probe != distance->probe_seen)
        distance->is_far = transfer > FAR_NANOSECONDS;
    /* On Intel's processors a line takes about as long as the limit, and far ranks' habits suit them. */
    distance->is_far |= settings.fake_far || cpu_is_intel();
    distance->probe_seen = probe;
    atomic_store_explicit(distance->own_probe, ++distance->probes_sent, memory_order_relaxed);
    distance->turns_until_probe = TURNS_PER_PROBE;
}
