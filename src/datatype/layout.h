/* Where a datatype's bytes lie, with their types forgotten. A shape is one block, or a tree of strides and
 * lists whose nodes are immutable and shared between types. Every node measures from its own first byte,
 * so equal layouts are equal wherever they start. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct segment {
    int64_t offset, bytes;
};

struct shape {
    int64_t offset; /* of the first byte in packed order */
    int64_t bytes;
    struct layout *layout; /* NULL for one block */
};

/* How blocks lie in memory, taken in packed order. Later values are worse. */
enum order {
    ORDER_ASCENDING,
    ORDER_OVERLAPPING, /* a block starts within the one before it */
    ORDER_BACKWARD
};

struct layout {
    enum {
        LAYOUT_STRIDE,
        LAYOUT_LIST
    } kind;
    enum order order;
    struct segment last; /* block; not known for a stride without end */
    _Atomic int64_t references;
    int64_t count;      /* of parts; 0 for a stride without end */
    int64_t blocks;     /* in the whole tree */
    int64_t part_bytes; /* 0 for a list whose parts differ in size */
    union {
        struct {
            int64_t stride;
            struct layout *part;
            struct plan *plan; /* see datatype/plan.h; may be NULL */
        };
        struct {
            int64_t *offsets;
            int64_t *positions;    /* `count` + 1 of them; NULL if `part_bytes` tells */
            struct layout **parts; /* NULL if all are blocks */
            /* Short blocks of several sizes, cut into equal units that pack with no branch; or NULL. */
            int64_t *unit_offsets;
            int64_t unit_bytes;
        };
    };
};

/* Where part `index` starts in the packed bytes. */
static inline int64_t layout_position(const struct layout *layout, int64_t index)
{
    return layout->part_bytes ? index * layout->part_bytes : layout->positions[index];
}

/* The part that holds the packed byte at `position`. */
int64_t layout_find(const struct layout *layout, int64_t position);

/* Part `index`. The result borrows its layout. */
static inline struct shape layout_part(const struct layout *layout, int64_t index)
{
    if (layout->kind == LAYOUT_STRIDE)
        return (struct shape){index * layout->stride, layout->part_bytes, layout->part};
    return (struct shape){layout->offsets[index],
                          layout_position(layout, index + 1) - layout_position(layout, index),
                          layout->parts ? layout->parts[index] : NULL};
}

static inline int64_t layout_blocks(const struct layout *layout)
{
    return layout ? layout->blocks : 1;
}

static inline enum order layout_order(const struct layout *layout)
{
    return layout ? layout->order : ORDER_ASCENDING;
}

/* As `datatype_segments`, for a layout that starts at `offset`. */
int layout_segments(const struct layout *layout, int64_t offset, int64_t position, int64_t end,
                    struct segment segments[], int capacity);

/* How many packed bytes lie before `offset`, in a shape whose blocks ascend. */
int64_t shape_position_at(struct shape shape, int64_t offset);

void layout_release(struct layout *layout);

/* Another reference to `shape`, moved by `offset`. */
struct shape shape_share(struct shape shape, int64_t offset);

/* The functions below take over the references of the shapes that they are given. Callers have made sure
 * that no size or offset overflows. */

struct shape shape_repeat(struct shape part, int64_t count, int64_t stride);

/* `part`, which must not be empty, repeated without end. */
struct layout *shape_repeat_endlessly(struct shape part, int64_t stride);

/* Shapes in packed order. Starts zeroed. */
struct shape_list {
    struct shape *parts;
    int64_t count, capacity;
};

void shape_list_append(struct shape_list *list, struct shape part);

/* Frees the list, and returns it as strides as far as it is regular. */
struct shape shape_list_finish(struct shape_list *list);
