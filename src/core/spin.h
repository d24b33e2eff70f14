/* What a thread does between polls that find nothing: spin, then yield, then sleep. */
#pragma once

#include "core/lane.h"

/* The values of `settings.wait`. */
enum wait_setting {
    WAIT_AUTO,
    WAIT_SPIN,
    WAIT_SLEEP
};

/* How long a fast path may watch one ring before it gives up; 0 where spinning cannot pay. */
extern int spins_before_polling;

void spin_configure(void);

/* For hosts that are containers on too few cores. A yield does not reach another scheduling group, so waits
 * sleep at once. */
void spin_never_yield(void);

/* One stretch of polls that found nothing. Start it zeroed. */
struct idleness {
    uint32_t polls;
    int64_t since, nudge_after, sleep_span;
    int64_t spun, slept; /* for the counters; they outlast the stretch */
    int64_t looked_at;
};

static inline void idleness_end(struct idleness *idleness)
{
    idleness->polls = 0;
    idleness->since = 0;
}

enum rest {
    REST_TAKEN,
    REST_NEEDS_SLEEP
};

/* Spins or yields once, and now and then attends to other lanes and to peers that hold this one up. No lock
 * may be held. */
enum rest spin_rest(struct idleness *idleness, struct lane *lane);

/* For a fast path that waits on a shared core: a yield with no look at the clock or at anything else, because
 * each page that a rank touches after a switch costs a TLB miss. False if the caller must wait in the full
 * way. */
bool spin_yield_quickly(void);

/* Yields if the core is shared: for those who were told to sleep but must not. */
void spin_give_way(void);

/* Sleeps until something may have happened, for `longest` nanoseconds at most. It first makes sure that
 * nothing has: `is_over`, which may be NULL, is called with `lane` locked. */
void spin_sleep(struct idleness *idleness, struct lane *lane, int64_t longest, bool (*is_over)(void *),
                void *wait);

/* Polls the other lanes, if they have work and no other thread attends them. True if anything moved. */
bool spin_attend_others(struct lane *own, bool even_anothers);
