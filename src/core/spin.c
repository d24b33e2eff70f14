/* The policy of waiting. Waking a sleeping core takes about 20 microseconds, so a thread stays awake for a
 * hundred times that. It yields all the while, which costs little on a core of its own and tells it, by how
 * long the yield takes, when the core is shared. */
#include "core/spin.h"

#include "base/clock.h"
#include "base/observer.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/home.h"
#include "core/network.h"
#include "core/progress.h"

#include <sched.h>

enum {
    POLLS_PER_LOOK = 32, /* at the clock */
    QUICK_YIELDS = 32,
    /* After another lane had work, such as one-sided calls to serve, it is likely to get more. */
    POLLS_WITH_OTHERS = 256,
    SPIN_ALONE = 30 * MICROSECOND,
    SPIN_IN_COMPANY = 2 * MICROSECOND,
    STAY_AWAKE = 2 * MILLISECOND,
    FIRST_SLEEP = 250 * MICROSECOND,
    LONGEST_SLEEP = 100 * MILLISECOND,
    /* A yield that took this long ran another thread. */
    SHARED_CORE_YIELD = 1500,
    /* After a yield to something that keeps the core, we sleep instead for a while: a sleeper gets the core
     * back as soon as it is woken. */
    SLEEP_INSTEAD_FOR = 50 * MILLISECOND,
    /* Another thread's lane is unattended once that thread has not polled it for this long. */
    UNATTENDED_AFTER = 1 * MILLISECOND
};

int spins_before_polling;
static int64_t first_nudge, hogging_yield;
static bool yields_are_useless;

static THREAD_LOCAL struct {
    bool core_is_shared;
    int quick_yields_left; /* a measured yield that came back soon allows a few that are not measured */
    int polls_with_others_left;
    int64_t sleep_instead_until, sleep_instead_for, others_checked_at, slept;
    uint32_t polls_seen[LANE_COUNT];
} self;

void spin_configure(void)
{
    bool spinning_pays = !job.oversubscribed && settings.wait != WAIT_SLEEP;
    spins_before_polling = spinning_pays ? 100 : 0;
    /* Where ranks share cores, a peer that does not answer is most likely just waiting for its turn. */
    int64_t turns = job.oversubscribed ? job.local_count * 100 * MICROSECOND : 0;
    first_nudge = 6 * MICROSECOND + turns;
    hogging_yield = MILLISECOND + turns;
    home_settle();
}

void spin_never_yield(void)
{
    yields_are_useless = true;
    spins_before_polling = 0;
}

static bool attend(struct lane *lane)
{
    if (!lock_try(&lane->lock))
        return false;
    bool moved = lane_poll(lane) || lane_pull(lane);
    lane_review_needs(lane);
    lane_unlock(lane);
    if (atomic_load_explicit(&lane->has_user_steps, memory_order_relaxed))
        moved |= tasks_take_user_steps(lane);
    return moved;
}

bool spin_attend_others(struct lane *own, bool even_anothers)
{
    bool moved = false;
    for (int index = 0; index < LANE_COUNT; index++) {
        struct lane *lane = &lanes[index];
        if (lane == own)
            continue;
        struct thread *owner = atomic_load_explicit(&lane->lock.owner, memory_order_relaxed);
        if (owner && owner != this_thread && !even_anothers)
            continue;
        if (lane_may_have_work(lane))
            moved |= attend(lane);
    }
    if (moved)
        self.polls_with_others_left = POLLS_WITH_OTHERS;
    return moved;
}

/* Taking a lane from the thread that it is biased to is costly for both, so it waits for a sign of neglect.
 */
static bool attend_neglected(struct lane *own, int64_t now)
{
    if (now - self.others_checked_at < UNATTENDED_AFTER)
        return false;
    self.others_checked_at = now;
    bool moved = false;
    for (int index = 0; index < LANE_COUNT; index++) {
        struct lane *lane = &lanes[index];
        uint32_t polls = atomic_load_explicit(&lane->polls, memory_order_relaxed);
        if (lane != own && polls == self.polls_seen[index] && lane_may_have_work(lane))
            moved |= attend(lane);
        self.polls_seen[index] = atomic_load_explicit(&lane->polls, memory_order_relaxed);
    }
    return moved;
}

static bool press_peers(struct idleness *idleness, struct lane *lane, int64_t idle)
{
    bool time_to_nudge = idle >= idleness->nudge_after;
    if (time_to_nudge)
        idleness->nudge_after = 4 * idle;
    for (struct lane *each = lanes; time_to_nudge && each < lanes + LANE_COUNT; each++) {
        if (each == lane ? lock_try(&each->lock) : lock_try_biased(&each->lock)) {
            lane_nudge_peers(each);
            lane_unlock(each);
        }
    }
    if (!(lane_needs(lane) & NEEDS_TURNS) || !lock_try(&lane->lock))
        return false;
    bool pulled = false;
    while (!shm_has_packets(&lane->port) && lock_is_mine_alone(&lane->lock) && lane_pull(lane))
        pulled = true;
    pulled = pulled || lane_pull(lane);
    lane_unlock(lane);
    return pulled;
}

/* Returns the time afterwards. */
static int64_t yield(int64_t now)
{
    home_keep(now, self.slept);
    sched_yield();
    int64_t after = clock_now();
    self.core_is_shared = after - now > SHARED_CORE_YIELD;
    self.quick_yields_left = after - now > hogging_yield ? 0 : QUICK_YIELDS;
    if (after - now <= hogging_yield)
        return after;
    /* One slow yield may be an accident, such as a peer's page faults, so the span grows only if they recur.
     */
    bool recurs = now - self.sleep_instead_until < hogging_yield;
    self.sleep_instead_for = recurs ? smaller(4 * self.sleep_instead_for, SLEEP_INSTEAD_FOR) : MILLISECOND;
    self.sleep_instead_until = after + self.sleep_instead_for;
    return after;
}

bool spin_yield_quickly(void)
{
    if (!job.oversubscribed || !self.quick_yields_left)
        return false;
    self.quick_yields_left--;
    int64_t before = is_observed() ? clock_now() : 0;
    sched_yield();
    if (unlikely(before))
        OBSERVE(idled, clock_now() - before, 0);
    return true;
}

void spin_give_way(void)
{
    if (job.oversubscribed || self.core_is_shared)
        yield(clock_now());
}

enum rest spin_rest(struct idleness *idleness, struct lane *lane)
{
    if (++idleness->polls % POLLS_PER_LOOK != 0 && spins_before_polling) {
        bool with_others = self.polls_with_others_left;
        self.polls_with_others_left -= with_others;
        if (unlikely(with_others) && spin_attend_others(lane, false))
            idleness_end(idleness);
        else
            cpu_relax();
        return REST_TAKEN;
    }
    int64_t now = clock_now();
    if (idleness->since) {
        idleness->spun += now - idleness->looked_at;
    } else {
        idleness->since = now;
        idleness->nudge_after = first_nudge;
        idleness->sleep_span = FIRST_SLEEP;
    }
    idleness->looked_at = now;
    int64_t idle = now - idleness->since;
    if (spin_attend_others(lane, false) || attend_neglected(lane, now) ||
        (idle >= first_nudge && press_peers(idleness, lane, idle))) {
        idleness_end(idleness);
        return REST_TAKEN;
    }
    if (spins_before_polling && idle < (self.core_is_shared ? SPIN_IN_COMPANY : SPIN_ALONE))
        return REST_TAKEN;
    if (settings.wait == WAIT_SLEEP || yields_are_useless || idle > STAY_AWAKE ||
        now < self.sleep_instead_until)
        return REST_NEEDS_SLEEP;
    idleness->looked_at = yield(now);
    idleness->spun += idleness->looked_at - now;
    return REST_TAKEN;
}

void spin_sleep(struct idleness *idleness, struct lane *lane, int64_t longest, bool (*is_over)(void *),
                void *wait)
{
    if (settings.wait == WAIT_SPIN) {
        sched_yield();
        return;
    }
    struct bell_sleep sleep = {.sleeper = SLEEPER_APPLICATION};
    bool watches_network = network_watch(&sleep);
    bell_arm(&sleep);
    bool moved = spin_attend_others(lane, true);
    lane_lock(lane);
    moved |= lane_poll(lane);
    moved |= is_over && is_over(wait);
    lane_unlock(lane);
    int64_t span = smaller(idleness->sleep_span, longest);
    if (watches_network && !moved)
        span = smaller(span, network_prepare_sleep());
    if (moved) {
        idleness_end(idleness);
    } else {
        bell_sleep(&sleep, span);
        int64_t now = clock_now();
        idleness->slept += now - idleness->looked_at;
        self.slept += now - idleness->looked_at;
        idleness->looked_at = now;
        idleness->sleep_span = smaller(4 * idleness->sleep_span, LONGEST_SLEEP);
    }
    if (watches_network)
        network_unwatch();
}
