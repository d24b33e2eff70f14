/* Active target synchronisation: fences, and post-start-complete-wait. The calls of one window's epochs come
 * from one thread at a time, so only what messages change needs the lane's lock. */
#include "api/bodies.h"
#include "coll/coll.h"
#include "core/process.h"
#include "core/spin.h"
#include "rma/origin.h"

int window_check_no_epoch(const struct win *win)
{
    static const char *const endings[EPOCH_LOCK_ALL + 1] = {[EPOCH_START] = "MPI_Win_complete",
                                                            [EPOCH_LOCK] = "MPI_Win_unlock",
                                                            [EPOCH_LOCK_ALL] = "MPI_Win_unlock_all"};
    const char *ending = endings[window_epoch(win)];
    return ending ? fail(TN_ERR_RMA_SYNC, "an access epoch is still open; end it with %s first", ending) : 0;
}

int window_check_not_posted(const struct win *win)
{
    if (win->posted)
        return fail(TN_ERR_RMA_SYNC, "an exposure epoch is still open; end it with MPI_Win_wait first");
    return 0;
}

int window_check_assert(int assertion)
{
    if (assertion &
        ~(TN_MODE_NOCHECK | TN_MODE_NOSTORE | TN_MODE_NOPUT | TN_MODE_NOPRECEDE | TN_MODE_NOSUCCEED))
        return fail(TN_ERR_ASSERT, "the assertion %#x is not 0 or a combination of the MPI_MODE_NO* flags",
                    assertion);
    return 0;
}

/* Enough before a message that ends an epoch. Only an answer tells that a dynamic window refused something.
 */
static enum completion ordered_completion(const struct win *win)
{
    return win->flavor == TN_WIN_FLAVOR_DYNAMIC ? COMPLETE_REMOTELY : COMPLETE_IN_ORDER;
}

struct fence_wait {
    struct wait wait;
    const _Atomic int64_t *arrivals;
    int64_t goal;
};

static bool all_have_arrived(struct wait *wait)
{
    const struct fence_wait *fence = (struct fence_wait *)wait;
    /* Pairs with the addition in `meet_at_counter`. */
    return atomic_load_explicit(fence->arrivals, memory_order_acquire) >= fence->goal;
}

/* A barrier on one cache line, which the last rank to arrive passes without waiting for anybody. */
static int meet_at_counter(struct win *win)
{
    struct control *control = window_target(win, 0)->control;
    if (unlikely(!control))
        return fail(TN_ERR_NO_MEM, "cannot map rank 0's part of the window");
    window_tick(win);
    int64_t goal = win->arrivals += win->size;
    if (++control->arrivals == goal) {
        for (int rank = 0; rank < win->size; rank++)
            if (rank != win->rank)
                process_wake(group_process(win->comm->group, rank));
        return 0;
    }
    struct fence_wait fence = {{.is_over = all_have_arrived, .comm = win->comm}, &control->arrivals, goal};
    for (int spins = win->needs_serving ? 0 : spins_before_polling; spins > 0; spins--)
        if (all_have_arrived(&fence.wait))
            return 0;
    return wait_until(&fence.wait);
}

int api_win_fence(int assertion, struct win *win)
{
    int error = window_check_assert(assertion);
    if (error || (error = window_check_no_epoch(win)) || (error = window_check_not_posted(win)))
        return error;
    /* Over a network, the barrier's message follows a pair's operations, and no third rank can overtake them.
     */
    error = origin_complete_all(win, win->is_distant_pair ? ordered_completion(win) : COMPLETE_REMOTELY);
    int barrier_error = win->counts_fences ? meet_at_counter(win) : coll_barrier(win->comm, NULL);
    window_set_epoch(win, assertion & TN_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_FENCE);
    return barrier_error ? barrier_error : error;
}

static int rank_in_window(const struct win *win, const struct group *group, int member)
{
    return group_rank_of(win->comm->group, group_process(group, member));
}

static int check_group(const struct win *win, const struct group *group)
{
    for (int member = 0; member < group->size; member++)
        if (rank_in_window(win, group, member) == TN_UNDEFINED)
            return fail(TN_ERR_GROUP, "rank %d of the group is not a member of the window", member);
    return 0;
}

int api_win_post(struct group *group, int assertion, struct win *win)
{
    int error = window_check_assert(assertion);
    if (error || (error = window_check_not_posted(win)) || (error = check_group(win, group)))
        return error;
    win->posted = true;
    lane_lock(win->lane);
    win->missing_completions += group->size;
    for (int member = 0; member < group->size && !(assertion & TN_MODE_NOCHECK); member++)
        protocol_notify(win, rank_in_window(win, group, member), MESSAGE_POST);
    lane_unlock(win->lane);
    return 0;
}

struct window_wait {
    struct wait wait;
    struct win *win;
    int posts_seen;
};

static bool all_have_posted(struct wait *wait)
{
    struct window_wait *start = (struct window_wait *)wait;
    struct win *win = start->win;
    while (start->posts_seen < win->started->size &&
           serve_take_post(win, rank_in_window(win, win->started, start->posts_seen)))
        start->posts_seen++;
    return start->posts_seen == win->started->size;
}

int api_win_start(struct group *group, int assertion, struct win *win)
{
    int error = window_check_assert(assertion);
    if (error || (error = window_check_no_epoch(win)) || (error = check_group(win, group)))
        return error;
    win->started = group_retain(group);
    window_set_epoch(win, EPOCH_START);
    for (int member = 0; member < group->size; member++)
        target_set_open(window_target(win, rank_in_window(win, group, member)), true);
    struct window_wait start = {{.is_over = all_have_posted, .comm = win->comm}, win, 0};
    return assertion & TN_MODE_NOCHECK ? 0 : wait_until(&start.wait);
}

int api_win_complete(struct win *win)
{
    if (window_epoch(win) != EPOCH_START)
        return fail(TN_ERR_RMA_SYNC, "no access epoch was opened by MPI_Win_start");
    int result = 0;
    for (int member = 0; member < win->started->size; member++) {
        struct target *target = window_target(win, rank_in_window(win, win->started, member));
        int error = target->mapped ? 0 : origin_complete(target, ordered_completion(win));
        result = error ? error : result;
        target_set_open(target, false);
        lane_lock(win->lane);
        protocol_notify(win, target->rank, MESSAGE_COMPLETE);
        lane_unlock(win->lane);
    }
    group_release(win->started);
    win->started = NULL;
    window_set_epoch(win, EPOCH_NONE);
    return result;
}

static bool all_have_completed(struct wait *wait)
{
    return ((struct window_wait *)wait)->win->missing_completions <= 0;
}

/* Blocks if `flag` is NULL. */
static int end_exposure(struct win *win, int *flag)
{
    if (!win->posted)
        return fail(TN_ERR_RMA_SYNC, "no exposure epoch was opened by MPI_Win_post");
    struct window_wait end = {{.is_over = all_have_completed, .comm = win->comm}, win, 0};
    if (flag) {
        *flag = wait_test(&end.wait);
        win->posted = !*flag;
        return 0;
    }
    win->posted = false;
    return wait_until(&end.wait);
}

int api_win_wait(struct win *win)
{
    return end_exposure(win, NULL);
}

int api_win_test(struct win *win, int *flag)
{
    return end_exposure(win, flag);
}
