/* Finds a position in a layout, and lists the blocks of memory from there on. */
#include "datatype/datatype.h"

int64_t layout_find(const struct layout *layout, int64_t position)
{
    if (position == 0)
        return 0;
    if (layout->part_bytes)
        return position / layout->part_bytes;
    int64_t low = 0, high = layout->count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (layout->positions[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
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
