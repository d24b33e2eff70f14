/* Ranks that yield while they wait all look equally busy to the kernel, so its moves mix up an even layout
 * and part neighbours, and it never undoes them. A rank therefore goes home while all the host's ranks are
 * mostly awake. Once some sleep or leave MPI, the kernel knows better. */
#include "core/home.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "boot/cores.h"
#include "transport/shm/segment.h"

#include <sched.h>

enum {
    LOOK_EVERY = 4 * MILLISECOND,
    AWAKE_LATELY = 5 * LOOK_EVERY
};

static THREAD_LOCAL bool has_home;
static int64_t looked_at, slept_by_then;

void home_settle(void)
{
    has_home = job.home_processor >= 0;
}

static bool all_are_awake(int64_t now)
{
    for (int index = 0; index < segment.rank_count; index++)
        if (now - atomic_load_explicit(&segment.ranks[index].awake_at, memory_order_relaxed) > AWAKE_LATELY)
            return false;
    return true;
}

void home_keep(int64_t now, int64_t slept)
{
    if (!has_home || now - looked_at < LOOK_EVERY)
        return;
    if (2 * (slept - slept_by_then) < now - looked_at)
        atomic_store_explicit(&segment.own->awake_at, now, memory_order_relaxed);
    looked_at = now;
    slept_by_then = slept;
    if (sched_getcpu() != job.home_processor && all_are_awake(now))
        processors_move_to(job.home_processor);
}
