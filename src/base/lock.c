/* The unbiased side of a biased lock: revoking the bias, and deciding who gets it next. */
#include "base/lock.h"

#include "base/clock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_STREAK = 1 << 16,
    SPINS_BEFORE_YIELD = 100
};

static bool can_revoke;

static void register_for_membarrier(void)
{
    can_revoke = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void lock_init(struct biased_lock *lock, int index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_for_membarrier);
    *lock = (struct biased_lock){.index = index, .mutex = PTHREAD_MUTEX_INITIALIZER, .streak_for_bias = 1};
}

static uint32_t depth_of(struct thread *thread, const struct biased_lock *lock)
{
    /* Pairs with the release in `lock_release`. */
    return atomic_load_explicit(&thread->depth[lock->index], memory_order_acquire);
}

static void set_own_depth(const struct biased_lock *lock, uint32_t depth)
{
    atomic_store_explicit(&this_thread->depth[lock->index], depth, memory_order_release);
}

static void revoke_bias(struct biased_lock *lock, struct thread *owner)
{
    atomic_store(&lock->owner, NULL);
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    for (int spins = 0; depth_of(owner, lock) != 0; spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            cpu_relax();
        else
            sched_yield();
    }
    /* Revocations that come close together make the next bias harder to earn. */
    int64_t now = clock_now();
    bool frequent = now - lock->revoked_at < MILLISECOND;
    lock->streak_for_bias = frequent ? (int)smaller(INT64_C(4) * lock->streak_for_bias, LONGEST_STREAK) : 4;
    lock->revoked_at = now;
}

/* The mutex is held. It stays held unless this thread has earned the bias. */
static void enter(struct biased_lock *lock, struct thread *self)
{
    struct thread *owner = atomic_load_explicit(&lock->owner, memory_order_relaxed);
    if (owner && owner != self)
        revoke_bias(lock, owner);
    lock->streak = lock->last_user == self ? (int)smaller(lock->streak + 1, LONGEST_STREAK) : 1;
    atomic_store_explicit(&lock->last_user, self, memory_order_relaxed);
    if (!self->is_helper)
        atomic_store_explicit(&lock->last_application, self, memory_order_relaxed);
    if (can_revoke && !self->is_helper && lock->streak >= lock->streak_for_bias) {
        set_own_depth(lock, 1);
        atomic_store(&lock->owner, self);
        pthread_mutex_unlock(&lock->mutex);
    } else {
        set_own_depth(lock, LOCK_HOLDS_MUTEX + 1);
    }
}

static bool enter_again(struct biased_lock *lock, struct thread *self)
{
    uint32_t depth = depth_of(self, lock);
    if (depth)
        set_own_depth(lock, depth + 1);
    return depth;
}

void lock_acquire_unbiased(struct biased_lock *lock)
{
    struct thread *self = thread_register();
    if (enter_again(lock, self))
        return;
    pthread_mutex_lock(&lock->mutex);
    enter(lock, self);
}

bool lock_try(struct biased_lock *lock)
{
    if (lock_try_biased(lock))
        return true;
    struct thread *self = thread_register();
    if (enter_again(lock, self))
        return true;
    struct thread *owner = atomic_load_explicit(&lock->owner, memory_order_acquire);
    if ((owner && depth_of(owner, lock)) || pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    enter(lock, self);
    return true;
}

void lock_release_mutex(struct biased_lock *lock)
{
    set_own_depth(lock, 0);
    pthread_mutex_unlock(&lock->mutex);
}
