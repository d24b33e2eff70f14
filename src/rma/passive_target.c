/* Passive target synchronisation: lock epochs, flushes and MPI_Win_sync. */
#include "api/bodies.h"
#include "core/process.h"
#include "core/spin.h"
#include "rma/lock.h"
#include "rma/origin.h"

enum {
    CALLS_PER_POLL = 128,
    CALLS_PER_POLL_SERVING = 8
};

INLINE_ACROSS_FILES(api_win_flush);

THREAD_LOCAL bool has_unfenced_stores;

void window_give_way(struct win *win)
{
    /* A yield may lose the core for a whole time slice, so it is rarer than a poll. */
    static THREAD_LOCAL int calls_since_yield;
    int calls = win->needs_serving ? CALLS_PER_POLL_SERVING : CALLS_PER_POLL;
    atomic_store_explicit(&win->calls_until_poll, calls, memory_order_relaxed);
    progress_poll(win->lane);
    calls_since_yield += calls;
    if (calls_since_yield < CALLS_PER_POLL)
        return;
    calls_since_yield = 0;
    if (atomic_exchange_explicit(&win->was_read, false, memory_order_relaxed))
        spin_give_way();
}

ALWAYS_INLINE void complete_stores(struct win *win, enum completion completion)
{
    /* Otherwise the fence is left to the next get; see `fence_stores`. */
    if (completion == COMPLETE_REMOTELY && (!STORES_KEEP_ORDER || unlikely(win->lends_addresses)))
        fence_stores();
    atomic_signal_fence(memory_order_seq_cst);
    window_tick(win);
}

/* The lane must be locked. */
static int open_by_lock(struct win *win, struct target *target)
{
    if (window_epoch(win) != EPOCH_LOCK) {
        int error = window_check_no_epoch(win);
        if (error)
            return error;
    } else if (target_is_open(win, target)) {
        return fail(TN_ERR_RMA_SYNC, "this process has locked rank %d already; call MPI_Win_unlock first",
                    target->rank);
    }
    window_set_epoch(win, EPOCH_LOCK);
    target_set_open(target, true);
    win->lock_count++;
    return 0;
}

int api_win_lock(int lock_type, int rank, int assertion, struct win *win)
{
    if (lock_type != TN_LOCK_SHARED && lock_type != TN_LOCK_EXCLUSIVE)
        return fail(TN_ERR_LOCKTYPE, "the lock type is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE");
    if (!window_has_rank(win, rank))
        return window_fail_rank(win, rank);
    int error = window_check_assert(assertion);
    if (error)
        return error;

    struct target *target = window_target(win, rank);
    lane_lock(win->lane);
    error = open_by_lock(win, target);
    uint8_t flags = lock_type == TN_LOCK_EXCLUSIVE ? FLAG_EXCLUSIVE : win->lock_count > 1 ? FLAG_MAY_PASS : 0;
    lane_unlock(win->lane);
    if (rank == win->rank || win->lends_addresses)
        window_note_read(win);
    if (error || !(assertion & TN_MODE_NOCHECK))
        return error ? error : target_lock(target, flags);
    fence_stores(); /* as taking the lock would have */
    return 0;
}

int api_win_unlock(int rank, struct win *win)
{
    if (!window_has_rank(win, rank))
        return window_fail_rank(win, rank);
    struct target *target = window_target(win, rank);
    if (window_epoch(win) != EPOCH_LOCK || !target_is_open(win, target))
        return fail(TN_ERR_RMA_SYNC, "this process has not locked rank %d with MPI_Win_lock", rank);

    int error = target->mapped ? 0 : origin_complete(target, COMPLETE_REMOTELY);
    int unlock_error = target_unlock(target);
    lane_lock(win->lane);
    target_set_open(target, false);
    if (--win->lock_count == 0)
        window_set_epoch(win, EPOCH_NONE);
    lane_unlock(win->lane);
    complete_stores(win, COMPLETE_REMOTELY);
    return unlock_error ? unlock_error : error;
}

int api_win_lock_all(int assertion, struct win *win)
{
    int error = window_check_assert(assertion);
    if (error || (error = window_check_no_epoch(win)))
        return error;
    window_set_epoch(win, EPOCH_LOCK_ALL);
    win->locks_on_demand = !(assertion & TN_MODE_NOCHECK);
    if (!win->locks_on_demand)
        fence_stores();
    /* Local memory may be loaded and stored without a call, so its locks cannot be put off. Taking them in
     * rank order keeps two such callers from waiting for each other. */
    for (int rank = 0; win->locks_on_demand && rank < win->size && !error; rank++)
        if (process_is_local(group_process(win->comm->group, rank)))
            error = target_lock(window_target(win, rank), 0);
    return error;
}

int api_win_unlock_all(struct win *win)
{
    if (window_epoch(win) != EPOCH_LOCK_ALL)
        return fail(TN_ERR_RMA_SYNC, "this process has not locked the window with MPI_Win_lock_all");
    int result = origin_complete_all(win, COMPLETE_REMOTELY);
    for (struct target *target = win->first_target; target && win->locks_on_demand; target = target->next) {
        int error = target_unlock(target);
        result = error ? error : result;
    }
    win->locks_on_demand = false;
    window_set_epoch(win, EPOCH_NONE);
    complete_stores(win, COMPLETE_REMOTELY);
    return result;
}

COLD static int fail_not_passive(void)
{
    return fail(TN_ERR_RMA_SYNC, "a flush needs an epoch opened by MPI_Win_lock or MPI_Win_lock_all");
}

ALWAYS_INLINE int flush(struct win *win, int rank, enum completion completion)
{
    if (unlikely(!window_has_rank(win, rank)))
        return window_fail_rank(win, rank);
    if (unlikely(!window_is_passive(win)))
        return fail_not_passive();
    struct target *target = window_known_target(win, rank);
    if (target && unlikely(!target->mapped)) {
        window_tick(win);
        return origin_complete(target, completion);
    }
    complete_stores(win, completion);
    return 0;
}

ALWAYS_INLINE int flush_all(struct win *win, enum completion completion)
{
    if (unlikely(!window_is_passive(win)))
        return fail_not_passive();
    complete_stores(win, completion);
    return win->first_unmapped ? origin_complete_all(win, completion) : 0;
}

int api_win_flush(int rank, struct win *win)
{
    return flush(win, rank, COMPLETE_REMOTELY);
}

int api_win_flush_local(int rank, struct win *win)
{
    return flush(win, rank, COMPLETE_LOCALLY);
}

int api_win_flush_all(struct win *win)
{
    return flush_all(win, COMPLETE_REMOTELY);
}

int api_win_flush_local_all(struct win *win)
{
    return flush_all(win, COMPLETE_LOCALLY);
}

int api_win_sync(struct win *win)
{
    window_note_read(win);
    fence_stores();
    window_tick(win);
    return 0;
}
