/* Atomic updates of window memory. There is one method for every type, operation, count and path: whoever
 * applies an update, the origin in mapped memory or the target for a message, holds the target's `updater`
 * lock. Uncontended, that costs one atomic instruction, and it lets long updates use the vector kernels. */
#pragma once

#include "datatype/op.h"
#include "rma/window.h"

/* Data from some position in its packed form. One with no type is absent. */
struct view {
    void *buffer;
    struct datatype *type;
    int64_t position;
};

static inline struct view view_of_bytes(const void *bytes)
{
    return (struct view){(void *)bytes, datatype_predefined(TN_BYTE), 0};
}

/* For contiguous types only. */
static inline void *view_address(const struct view *view)
{
    return address_at(view->buffer, view->type->true_lower + view->position);
}

/* memmove, which may keep long data out of the caches. */
void copy_block_of_window(void *to, const void *from, int64_t bytes);

/* The same, without the call for the sizes of single numbers. */
ALWAYS_INLINE void copy_number(void *to, const void *from, int64_t bytes)
{
    if (bytes == sizeof(int64_t))
        memcpy(to, from, sizeof(int64_t));
    else if (bytes == sizeof(int32_t))
        memcpy(to, from, sizeof(int32_t));
    else
        copy_block_of_window(to, from, bytes);
}

struct update {
    struct control *control; /* the target's */
    int op;                  /* a predefined handle */
    reduce_kernel *kernel;
    struct datatype *basic;
    struct view memory, operand, result; /* the result is what the memory held before */
};

/* Each element is updated atomically. Advances the views. */
void update_apply(struct update *update, int64_t bytes);

enum {
    LARGEST_SWAP = 16
};

void update_compare_and_swap(struct control *control, void *memory, const void *value, const void *expected,
                             void *result, int64_t bytes);
