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
    _Alignas(16 * CACHE_LINE) struct biased_lock lock; /* a size that makes a lane cheap to find */
    struct channel **channels;                         /* by process; each is made on first use */
    int channel_capacity;
    struct request *free_requests;
    struct match_queue posted, unexpected;
    struct arrival *free_arrivals;
    bool delivering;               /* a packet is being acted on, and is still at the head of its ring */
    struct link busy_channels;     /* those with something left to send */
    struct link transfers;         /* receives whose data is on its way */
    struct link reading_channels;  /* those with direct receives */
    struct link tasks;             /* those to advance at the next poll */
    struct link user_steps;        /* tasks that wait for an application thread */
    struct link pressing_channels; /* those on which we await an answer */
    int64_t task_count, task_steps, unfinished_sends;
    int throttles;  /* network peers that we have told not to send eagerly */
    bool has_idled; /* a wait has found nothing to do since the last paced piece */
    int pace;       /* see `pace_for` in store.c */
    void *bounce;   /* see direct.h */
    /* The one send whose match a signal will tell of. Atomic only for `lane_may_have_work`. */
    _Atomic(struct request *) signalled_send;
    _Atomic bool has_user_steps;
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

/* What a lane tells waiting peers that it needs a poll for, so that they know when to wake its helper. */
enum lane_need {
    NEEDS_SENDERS = 1, /* it has posted receives */
    NEEDS_TURNS = 2    /* it has tasks, or data to send or receive */
};

ALWAYS_INLINE uint8_t lane_needs(const struct lane *lane)
{
    return atomic_load_explicit(&lane->port.shared->needs, memory_order_relaxed);
}

ALWAYS_INLINE void lane_add_need(struct lane *lane, enum lane_need need)
{
    atomic_store_explicit(&lane->port.shared->needs, (uint8_t)(lane_needs(lane) | need),
                          memory_order_relaxed);
}

/* Peers do not wake the helper of a rank that has waiters. The lane must be locked. */
ALWAYS_INLINE void lane_count_waiters(struct lane *lane, int change)
{
    _Atomic uint32_t *waiters = &lane->port.shared->waiters;
    atomic_store_explicit(waiters, atomic_load_explicit(waiters, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

ALWAYS_INLINE struct request *lane_signalled_send(const struct lane *lane)
{
    return atomic_load_explicit(&lane->signalled_send, memory_order_relaxed);
}

ALWAYS_INLINE bool lane_has_data_to_move(const struct lane *lane)
{
    return !list_is_empty(&lane->busy_channels) || !list_is_empty(&lane->transfers) ||
           !list_is_empty(&lane->reading_channels);
}

ALWAYS_INLINE bool lane_has_turns_to_take(const struct lane *lane)
{
    return lane->task_count || lane_has_data_to_move(lane);
}
