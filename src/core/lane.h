/* Lanes. A lane owns a lock, channels to peers, the matching queues and a pool of requests, so threads that
 * use communicators on different lanes share nothing. Networks belong to lane 0.
 *
 * The lock is recursive. Hold at most one lane's lock, and none while waiting or running user code. */
#pragma once

#include "base/counters.h"
#include "base/lock.h"
#include "core/match.h"
#include "transport/shm/shm.h"

enum {
    LANE_COUNT = BIASED_LOCK_COUNT
};

struct lane {
    _Alignas(2 * CACHE_LINE) struct biased_lock lock;
    struct channel **channels; /* by process; each is made on first use */
    int channel_capacity;
    struct request *free_requests;
    struct match_queue posted, unexpected;
    struct arrival *free_arrivals;
    struct link busy_channels; /* those with something left to send */
    struct link transfers;     /* receives whose data is on its way */
    struct link tasks;         /* those to advance at the next poll */
    struct link user_steps;    /* tasks that wait for an application thread */
    int64_t task_count, unfinished_sends;
    _Atomic uint32_t polls; /* others watch it to tell whether anybody attends this lane */
    struct shm_port port;
    struct counters counters;
};

extern struct lane lanes[LANE_COUNT];

static inline struct lane *lane_of_context(uint64_t context)
{
    return &lanes[context % LANE_COUNT];
}

ALWAYS_INLINE void lane_lock(struct lane *lane)
{
    lock_acquire(&lane->lock);
}

ALWAYS_INLINE void lane_unlock(struct lane *lane)
{
    lock_release(&lane->lock);
}
