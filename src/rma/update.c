/* Applies accumulates to memory of any layout, a step at a time so that the lock is never held for long. */
#include "rma/update.h"

#include "base/long_copy.h"
#include "boot/boot.h"

#include <sched.h>

enum {
    STEP_BYTES = 4096, /* through scratch memory */
    FETCHING_STEP_BYTES = 16 << 10,
    DIRECT_STEP_BYTES = 128 << 10,
    SCRATCH_BYTES = 2 * STEP_BYTES, /* pairs such as MPI_SHORT_INT are larger in memory than packed */
    SPINS_BEFORE_YIELD = 200
};

void copy_block_of_window(void *to, const void *from, int64_t bytes)
{
    uintptr_t apart = to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
    if (unlikely(apart < (uintptr_t)bytes))
        memmove(to, from, bytes);
    else
        copy_at_once(to, from, bytes);
}

/* The lock holds its owner's rank in the job, plus one. An owner waits for nothing. */
ALWAYS_INLINE bool try_lock(struct control *control)
{
    int nobody = 0;
    /* Pairs with the release in `unlock`. */
    return atomic_compare_exchange_strong_explicit(&control->updater, &nobody, job.rank + 1,
                                                   memory_order_acquire, memory_order_relaxed);
}

COLD static void wait_for_lock(struct control *control)
{
    for (int64_t spins = 0;
         atomic_load_explicit(&control->updater, memory_order_relaxed) || !try_lock(control); spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            cpu_relax();
        else
            sched_yield();
    }
}

ALWAYS_INLINE void lock(struct control *control)
{
    if (unlikely(!try_lock(control)))
        wait_for_lock(control);
}

ALWAYS_INLINE void unlock(struct control *control)
{
    atomic_store_explicit(&control->updater, 0, memory_order_release);
    has_unfenced_stores = true;
}

OUT_OF_LINE static void copy_scattered(const struct view *to, const struct view *from, int64_t bytes)
{
    char packed[STEP_BYTES];
    datatype_pack(from->type, from->buffer, from->position, packed, bytes);
    datatype_unpack(to->type, to->buffer, to->position, packed, bytes);
}

ALWAYS_INLINE void copy_view(const struct view *to, const struct view *from, int64_t bytes)
{
    if (likely(to->type->contiguous && from->type->contiguous))
        copy_number(view_address(to), view_address(from), bytes);
    else
        copy_scattered(to, from, bytes);
}

/* Whether a kernel can work on the data where it is. */
ALWAYS_INLINE bool is_array_of(const struct view *view, const struct datatype *basic)
{
    uintptr_t alignment = smaller(basic->size & -basic->size, _Alignof(max_align_t));
    return view->type->contiguous && basic->contiguous && !((uintptr_t)view_address(view) & (alignment - 1));
}

OUT_OF_LINE static void combine_in_scratch(const struct update *update, int64_t bytes)
{
    _Alignas(CACHE_LINE) char scratch[2][SCRATCH_BYTES];
    struct view values = {scratch[0], update->basic, 0};
    struct view operands = {scratch[1], update->basic, 0};
    copy_view(&values, &update->memory, bytes);
    copy_view(&operands, &update->operand, bytes);
    update->kernel(values.buffer, values.buffer, operands.buffer, bytes / update->basic->size);
    copy_view(&update->memory, &values, bytes);
}

ALWAYS_INLINE void combine(const struct update *update, int64_t bytes)
{
    const struct datatype *basic = update->basic;
    if (update->op == TN_REPLACE) {
        copy_view(&update->memory, &update->operand, bytes);
    } else if (likely(is_array_of(&update->memory, basic) && is_array_of(&update->operand, basic))) {
        void *values = view_address(&update->memory);
        update->kernel(values, values, view_address(&update->operand),
                       bytes == basic->size ? 1 : bytes / basic->size);
    } else {
        combine_in_scratch(update, bytes);
    }
}

/* For an update of more than STEP_BYTES. What is fetched should still be in the cache when it is combined. */
static int64_t longest_step(const struct update *update)
{
    const struct datatype *basic = update->basic;
    bool fetches = update->result.type;
    bool is_direct = is_array_of(&update->memory, basic) && (!fetches || update->result.type->contiguous) &&
                     (update->op == TN_NO_OP || is_array_of(&update->operand, basic));
    int64_t most = !is_direct ? STEP_BYTES : fetches ? FETCHING_STEP_BYTES : DIRECT_STEP_BYTES;
    return most - most % basic->size;
}

void update_apply(struct update *update, int64_t bytes)
{
    int64_t most = bytes <= STEP_BYTES ? bytes : longest_step(update);
    while (bytes > 0) {
        int64_t step = smaller(bytes, most);
        lock(update->control);
        if (update->result.type)
            copy_view(&update->result, &update->memory, step);
        if (update->op != TN_NO_OP)
            combine(update, step);
        unlock(update->control);
        update->memory.position += step;
        update->operand.position += step;
        update->result.position += step;
        bytes -= step;
    }
}

void update_compare_and_swap(struct control *control, void *memory, const void *value, const void *expected,
                             void *result, int64_t bytes)
{
    /* Programs often let the result overwrite the expected value. */
    char before[LARGEST_SWAP];
    lock(control);
    copy_number(before, memory, bytes);
    if (memcmp(before, expected, bytes) == 0)
        copy_number(memory, value, bytes);
    unlock(control);
    copy_number(result, before, bytes);
}
