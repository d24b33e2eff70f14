/* A recursive lock that is biased to the thread that uses it: its owner takes it with plain loads and
 * stores. Another thread revokes the bias with membarrier. Where that is missing, or revocations are
 * frequent, it is an ordinary mutex. tests/model holds a model of it. */
#pragma once

#include "base/thread.h"

#include <pthread.h>

enum {
    LOCK_HOLDS_MUTEX = 1 << 30 /* in a thread's depth */
};

struct biased_lock {
    _Atomic(struct thread *) owner; /* changes only under `mutex` */
    int index;                      /* of this lock's depth in each thread */
    pthread_mutex_t mutex;
    _Atomic(struct thread *) last_user, last_application; /* of those who took the mutex */
    int streak, streak_for_bias;
    int64_t revoked_at;
};

void lock_init(struct biased_lock *lock, int index);
void lock_acquire_unbiased(struct biased_lock *lock);
void lock_release_mutex(struct biased_lock *lock);

/* Takes the lock unless another thread is inside it. */
bool lock_try(struct biased_lock *lock);

/* Takes the lock only if it is biased to this thread. */
ALWAYS_INLINE bool lock_try_biased(struct biased_lock *lock)
{
    struct thread *self = this_thread;
    if (unlikely(atomic_load_explicit(&lock->owner, memory_order_relaxed) != self))
        return false;
    _Atomic uint32_t *depth = &self->depth[lock->index];
    uint32_t before = atomic_load_explicit(depth, memory_order_relaxed);
    atomic_store_explicit(depth, before + 1, memory_order_relaxed);
    /* Pairs with the revoker's membarrier: either it sees our depth or we see that the bias is gone. */
    atomic_signal_fence(memory_order_seq_cst);
    if (likely(atomic_load_explicit(&lock->owner, memory_order_acquire) == self))
        return true;
    atomic_store_explicit(depth, before, memory_order_release);
    return false;
}

ALWAYS_INLINE void lock_acquire(struct biased_lock *lock)
{
    if (unlikely(!lock_try_biased(lock)))
        lock_acquire_unbiased(lock);
}

ALWAYS_INLINE void lock_release(struct biased_lock *lock)
{
    _Atomic uint32_t *depth = &this_thread->depth[lock->index];
    uint32_t after = atomic_load_explicit(depth, memory_order_relaxed) - 1;
    /* Pairs with the acquire by which a revoker sees the depth reach zero. */
    atomic_store_explicit(depth, after, memory_order_release);
    if (unlikely(after == LOCK_HOLDS_MUTEX))
        lock_release_mutex(lock);
}

/* While true, no other thread is waiting for the lock, so its holder may spin inside it. */
ALWAYS_INLINE bool lock_is_mine_alone(struct biased_lock *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == this_thread;
}
