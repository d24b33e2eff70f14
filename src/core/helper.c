/* The helper shares a core with the application, so every wake-up costs the application time. It is woken
 * by a peer that has been kept waiting, by the network while the application is away, and by a slow timer
 * that catches whatever those miss. */
#include "core/helper.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/signals.h"
#include "core/network.h"
#include "core/progress.h"
#include "core/spin.h"
#include "core/wait.h"

#include <errno.h>
#include <sched.h>

#include <string.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    LINGER = 30 * MICROSECOND, /* after the last packet, in case another follows */
    SHORTEST_TICK = 1 * MILLISECOND,
    LONGEST_TICK = 100 * MILLISECOND,
    LONGEST_NETWORK_TICK = 16 * MILLISECOND,
    LONGEST_CHECK = 800 * MICROSECOND,
    TIME_SLICE = 100 * MICROSECOND
};

static pthread_t thread;
static _Atomic bool running;
static _Atomic uint32_t polls_seen[LANE_COUNT];

/* While the application keeps asking for checks and keeps polling, the timer repeats, more and more slowly,
 * and asking costs no system call. */
static struct {
    int timer;
    _Atomic bool armed, asked;
    _Atomic int64_t period;
} check = {.timer = -1};
static pthread_once_t timer_once = PTHREAD_ONCE_INIT;

static void open_timer(void)
{
    check.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (check.timer < 0)
        die("cannot make the helper thread's timer: %s; see `ulimit -n`", strerror(errno));
}

static void set_timer(int64_t nanoseconds)
{
    check.period = nanoseconds;
    timerfd_settime(check.timer, 0, &(struct itimerspec){.it_value = clock_span(larger(nanoseconds, 1))},
                    NULL);
}

void helper_check_within(int64_t nanoseconds)
{
    if (!running || this_thread->is_helper)
        return;
    if (!check.asked)
        check.asked = true;
    if (check.armed || atomic_exchange(&check.armed, true))
        return;
    pthread_once(&timer_once, open_timer);
    polls_seen[0] = lanes[0].polls;
    set_timer(nanoseconds);
}

static void renew_check(bool attended)
{
    uint64_t expirations;
    if (read(check.timer, &expirations, sizeof expirations) < 0)
        return;
    check.armed = false;
    if (atomic_exchange(&check.asked, false) && attended && !atomic_exchange(&check.armed, true))
        set_timer(smaller(2 * check.period, LONGEST_CHECK));
}

/* Meaningful once the helper has had the lane, because that takes its bias away. */
static bool application_came_back(const struct lane *lane)
{
    return lane->lock.last_user != this_thread;
}

/* Polls until nothing has moved for a little while or the application is back. True if anything moved. */
static bool serve(struct lane *lane)
{
    bool served = false;
    int64_t linger = spins_before_polling ? LINGER : 0;
    for (int64_t until = 0; !rank_is_waiting(segment.own) && lock_try(&lane->lock);) {
        bool moved = lane_poll(lane);
        int64_t now = clock_now();
        until = moved ? now + linger : until;
        served |= moved;
        bool idle = !moved && now >= until;
        if (idle && lane_has_turns_to_take(lane))
            lane_nudge_peers(lane);
        lane_review_needs(lane);
        lane_unlock(lane);
        if (idle || application_came_back(lane))
            break;
    }
    return served;
}

struct round {
    bool served, has_turns, network_attended;
    bool had_lane[LANE_COUNT];
};

static struct round serve_lanes(struct round last, bool rung)
{
    struct round round = {0};
    bool waiting = rank_is_waiting(segment.own);
    for (int index = 0; index < LANE_COUNT; index++) {
        struct lane *lane = &lanes[index];
        /* A ring that we were only listening for is the application's, if that is back. */
        bool is_back = last.had_lane[index] && application_came_back(lane);
        bool attended = waiting || is_back || lane->polls != polls_seen[index];
        if (!waiting && !is_back && (rung || !attended) && lane_may_have_work(lane)) {
            round.served |= serve(lane);
            round.had_lane[index] = !application_came_back(lane);
            round.has_turns |= round.had_lane[index] && lane_needs(lane) & NEEDS_TURNS;
        }
        polls_seen[index] = lane->polls;
        round.network_attended |= index == 0 && attended;
    }
    return round;
}

/* From Linux 6.12 a short slice lets a waking thread preempt at once. Older kernels ignore it. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = TIME_SLICE;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

/* Returns whether somebody rang. */
static bool sleep_after(struct round round, int64_t tick)
{
    struct bell_sleep sleep = {.sleeper = SLEEPER_HELPER};
    if (network_is_open()) {
        pthread_once(&timer_once, open_timer);
        sleep.descriptors[sleep.descriptor_count++] = check.timer;
    }
    /* While the application polls, every packet would wake us for nothing. */
    if (network_is_open() && !round.network_attended && lock_try(&lanes->lock)) {
        network_list_descriptors(&sleep);
        tick = smaller(tick, network_prepare_sleep());
        lane_unlock(lanes);
    }
    bell_arm(&sleep);
    if (round.served || round.has_turns)
        bell_listen_with_helper();
    if (running)
        bell_sleep(&sleep, tick);
    return (segment.own->helper_bell | BELL_FLAGS) != (sleep.armed_value | BELL_FLAGS);
}

/* `tern inspect` leaves this thread out by the function's name. */
static void *helper_run(void *unused UNUSED)
{
    thread_register()->is_helper = true;
    pthread_setname_np(pthread_self(), "tern-helper");
    ask_for_short_slices();
    struct round round = {.network_attended = true};
    int64_t tick = network_is_open() ? SHORTEST_TICK : LONGEST_TICK;
    for (bool nudged = sleep_after(round, tick); running; nudged = sleep_after(round, tick)) {
        bool was_deaf = round.network_attended;
        round = serve_lanes(round, nudged);
        overseer.helper_wakes();
        if (network_is_open())
            renew_check(round.network_attended);
        bool deaf = network_is_open() && round.network_attended;
        if (round.served || nudged || (deaf && !was_deaf))
            tick = SHORTEST_TICK;
        else
            tick = smaller(4 * tick, deaf ? LONGEST_NETWORK_TICK : LONGEST_TICK);
    }
    return NULL;
}

void helper_start(void)
{
    if (!settings.helper)
        return;
    sigset_t before = signals_block_all();
    running = true;
    int error = pthread_create(&thread, NULL, helper_run, NULL);
    signals_restore(&before);
    if (error)
        die("cannot start the helper thread: %s; raise `ulimit -u`, or set TERN_HELPER=off", strerror(error));
}

void helper_stop(void)
{
    if (!atomic_exchange(&running, false))
        return;
    bell_wake(segment.own, SLEEPER_HELPER);
    pthread_join(thread, NULL);
}
