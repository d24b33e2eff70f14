/* Builds shapes in their reduced form: blocks that touch are one block, a stride that continues a stride is
 * one stride, and a list that repeats itself is a stride. */
#include "datatype/layout.h"

#include "base/memory.h"
#include "datatype/plan.h"

enum {
    /* A list spells out parts of so few blocks, because a flat list packs fastest. */
    SPELLED_OUT_BLOCKS = 8,
    /* Moving a block of unknown size costs as much as moving this many units. */
    UNITS_PER_BLOCK = 3,
    WIDEST_UNIT = 32
};

void layout_release(struct layout *layout)
{
    /* Pairs with itself: the thread that frees comes after every other holder's reads. */
    if (!layout || atomic_fetch_sub_explicit(&layout->references, 1, memory_order_acq_rel) != 1)
        return;
    if (layout->kind == LAYOUT_STRIDE) {
        layout_release(layout->part);
        free(layout->plan);
    } else {
        for (int64_t i = 0; layout->parts && i < layout->count; i++)
            layout_release(layout->parts[i]);
        free(layout->offsets);
        free(layout->positions);
        free(layout->parts);
        free(layout->unit_offsets);
    }
    free(layout);
}

struct shape shape_share(struct shape shape, int64_t offset)
{
    if (shape.layout)
        atomic_fetch_add_explicit(&shape.layout->references, 1, memory_order_relaxed);
    shape.offset += offset;
    return shape;
}

static struct segment last_block(struct shape shape)
{
    struct segment last = shape.layout ? shape.layout->last : (struct segment){0, shape.bytes};
    last.offset += shape.offset;
    return last;
}

/* Notes the order within `part`, and how a block at `next` follows it. */
static void note_order(struct layout *layout, struct shape part, int64_t next)
{
    struct segment last = last_block(part);
    enum order between = next < last.offset                ? ORDER_BACKWARD
                         : next < last.offset + last.bytes ? ORDER_OVERLAPPING
                                                           : ORDER_ASCENDING;
    layout->order = (enum order)larger(layout->order, larger(between, layout_order(part.layout)));
}

static bool continues_stride(const struct layout *inner, int64_t stride)
{
    int64_t period;
    return inner && inner->kind == LAYOUT_STRIDE &&
           !__builtin_mul_overflow(inner->count, inner->stride, &period) && period == stride;
}

static struct layout *new_stride(struct shape part, int64_t count, int64_t stride)
{
    if (continues_stride(part.layout, stride)) {
        struct layout *inner = part.layout;
        count *= inner->count;
        stride = inner->stride;
        part = shape_share(layout_part(inner, 0), 0);
        layout_release(inner);
    }
    struct layout *layout = NEW(struct layout);
    layout->kind = LAYOUT_STRIDE;
    atomic_init(&layout->references, 1);
    layout->count = count;
    layout->blocks = count * layout_blocks(part.layout);
    layout->part_bytes = part.bytes;
    layout->stride = stride;
    layout->part = part.layout;
    part.offset = 0;
    note_order(layout, part, stride);
    layout->last = last_block(part);
    layout->last.offset += larger(count - 1, 0) * stride;
    layout->plan = plan_make(layout);
    return layout;
}

struct shape shape_repeat(struct shape part, int64_t count, int64_t stride)
{
    if (count == 0 || part.bytes == 0) {
        layout_release(part.layout);
        return (struct shape){0};
    }
    if (count > 1 && (part.layout || stride != part.bytes))
        part.layout = new_stride(part, count, stride);
    part.bytes *= count;
    return part;
}

struct layout *shape_repeat_endlessly(struct shape part, int64_t stride)
{
    return new_stride(part, 0, stride);
}

static void append_whole(struct shape_list *list, struct shape part)
{
    if (list->count && !part.layout) {
        struct shape *last = &list->parts[list->count - 1];
        if (!last->layout && last->offset + last->bytes == part.offset) {
            last->bytes += part.bytes;
            return;
        }
    }
    if (list->count == list->capacity) {
        list->capacity = larger(8, 2 * list->capacity);
        list->parts = reallocate(list->parts, list->capacity * (int64_t)sizeof *list->parts);
    }
    list->parts[list->count++] = part;
}

void shape_list_append(struct shape_list *list, struct shape part)
{
    if (part.layout && part.layout->blocks <= SPELLED_OUT_BLOCKS) {
        struct segment blocks[SPELLED_OUT_BLOCKS];
        int count = layout_segments(part.layout, part.offset, 0, part.bytes, blocks, SPELLED_OUT_BLOCKS);
        for (int i = 0; i < count; i++)
            append_whole(list, (struct shape){blocks[i].offset, blocks[i].bytes, NULL});
        layout_release(part.layout);
    } else if (part.bytes) {
        append_whole(list, part);
    }
}

/* For layouts of equal size. Lists count as equal only if they are shared, which keeps this quick. */
static bool same_layout(const struct layout *a, const struct layout *b)
{
    return a == b || (a && b && a->kind == LAYOUT_STRIDE && b->kind == LAYOUT_STRIDE &&
                      a->count == b->count && a->stride == b->stride && same_layout(a->part, b->part));
}

static bool has_period(const struct shape parts[], int64_t count, int64_t period)
{
    int64_t stride = parts[period].offset - parts[0].offset;
    for (int64_t i = period; i < count; i++) {
        const struct shape *earlier = &parts[i - period];
        if (parts[i].offset - earlier->offset != stride || parts[i].bytes != earlier->bytes ||
            !same_layout(parts[i].layout, earlier->layout))
            return false;
    }
    return true;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Such blocks come of picking elements of an array, of which some happen to be neighbours. */
static void cut_into_units(struct layout *list)
{
    int64_t unit = list->positions[1], bytes = list->positions[list->count];
    for (int64_t i = 2; i <= list->count; i++)
        unit = common_divisor(list->positions[i] - list->positions[i - 1], unit);
    if (unit > WIDEST_UNIT || bytes / unit > UNITS_PER_BLOCK * list->count)
        return;
    list->unit_bytes = unit;
    int64_t *next = list->unit_offsets = NEW_ARRAY(int64_t, bytes / unit);
    for (int64_t i = 0; i < list->count; i++)
        for (int64_t at = 0; at < list->positions[i + 1] - list->positions[i]; at += unit)
            *next++ = list->offsets[i] + at;
}

static struct shape irregular_list(const struct shape parts[], int64_t count)
{
    bool flat = true, uniform = true;
    for (int64_t i = 0; i < count; i++) {
        flat &= !parts[i].layout;
        uniform &= parts[i].bytes == parts[0].bytes;
    }
    struct layout *layout = NEW(struct layout);
    layout->kind = LAYOUT_LIST;
    atomic_init(&layout->references, 1);
    layout->count = count;
    layout->part_bytes = uniform ? parts[0].bytes : 0;
    layout->offsets = NEW_ARRAY(int64_t, count);
    layout->positions = uniform ? NULL : NEW_ARRAY(int64_t, count + 1);
    layout->parts = flat ? NULL : NEW_ARRAY(struct layout *, count);
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        bytes += parts[i].bytes;
        layout->blocks += layout_blocks(parts[i].layout);
        layout->offsets[i] = parts[i].offset - parts[0].offset;
        if (!uniform)
            layout->positions[i + 1] = bytes;
        if (!flat)
            layout->parts[i] = parts[i].layout;
        note_order(layout, parts[i], i + 1 < count ? parts[i + 1].offset : INT64_MAX);
    }
    if (flat && !uniform)
        cut_into_units(layout);
    layout->last = last_block(parts[count - 1]);
    layout->last.offset -= parts[0].offset;
    return (struct shape){parts[0].offset, bytes, layout};
}

static struct shape reduced_list(const struct shape parts[], int64_t count)
{
    if (count <= 1)
        return count ? parts[0] : (struct shape){0};
    for (int64_t period = 1; period <= count / 2; period++) {
        if (count % period || !has_period(parts, count, period))
            continue;
        for (int64_t i = period; i < count; i++)
            layout_release(parts[i].layout);
        return shape_repeat(reduced_list(parts, period), count / period,
                            parts[period].offset - parts[0].offset);
    }
    return irregular_list(parts, count);
}

struct shape shape_list_finish(struct shape_list *list)
{
    struct shape shape = reduced_list(list->parts, list->count);
    free(list->parts);
    return shape;
}
