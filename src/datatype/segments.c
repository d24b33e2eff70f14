/* Finds a position in a layout, and lists the blocks of memory from there on. */
#include "datatype/datatype.h"

static int64_t last_at_most(const int64_t ascending[], int64_t count, int64_t limit)
{
    int64_t low = 0, high = count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (ascending[middle] <= limit)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int64_t layout_find(const struct layout *layout, int64_t position)
{
    if (position == 0)
        return 0;
    return layout->part_bytes ? position / layout->part_bytes
                              : last_at_most(layout->positions, layout->count, position);
}

struct listing {
    struct segment *segments;
    int count, capacity;
};

/* These two return false once the listing is full. */
static inline bool list_block(struct listing *listing, int64_t offset, int64_t bytes)
{
    if (listing->count) {
        struct segment *last = &listing->segments[listing->count - 1];
        if (last->offset + last->bytes == offset) {
            last->bytes += bytes;
            return true;
        }
    }
    if (listing->count == listing->capacity)
        return false;
    listing->segments[listing->count++] = (struct segment){offset, bytes};
    return true;
}

static bool list_layout(struct listing *listing, const struct layout *layout, int64_t offset,
                        int64_t position, int64_t bytes)
{
    int64_t index = layout_find(layout, position);
    for (int64_t skip = position - layout_position(layout, index); bytes; index++, skip = 0) {
        struct shape part = layout_part(layout, index);
        int64_t taken = smaller(bytes, part.bytes - skip);
        if (part.layout ? !list_layout(listing, part.layout, offset + part.offset, skip, taken)
                        : !list_block(listing, offset + part.offset + skip, taken))
            return false;
        bytes -= taken;
    }
    return true;
}

int layout_segments(const struct layout *layout, int64_t offset, int64_t position, int64_t end,
                    struct segment segments[], int capacity)
{
    struct listing listing = {segments, 0, capacity};
    if (position >= end)
        return 0;
    if (layout)
        list_layout(&listing, layout, offset, position, end - position);
    else
        list_block(&listing, offset + position, end - position);
    return listing.count;
}

int datatype_segments(const struct datatype *type, int64_t position, int64_t end, struct segment segments[],
                      int capacity)
{
    return layout_segments(type->elements, type->shape.offset, position, end, segments, capacity);
}

/* The last part that starts at or before `offset`, which is positive. */
static int64_t part_at_offset(const struct layout *layout, int64_t offset)
{
    if (layout->kind == LAYOUT_LIST)
        return last_at_most(layout->offsets, layout->count, offset);
    int64_t index = layout->stride > 0 ? offset / layout->stride : 0;
    return layout->count ? smaller(index, layout->count - 1) : index;
}

int64_t shape_position_at(struct shape shape, int64_t offset)
{
    int64_t position = 0;
    struct shape part = shape;
    for (offset -= part.offset; offset > 0 && part.layout; offset -= part.offset) {
        int64_t index = part_at_offset(part.layout, offset);
        position += layout_position(part.layout, index);
        part = layout_part(part.layout, index);
    }
    return position + smaller(larger(offset, 0), part.bytes);
}
