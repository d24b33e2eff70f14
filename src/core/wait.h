/* The one way to block: poll and spin while that is likely to pay, then yield, then sleep. */
#pragma once

#include "core/request.h"

struct wait {
    /* Called again and again under the lane's lock. It may do work, such as a collective's next step. What
     * it tests must change only by a packet, a request's completion, `process_wake` or `wait_wake_threads`.
     */
    bool (*is_over)(struct wait *wait);
    struct comm *comm; /* its lane is polled first; NULL means lane 0 */

    /* What is awaited, for reports of a stall: these requests (some may be NULL), or one of these routes, or
     * else anything from any member of `comm`. */
    struct request *const *requests;
    int request_count;
    const struct route *probe, *synchronous_send;
    bool external; /* it may end with no message, as I/O or a connection does: never a deadlock */

    /* `is_over` sets this when it got further without finishing, so that the wait does not go to sleep. */
    bool moved;
    /* The core's own. */
    bool over;
    uint32_t moves;
    struct stall *stall;
};

/* No lock may be held. Returns an error only if the wait can never end. */
int wait_until(struct wait *wait);

/* Waits for a request whose lane is locked, once. */
int wait_for_request(struct request *request);

/* Waits for a request, releases it and returns its result. `status` may be NULL. */
int wait_and_release(struct request *request, struct status *status);

/* For calls that must return, such as MPI_Test: polls once and returns `is_over`. When such calls keep
 * finding nothing, it yields or naps. */
bool wait_test(struct wait *wait);

/* Polls once, for calls that a program may spin on although they never block (MPI_Win_sync, MPI_Win_flush).
 */
void progress_poll(struct lane *lane);

/* Polls every lane until nothing moves. */
void progress_settle(void);

/* Wakes this process's sleeping threads after changing what they may wait for. */
void wait_wake_threads(void);

/* Who looks into waits that last: see tool/watch. */
struct overseer {
    /* Called after each sleep of a wait that has lasted `waited` nanoseconds, with no lock held. */
    void (*wait_lasts)(struct wait *wait, int64_t waited);
    /* Called as a wait that has a `stall` ends, with its lane locked. */
    void (*wait_ends)(struct wait *wait);
    /* Called whenever the helper thread wakes, with no lock held. */
    void (*helper_wakes)(void);
};

extern struct overseer overseer;

/* Calls `is_over` and remembers a yes. The lane must be locked. */
bool wait_check(struct wait *wait);
