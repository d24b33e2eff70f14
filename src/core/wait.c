/* Waits and tests: the loops around a poll. spin.c decides what happens between polls. */
#include "core/wait.h"

#include "base/clock.h"
#include "base/observer.h"
#include "base/settings.h"
#include "core/network.h"
#include "core/pool.h"
#include "core/progress.h"
#include "core/rescue.h"
#include "core/spin.h"

enum {
    /* A test loop naps only if calls follow each other this closely, which leaves no time for work. */
    EMPTY_GAP = 100,
    NAP_AFTER = 5 * MILLISECOND,
    LONGEST_NAP = 1 * MILLISECOND,
    POLLING_BETWEEN_NAPS = 50 * MICROSECOND,
    TESTS_PER_GAP_SAMPLE = 64,
    /* A wait that is kept busy still looks at other lanes this often. */
    BUSY_POLLS_PER_ROUND = 1024
};

struct overseer overseer;

static struct lane *lane_of(const struct wait *wait)
{
    return wait->comm ? wait->comm->lane : lanes;
}

ALWAYS_INLINE bool take_user_steps(struct lane *lane)
{
    return unlikely(atomic_load_explicit(&lane->has_user_steps, memory_order_relaxed)) &&
           tasks_take_user_steps(lane);
}

bool wait_check(struct wait *wait)
{
    wait->over = wait->over || wait->is_over(wait);
    wait->moves += wait->moved;
    return wait->over;
}

static bool has_news(void *argument)
{
    struct wait *wait = argument;
    return wait_check(wait) || wait->moved;
}

OUT_OF_LINE static void sleep_once(struct wait *wait, struct idleness *idleness, struct lane *lane)
{
    if (rescue_buffer_offers()) {
        idleness_end(idleness);
        return;
    }
    spin_sleep(idleness, lane, INT64_MAX, has_news, wait);
    if (!wait->over)
        overseer.wait_lasts(wait, idleness->spun + idleness->slept);
}

/* The lane is locked before and after. */
ALWAYS_INLINE int wait_locked(struct wait *wait, struct lane *lane, bool (*is_over)(struct wait *))
{
    struct idleness idleness = {0};
    lane_count_waiters(lane, 1);
    network_attend();
    for (uint32_t busy_polls = 0; !wait->over;) {
        wait->moved = false;
        bool moved = lane_poll(lane);
        if (is_over(wait))
            break;
        lane->has_idled |= !moved;
        lane_unlock(lane);
        if (take_user_steps(lane) || moved || wait->moved) {
            idleness_end(&idleness);
            wait->moves += wait->moved;
            if (++busy_polls % BUSY_POLLS_PER_ROUND == 0)
                spin_attend_others(lane, false);
        } else if (spin_rest(&idleness, lane) == REST_NEEDS_SLEEP) {
            sleep_once(wait, &idleness, lane);
        }
        lane_lock(lane);
    }
    lane_count_waiters(lane, -1);
    network_leave(lane);
    if (unlikely(wait->stall))
        overseer.wait_ends(wait);
    lane_review_needs(lane);
    lane->counters.spinning_time += idleness.spun;
    lane->counters.sleeping_time += idleness.slept;
    OBSERVE(idled, idleness.spun, idleness.slept);
    return 0;
}

int wait_until(struct wait *wait)
{
    struct lane *lane = lane_of(wait);
    lane_lock(lane);
    wait->over = false;
    int error = wait->is_over(wait) ? 0 : wait_locked(wait, lane, wait->is_over);
    lane_flush_network(lane);
    lane_unlock(lane);
    return error;
}

static bool only_request_is_complete(struct wait *wait)
{
    return request_is_complete(wait->requests[0]);
}

int wait_for_request(struct request *request)
{
    struct lane *lane = request_lane(request);
    if (request_is_complete(request))
        return 0;
    struct wait wait = {.is_over = only_request_is_complete,
                        .comm = request->comm,
                        .requests = &request,
                        .request_count = 1,
                        .external = request->class && request->class->external};
    return wait_locked(&wait, lane, only_request_is_complete);
}

int wait_and_release(struct request *request, struct status *status)
{
    struct lane *lane = request_lane(request);
    lane_lock(lane);
    int error = wait_for_request(request);
    network_leave(lane);
    if (likely(!error && !request->class && !request->error)) {
        if (status)
            request_fill_status(request, status);
        request_recycle(lane, request);
        lane_unlock(lane);
        return 0;
    }
    lane_unlock(lane);
    if (!error)
        error = request_result(request, status);
    request_release(request);
    return error;
}

static THREAD_LOCAL struct {
    struct idleness idleness;
    uint32_t calls;
    int64_t left_at, workless_since, napped_at;
} testing;

/* Looks now and then at how long the program spent between two tests. */
static void sample_gap(void)
{
    int64_t now = clock_now();
    if (now - testing.left_at > EMPTY_GAP)
        testing.workless_since = 0;
    else if (!testing.workless_since)
        testing.workless_since = now;
    testing.left_at = 0;
}

/* Naps grow slowly, so a loop that does have a little work between its tests loses little. */
static void nap_if_idle(struct lane *lane)
{
    int64_t now = clock_now();
    int64_t workless = testing.workless_since ? now - testing.workless_since : 0;
    if (workless < NAP_AFTER || now - testing.napped_at < POLLING_BETWEEN_NAPS)
        return;
    spin_sleep(&testing.idleness, lane, smaller(workless / 200, LONGEST_NAP), NULL, NULL);
    testing.napped_at = clock_now();
    OBSERVE(idled, 0, testing.napped_at - now);
    if (!testing.idleness.since)
        testing.workless_since = 0;
}

static void rest_after_test(struct lane *lane, bool moved)
{
    if (take_user_steps(lane) || moved) {
        idleness_end(&testing.idleness);
        testing.workless_since = 0;
        return;
    }
    if (spin_rest(&testing.idleness, lane) == REST_NEEDS_SLEEP) {
        spin_give_way();
        if (settings.wait != WAIT_SPIN)
            nap_if_idle(lane);
    }
    if (++testing.calls % TESTS_PER_GAP_SAMPLE == 0)
        testing.left_at = clock_now();
}

bool wait_test(struct wait *wait)
{
    if (unlikely(testing.left_at))
        sample_gap();
    struct lane *lane = lane_of(wait);
    lane_lock(lane);
    wait->moved = false;
    bool over = wait->is_over(wait);
    bool moved = over || lane_poll(lane);
    over = over || wait->is_over(wait);
    lane_flush_network(lane);
    lane_review_needs(lane);
    lane_unlock(lane);
    rest_after_test(lane, moved || over || wait->moved);
    return over;
}

void progress_poll(struct lane *lane)
{
    lane_lock(lane);
    lane_poll(lane);
    lane_unlock(lane);
    take_user_steps(lane);
    if (unlikely(++testing.calls % TESTS_PER_GAP_SAMPLE == 0))
        spin_attend_others(lane, false);
}

void progress_settle(void)
{
    while (spin_attend_others(NULL, true))
        continue;
}

void wait_wake_threads(void)
{
    bell_ring(segment.own);
}
