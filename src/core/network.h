/* The core's side of the networks. They belong to lane 0, whose lock is needed unless a function says not. */
#pragma once

#include "core/process.h"
#include "core/request.h"
#include "transport/shm/bell.h"

extern _Atomic int network_count;

/* Needs no lock. */
ALWAYS_INLINE bool network_is_open(void)
{
    return atomic_load_explicit(&network_count, memory_order_acquire);
}

/* Takes the lock itself. */
int network_open(void);

const struct network *network_to(int process);
bool network_poll(void);
bool network_is_drained(void);

/* Whether a network has asked for a poll since the last one. */
bool network_poll_is_due(void);

/* Something is under way that only polls will finish, so the helper must step in if the application does
 * not poll soon. */
void network_needs_polls(void);

/* Setting the helper's timer, and its waking, cost microseconds. So a thread that is going to keep polling
 * says so first, and the helper is asked only for what is unfinished when it leaves. */
extern THREAD_LOCAL struct attendance {
    bool attends, owes_check;
} attendance;

/* Needs no lock. */
ALWAYS_INLINE void network_attend(void)
{
    attendance.attends = true;
}

void network_check_what_is_left(const struct lane *lane);

/* The lane that the thread has polled must be locked. */
ALWAYS_INLINE void network_leave(const struct lane *lane)
{
    attendance.attends = false;
    if (unlikely(attendance.owes_check))
        network_check_what_is_left(lane);
}

enum {
    HEAD_START_BYTES = 512 * 1024
};

/* After a nonblocking send of at least that size: if its receive is posted already, hands the data to the
 * network now. The helper would have to share the core with the computation that follows. */
void network_give_head_start(struct request *request);

/* These need no lock. */
void network_list_descriptors(struct bell_sleep *sleep);
int64_t network_prepare_sleep(void);

/* Adds the descriptors to a sleep, unless another application thread watches them. True if it did. */
bool network_watch(struct bell_sleep *sleep);
void network_unwatch(void);
