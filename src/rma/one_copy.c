/* Puts and gets that the kernel copies, for a local target that is computing or asleep. Waking it would cost
 * some thirty such copies, and take its core from its work. But once woken it answers faster than the kernel
 * copies, so a burst that has cost as much as the wake-up goes over to messages until it ends. */
#include "base/clock.h"
#include "core/process.h"
#include "rma/origin.h"

enum {
    BURST_LIMIT = 32,
    BURST_GAP = 30 * MICROSECOND, /* after which the target's helper is asleep again */
    WORTH_WAKING = 256 << 10,     /* a target that has no work of its own */
    MESSAGES_PER_LOOK = 16        /* at the clock, while a burst goes by message */
};

/* The lane must be locked. */
static bool copying_pays(struct target *target)
{
    int operations = 1;
    if (target->burst >= BURST_LIMIT) {
        if (++target->burst < BURST_LIMIT + MESSAGES_PER_LOOK)
            return false;
        target->burst = BURST_LIMIT;
        operations = MESSAGES_PER_LOOK;
    } else if (process_is_polling(target->process)) {
        return false;
    }
    int64_t now = clock_now();
    if (now - target->burst_seen_at > (int64_t)operations * BURST_GAP)
        target->burst = 0;
    target->burst_seen_at = now;
    return target->burst < BURST_LIMIT && ++target->burst;
}

bool one_copy_try(const struct access *access, const struct view *here, bool is_get)
{
    struct target *target = access->target;
    struct win *win = target->win;
    /* An active target is about to call MPI, and only a dynamic window's owner can check a range. */
    if (!target->control || !window_is_passive(win) || win->flavor == TN_WIN_FLAVOR_DYNAMIC ||
        !access->type->contiguous || !here->type->contiguous)
        return false;
    if (access->bytes >= WORTH_WAKING && process_is_waiting(target->process))
        return false;
    lane_lock(win->lane);
    bool pays = copying_pays(target);
    lane_unlock(win->lane);
    if (likely(!pays) || !process_is_reachable(target->process))
        return false;

    struct iovec local = {view_address(here), access->bytes};
    struct iovec remote = {
        address_at(win->cards[target->rank].base, access->offset + access->type->true_lower), access->bytes};
    fence_stores();
    bool moved = (is_get ? process_read : process_write)(target->process, &local, 1, &remote, 1);
    fence_stores();
    window_note_read(win);
    return moved;
}
