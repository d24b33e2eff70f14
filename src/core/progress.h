/* Polling, for those who wait and for the helper thread. */
#pragma once

#include "core/lane.h"
#include "core/network.h"

/* Receives, sends and advances tasks, a bounded amount of each. The lane must be locked. True if anything
 * moved. */
bool lane_poll(struct lane *lane);

/* Sends that a network has coalesced leave at any wait or test, even one that is over at once. */
ALWAYS_INLINE void lane_flush_network(struct lane *lane)
{
    if (unlikely(network_is_open()) && lane == lanes && network_poll_is_due())
        lane_poll(lane);
}

/* Whether a poll may be worth its lock. It needs none itself. */
bool lane_may_have_work(struct lane *lane);

/* Whether some thread of this rank is in a wait. */
bool rank_is_waiting(const struct shm_rank *rank);

/* The lane is stuck on peers that may be computing: wakes the helpers of those that it depends on. */
void lane_nudge_peers(struct lane *lane);

/* The same for one local process, if it has a task or a transfer to move. */
void lane_nudge_process(struct lane *lane, int process);

/* The same, by reading a piece of a large message from its sender's memory. True if it did. */
bool lane_pull(struct lane *lane);

/* Brings up to date what the lane tells its peers that it needs. */
ALWAYS_INLINE void lane_review_needs(struct lane *lane)
{
    int needs = (lane->posted.length ? NEEDS_SENDERS : 0) | (lane_has_turns_to_take(lane) ? NEEDS_TURNS : 0);
    atomic_store_explicit(&lane->port.shared->needs, (uint8_t)needs, memory_order_relaxed);
}

/* Advances each listed task once. The lane must be locked. */
bool tasks_advance(struct lane *lane);

/* Runs the user code that tasks wait for. For application threads, with no lock held. */
bool tasks_take_user_steps(struct lane *lane);

/* The sum of all lanes' counters. */
void progress_read_counters(struct counters *sum);
