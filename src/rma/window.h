/* Windows, and what an origin knows about each target.
 *
 * A target whose memory is mapped here is read and written in place (access.c). Any other is sent messages
 * (origin.c), which it serves when it polls or, if it is computing, on its helper thread (serve.c). Puts and
 * gets may also be copied by the kernel (one_copy.c). All accumulates from one origin to one target take one
 * path, so they keep their order.
 *
 * Whatever changes after creation is changed under the lane's lock. The atomic members are those that the
 * fast paths read without it. */
#pragma once

#include "base/error.h"
#include "core/wait.h"
#include "rma/heap.h"

/* What guards a rank's part of a window, in memory that the ranks of its host can map. */
struct control {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t epoch_lock; /* MPI_Win_lock's; see lock.c */
    _Alignas(2 * CACHE_LINE) _Atomic int updater;         /* see update.h */
    _Alignas(2 * CACHE_LINE) _Atomic int64_t arrivals;    /* at fences; only rank 0's is used */
};

/* What each rank tells the others when a window is made. */
struct card {
    void *base; /* in its owner's address space */
    int64_t size, unit;
    int32_t handle;
    int32_t error; /* so that all ranks fail together */
    struct place memory, control;
};

enum lock_state {
    LOCK_NOT_HELD,
    LOCK_ASKED,
    LOCK_SHARED,
    LOCK_EXCLUSIVE
};

/* Made on first use, and kept until the window is freed. */
struct target {
    char *base; /* if `mapped` */
    int64_t size, unit;
    bool mapped;
    _Atomic bool open; /* by MPI_Win_start or MPI_Win_lock */
    enum lock_state lock;
    int rank, process;
    struct control *control; /* NULL unless it is local */
    struct win *win;
    struct outbox *outbox; /* see origin.c; NULL until the first message */
    struct target *next, *next_unmapped;
    int burst; /* see one_copy.c */
    int64_t burst_seen_at;
    bool holds_mapping;
};

enum epoch {
    EPOCH_NONE,
    EPOCH_START,
    EPOCH_LOCK,
    EPOCH_FENCE, /* this and the next open every target */
    EPOCH_LOCK_ALL
};

struct win {
    struct scope scope;
    int rank, size;
    _Atomic(struct target *) *targets; /* by rank */
    _Atomic enum epoch epoch;          /* of access */
    _Atomic int calls_until_poll;      /* see `window_tick` */
    _Atomic bool was_read;             /* since the last such poll */
    struct lane *lane;
    struct comm *comm; /* private */
    struct card *cards;
    /* These lists grow at the head and never shrink, so they may be walked without the lock. */
    _Atomic(struct target *) first_target, first_unmapped;
    bool needs_serving;           /* some rank reaches this one's memory by messages */
    _Atomic bool lends_addresses; /* the program may load other ranks' memory itself, which we do not see */
    bool is_distant_pair;         /* two ranks that share no memory */
    bool counts_fences;           /* in shared memory; see active_target.c */
    int64_t arrivals;             /* what that count reaches at the last fence that this rank entered */

    /* As an origin. */
    int lock_count;        /* targets opened by MPI_Win_lock */
    bool locks_on_demand;  /* MPI_Win_lock_all locks a target that is not local when it is first used */
    struct group *started; /* by MPI_Win_start */

    /* As a target. */
    void *base;
    struct control *control;
    struct visitor **visitors; /* by rank; see serve.c */
    struct link lock_queue;
    bool posted;
    int missing_completions;
    struct region *regions; /* those attached to a dynamic window, by address */
    int region_count;

    int flavor;
    void *allocation;          /* from the heap, if the window owns it */
    struct place shared_place; /* of all the parts of a contiguous shared window */
    bool holds_mapping;
    struct attribute_value predefined[TN_WIN_MODEL - TN_WIN_BASE + 1];
    struct attributes *attributes;
    struct info *hints;
    char *name;
};

/* create.c */
COLD struct target *target_create(struct win *win, int rank);

/* For a rank that the window lacks: succeeds if it is MPI_PROC_NULL, or else fails with MPI_ERR_RANK. */
COLD int window_fail_rank(const struct win *win, int rank);

ALWAYS_INLINE bool window_has_rank(const struct win *win, int rank)
{
    return (unsigned)rank < (unsigned)win->size;
}

/* NULL if this rank has not been used yet. */
ALWAYS_INLINE struct target *window_known_target(const struct win *win, int rank)
{
    /* Pairs with the store in `target_create`. */
    return atomic_load_explicit(&win->targets[rank], memory_order_acquire);
}

ALWAYS_INLINE struct target *window_target(struct win *win, int rank)
{
    struct target *target = window_known_target(win, rank);
    return likely(target) ? target : target_create(win, rank);
}

ALWAYS_INLINE enum epoch window_epoch(const struct win *win)
{
    return atomic_load_explicit(&win->epoch, memory_order_relaxed);
}

ALWAYS_INLINE void window_set_epoch(struct win *win, enum epoch epoch)
{
    atomic_store_explicit(&win->epoch, epoch, memory_order_relaxed);
}

ALWAYS_INLINE bool window_is_passive(const struct win *win)
{
    enum epoch epoch = window_epoch(win);
    return epoch == EPOCH_LOCK_ALL || epoch == EPOCH_LOCK;
}

ALWAYS_INLINE bool target_is_open(const struct win *win, const struct target *target)
{
    return window_epoch(win) >= EPOCH_FENCE || atomic_load_explicit(&target->open, memory_order_relaxed);
}

ALWAYS_INLINE void target_set_open(struct target *target, bool open)
{
    atomic_store_explicit(&target->open, open, memory_order_relaxed);
}

/* passive_target.c */
OUT_OF_LINE void window_give_way(struct win *win);

/* Counts a call that may not have polled. A program can spin on such calls until another rank has done
 * something, so now and then they poll, and offer the core if the program has been reading. */
ALWAYS_INLINE void window_tick(struct win *win)
{
    int calls = atomic_load_explicit(&win->calls_until_poll, memory_order_relaxed) - 1;
    atomic_store_explicit(&win->calls_until_poll, calls, memory_order_relaxed);
    if (unlikely(calls <= 0))
        window_give_way(win);
}

ALWAYS_INLINE void window_note_read(struct win *win)
{
    atomic_store_explicit(&win->was_read, true, memory_order_relaxed);
}

/* A flushed store to mapped memory must come before all that follows. Where the processor keeps stores in
 * order, only a later load can tell whether it has left the store buffer. So the fence, which costs more than
 * the put and the flush together, is left to the thread's next get. */
extern THREAD_LOCAL bool has_unfenced_stores;

#if defined(__x86_64__)
#define STORES_KEEP_ORDER true
#else
#define STORES_KEEP_ORDER false
#endif

ALWAYS_INLINE void fence_stores(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    has_unfenced_stores = false;
}

/* active_target.c */

/* Fails with MPI_ERR_RMA_SYNC if an access epoch is open that only its own closing call can end. */
int window_check_no_epoch(const struct win *win);

/* The same for an exposure epoch. */
int window_check_not_posted(const struct win *win);

/* Fails with MPI_ERR_ASSERT if `assertion` has bits that are no assertion. */
int window_check_assert(int assertion);

/* properties.c */
void window_describe(struct win *win, const struct info *info);

/* dynamic.c: whether attached memory holds `bytes` packed bytes from `position` in the elements at
 * `address`. The lane must be locked. */
bool window_has_attached(const struct win *win, int64_t address, const struct datatype *type,
                         int64_t position, int64_t bytes);
