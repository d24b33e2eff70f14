/* A window's lock is a word in shared memory and a queue at its target. Local origins take and release the
 * word themselves, without the target. Other origins, and local ones that have tried for long enough, join
 * the queue by message, and the target takes the word for them in turn. While anybody is queued, newcomers
 * stay out and releases go through the target, so nobody starves.
 *
 * A process that already holds a lock of the window may pass the queue. Otherwise two readers, each behind a
 * writer that waits for the other, would wait for ever although their locks do not conflict. */
#include "rma/lock.h"

#include "base/clock.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "rma/origin.h"

/* The word: how many share the lock, whether any are queued, and the exclusive owner's rank plus one. */
#define WORD_QUEUED (UINT64_C(1) << 31)
#define WORD_OWNER (UINT64_C(1) << 32)

struct lock_request {
    struct link link;
    int process;
    struct header header;
};

static bool try_word(struct control *control, int rank, uint8_t flags)
{
    bool exclusive = flags & FLAG_EXCLUSIVE;
    uint64_t obstacles = exclusive ? UINT64_MAX : ~(WORD_QUEUED - 1);
    if (flags & FLAG_MAY_PASS)
        obstacles &= ~WORD_QUEUED;
    uint64_t share = exclusive ? (rank + 1) * WORD_OWNER : 1;
    /* Each change of the word is sequentially consistent, so a holder sees what earlier ones wrote. */
    for (uint64_t word = control->epoch_lock; !(word & obstacles);)
        if (atomic_compare_exchange_weak(&control->epoch_lock, &word, word + share))
            return true;
    return false;
}

static bool release_word(struct control *control, uint64_t obstacles)
{
    for (uint64_t word = control->epoch_lock; !(word & obstacles);)
        if (atomic_compare_exchange_weak(&control->epoch_lock, &word,
                                         word >= WORD_OWNER ? word % WORD_OWNER : word - 1))
            return true;
    return false;
}

static void grant_in_turn(struct win *win)
{
    while (!list_is_empty(&win->lock_queue)) {
        struct lock_request *request = (struct lock_request *)win->lock_queue.next;
        const struct header *asked = &request->header;
        if (!try_word(win->control, asked->rank, asked->flags | FLAG_MAY_PASS))
            return;
        list_remove(&request->link);
        struct header grant = {.kind = MESSAGE_GRANT, .flags = asked->flags};
        protocol_send(win, request->process, asked->window, &grant, NULL, 0);
        free(request);
    }
    win->control->epoch_lock &= ~WORD_QUEUED;
}

void lock_serve_request(struct win *win, int process, const struct header *header)
{
    struct lock_request *request = NEW(struct lock_request);
    request->process = process;
    request->header = *header;
    list_append(header->flags & FLAG_MAY_PASS ? win->lock_queue.next : &win->lock_queue, &request->link);
    win->control->epoch_lock |= WORD_QUEUED;
    grant_in_turn(win);
}

void lock_serve_release(struct win *win)
{
    release_word(win->control, 0);
    grant_in_turn(win);
}

static enum lock_state state_for(uint8_t flags)
{
    return flags & FLAG_EXCLUSIVE ? LOCK_EXCLUSIVE : LOCK_SHARED;
}

void lock_receive_grant(struct target *target, const struct header *header)
{
    target->lock = state_for(header->flags);
    active_expect(target->win->lane, target->process, -1);
}

struct lock_wait {
    struct wait wait;
    struct target *target;
    uint8_t flags;
};

static bool is_held(struct wait *wait)
{
    struct target *target = ((struct lock_wait *)wait)->target;
    uint8_t flags = ((struct lock_wait *)wait)->flags;
    if (target->lock == LOCK_NOT_HELD && target->control &&
        try_word(target->control, target->win->rank, flags))
        target->lock = state_for(flags);
    return target->lock >= LOCK_SHARED;
}

/* A turn in the queue takes the target's attention, which is dear if it computes or has no core. */
static bool try_for_a_while(struct wait *wait)
{
    int64_t end = clock_now() + (job.oversubscribed ? 2 * MILLISECOND : 100 * MICROSECOND);
    while (clock_now() < end)
        if (wait_test(wait))
            return true;
    return false;
}

int target_lock(struct target *target, uint8_t flags)
{
    struct lane *lane = target->win->lane;
    struct lock_wait wait = {{.is_over = is_held, .comm = target->win->comm}, target, flags};
    lane_lock(lane);
    bool held = is_held(&wait.wait);
    lane_unlock(lane);
    if (likely(held) || (target->control && try_for_a_while(&wait.wait)))
        return 0;

    lane_lock(lane);
    if (target->lock == LOCK_NOT_HELD) {
        target->lock = LOCK_ASKED;
        active_expect(lane, target->process, 1);
        origin_ask_for_lock(target, flags);
    }
    lane_unlock(lane);
    return wait_until(&wait.wait);
}

int target_unlock(struct target *target)
{
    struct lane *lane = target->win->lane;
    lane_lock(lane);
    bool by_message =
        target->lock != LOCK_NOT_HELD && !(target->control && release_word(target->control, WORD_QUEUED));
    target->lock = LOCK_NOT_HELD;
    if (by_message)
        origin_give_up_lock(target);
    lane_unlock(lane);
    /* A local target that is computing looks at its messages only when somebody waits for it. */
    return by_message && target->control ? origin_complete(target, COMPLETE_REMOTELY) : 0;
}
