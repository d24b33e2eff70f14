/* The pack cursor: moves any range of a type's packed bytes. At each level of the layout a range is a cut
 * first part, whole parts, which go to the fast loops, and a cut last part. */
#include "base/copy.h"
#include "datatype/blocks.h"
#include "datatype/datatype.h"

enum {
    BOUNCE_BYTES = 16384,

    /* A run of records over this much memory is seldom in the nearer caches. */
    LONG_SPAN = 1 << 20
};

static void move_range(const struct layout *layout, char *memory, int64_t position, char *packed,
                       int64_t bytes, enum direction direction);

static void move_within_part(struct shape part, char *memory, int64_t position, char *packed, int64_t bytes,
                             enum direction direction)
{
    if (part.layout)
        move_range(part.layout, address_at(memory, part.offset), position, packed, bytes, direction);
    else if (direction == PACK)
        copy_bytes(packed, address_at(memory, part.offset + position), bytes);
    else
        copy_bytes(address_at(memory, part.offset + position), packed, bytes);
}

/* Moves as many of a stride's next `count` parts as a fast loop takes, and returns how many. */
static int64_t move_repeats(const struct layout *layout, char *memory, char *packed, int64_t count,
                            bool is_long, enum direction direction)
{
    const struct layout *row = layout->part;
    int64_t moved = layout->plan ? plan_move(layout, memory, packed, count, is_long, direction) : 0;
    if (moved == count || (row && (row->kind == LAYOUT_LIST || row->part || row->plan)))
        return moved;
    memory = address_at(memory, moved * layout->stride);
    packed += moved * layout->part_bytes;
    if (row)
        blocks_move_grid(&(struct grid){memory, row->stride, layout->stride},
                         &(struct grid){packed, row->part_bytes, layout->part_bytes}, row->part_bytes,
                         row->count, count - moved, direction);
    else
        blocks_move_grid(&(struct grid){memory, layout->stride, 0},
                         &(struct grid){packed, layout->part_bytes, 0}, layout->part_bytes, count - moved, 1,
                         direction);
    return count;
}

static void move_whole_parts(const struct layout *layout, int64_t first, int64_t end, char *memory,
                             char *packed, enum direction direction)
{
    if (layout->kind == LAYOUT_STRIDE) {
        bool is_long = first * layout->stride >= LONG_SPAN;
        int64_t moved = move_repeats(layout, address_at(memory, first * layout->stride), packed, end - first,
                                     is_long, direction);
        first += moved;
        packed += moved * layout->part_bytes;
    } else if (!layout->parts) {
        blocks_move_listed(layout, first, end, memory, packed, direction);
        return;
    }
    for (int64_t i = first; i < end; i++) {
        struct shape part = layout_part(layout, i);
        if (part.layout)
            move_whole_parts(part.layout, 0, part.layout->count, address_at(memory, part.offset), packed,
                             direction);
        else
            move_within_part(part, memory, 0, packed, part.bytes, direction);
        packed += part.bytes;
    }
}

static void move_range(const struct layout *layout, char *memory, int64_t position, char *packed,
                       int64_t bytes, enum direction direction)
{
    int64_t end = position + bytes;
    int64_t first = layout_find(layout, position);
    int64_t skip = position - layout_position(layout, first);
    if (skip) {
        struct shape part = layout_part(layout, first++);
        int64_t taken = smaller(bytes, part.bytes - skip);
        move_within_part(part, memory, skip, packed, taken, direction);
        if (taken == bytes)
            return;
    }
    int64_t last = layout_find(layout, end - 1);
    int64_t whole = layout_position(layout, last + 1) == end ? last + 1 : last;
    if (first < whole)
        move_whole_parts(layout, first, whole, memory, packed + (layout_position(layout, first) - position),
                         direction);
    int64_t reached = layout_position(layout, whole);
    if (reached < end)
        move_within_part(layout_part(layout, whole), memory, 0, packed + (reached - position), end - reached,
                         direction);
}

static void move_elements(const struct datatype *type, const void *buffer, int64_t position,
                          const void *packed, int64_t bytes, enum direction direction)
{
    const struct layout *element = type->shape.layout;
    if (position == 0 && bytes == type->size && element)
        move_whole_parts(element, 0, element->count, address_at(buffer, type->shape.offset), (char *)packed,
                         direction);
    else if (bytes)
        move_within_part(datatype_array(type), (char *)buffer, position, (char *)packed, bytes, direction);
}

void datatype_gather(const struct datatype *type, const void *buffer, int64_t position, void *packed,
                     int64_t bytes)
{
    move_elements(type, buffer, position, packed, bytes, PACK);
}

void datatype_gather_over(const struct datatype *type, const void *buffer, int64_t position, void *packed,
                          int64_t bytes)
{
    _Alignas(CACHE_LINE) char bounce[BOUNCE_BYTES];

    for (int64_t done = 0; done < bytes; done += BOUNCE_BYTES) {
        int64_t piece = smaller(BOUNCE_BYTES, bytes - done);
        datatype_gather(type, buffer, position + done, bounce, piece);
        if (piece >= OVERWRITE_DISTANT_FROM)
            copy_kernels.overwriting(address_at(packed, done), bounce, piece);
        else
            memcpy(address_at(packed, done), bounce, piece);
    }
}

void datatype_scatter(const struct datatype *type, void *buffer, int64_t position, const void *packed,
                      int64_t bytes)
{
    move_elements(type, buffer, position, packed, bytes, UNPACK);
}

void datatype_copy(void *to, const struct datatype *to_type, const void *from,
                   const struct datatype *from_type, int64_t bytes)
{
    if (to_type->contiguous) {
        datatype_pack(from_type, from, 0, address_at(to, to_type->true_lower), bytes);
    } else if (from_type->contiguous) {
        datatype_scatter(to_type, to, 0, address_at(from, from_type->true_lower), bytes);
    } else {
        _Alignas(CACHE_LINE) char bounce[BOUNCE_BYTES];
        for (int64_t position = 0; position < bytes; position += BOUNCE_BYTES) {
            int64_t piece = smaller(BOUNCE_BYTES, bytes - position);
            datatype_gather(from_type, from, position, bounce, piece);
            datatype_scatter(to_type, to, position, bounce, piece);
        }
    }
}
