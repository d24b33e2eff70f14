/* The loops of datatype/blocks.h. Each is compiled once for every class of width, so that the choice of
 * instructions is made outside the loop. */
#include "datatype/blocks.h"

#include "base/copy.h"

enum {
    WIDEST_INLINE = 128,
    SPARSE_STRIDE = 256,
    PREFETCH_BLOCKS = 32
};

/* Copies `width` bytes, from `piece` up to twice that, as two pieces that may overlap. A `piece` of 0 takes
 * any width. */
ALWAYS_INLINE void copy_block(char *to, const char *from, int64_t width, int piece)
{
    if (!piece) {
        if (width < COPY_CRAWLS_FROM)
            memcpy(to, from, width);
        else
            copy_bytes(to, from, width);
        return;
    }
    memcpy(to, from, piece);
    if (!__builtin_constant_p(width) || width != piece)
        memcpy(to + width - piece, from + width - piece, piece);
}

/* Runs LOOP(width, piece) with the constants that suit `width`. */
#define FOR_WIDTH(LOOP, width)                                                                               \
    if ((width) == 8)                                                                                        \
        LOOP(8, 8);                                                                                          \
    else if ((width) == 4)                                                                                   \
        LOOP(4, 4);                                                                                          \
    else if ((width) == 16)                                                                                  \
        LOOP(16, 16);                                                                                        \
    else if ((width) > WIDEST_INLINE)                                                                        \
        LOOP(width, 0);                                                                                      \
    else if ((width) > 64)                                                                                   \
        LOOP(width, 64);                                                                                     \
    else if ((width) > 32)                                                                                   \
        LOOP(width, 32);                                                                                     \
    else if ((width) > 16)                                                                                   \
        LOOP(width, 16);                                                                                     \
    else if ((width) > 8)                                                                                    \
        LOOP(width, 8);                                                                                      \
    else if ((width) > 4)                                                                                    \
        LOOP(width, 4);                                                                                      \
    else if ((width) > 1)                                                                                    \
        LOOP(width, 2);                                                                                      \
    else                                                                                                     \
        LOOP(1, 1)

/* Copies blocks `first` up to `end` of a row, and with each one prefetches a block of `ahead`, if given. */
ALWAYS_INLINE void copy_row_as(struct grid to, struct grid from, int64_t first, int64_t end,
                               const struct grid *ahead, int64_t width, int piece)
{
#pragma GCC unroll 4
    for (int64_t i = first; i < end; i++) {
        if (ahead)
            __builtin_prefetch(address_at(ahead->first, i * ahead->stride));
        copy_block(address_at(to.first, i * to.stride), address_at(from.first, i * from.stride), width,
                   piece);
    }
}

ALWAYS_INLINE void copy_grid_as(struct grid to, struct grid from, struct grid memory, int64_t count,
                                int64_t rows, int64_t width, int piece)
{
    /* The processor's own prefetching does not follow long strides from page to page. */
    bool sparse = piece && count > PREFETCH_BLOCKS && memory.stride >= SPARSE_STRIDE;
    for (int64_t row = 0; row < rows; row++) {
        if (sparse) {
            int64_t turn = count - PREFETCH_BLOCKS;
            struct grid ahead = {address_at(memory.first, PREFETCH_BLOCKS * memory.stride), memory.stride, 0};
            copy_row_as(to, from, 0, turn, &ahead, width, piece);
            ahead.first = address_at(memory.first, memory.row_stride - turn * memory.stride);
            copy_row_as(to, from, turn, count, &ahead, width, piece);
        } else {
            copy_row_as(to, from, 0, count, NULL, width, piece);
        }
        to.first = address_at(to.first, to.row_stride);
        from.first = address_at(from.first, from.row_stride);
        memory.first = address_at(memory.first, memory.row_stride);
    }
}

void blocks_move_grid(const struct grid *memory, const struct grid *packed, int64_t width, int64_t count,
                      int64_t rows, enum direction direction)
{
    const struct grid *to = direction == PACK ? packed : memory, *from = direction == PACK ? memory : packed;
#define GRID(bytes, piece) copy_grid_as(*to, *from, *memory, count, rows, bytes, piece)
    FOR_WIDTH(GRID, width);
}

ALWAYS_INLINE void move_indexed_as(char *memory, const int64_t offsets[], char *packed, int64_t count,
                                   enum direction direction, int64_t width, int piece)
{
    if (direction == PACK) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            copy_block(packed + i * width, address_at(memory, offsets[i]), width, piece);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            copy_block(address_at(memory, offsets[i]), packed + i * width, width, piece);
    }
}

ALWAYS_INLINE void copy_any_block(char *to, const char *from, int64_t width)
{
    if (width > 32 || width < 4)
        copy_block(to, from, width, 0);
    else if (width > 16)
        copy_block(to, from, width, 16);
    else if (width >= 8)
        copy_block(to, from, width, 8);
    else
        copy_block(to, from, width, 4);
}

static void move_irregular(const struct layout *list, int64_t first, int64_t end, char *memory, char *packed,
                           enum direction direction)
{
    const int64_t *offsets = list->offsets, *positions = list->positions;
    packed = address_at(packed, -positions[first]);
    if (direction == PACK)
        for (int64_t i = first; i < end; i++)
            copy_any_block(address_at(packed, positions[i]), address_at(memory, offsets[i]),
                           positions[i + 1] - positions[i]);
    else
        for (int64_t i = first; i < end; i++)
            copy_any_block(address_at(memory, offsets[i]), address_at(packed, positions[i]),
                           positions[i + 1] - positions[i]);
}

void blocks_move_listed(const struct layout *list, int64_t first, int64_t end, char *memory, char *packed,
                        enum direction direction)
{
    const int64_t *offsets = list->offsets;
    int64_t width = list->part_bytes;
    if (list->unit_offsets) {
        offsets = list->unit_offsets;
        width = list->unit_bytes;
        first = list->positions[first] / width;
        end = list->positions[end] / width;
    }
#define INDEXED(bytes, piece)                                                                                \
    move_indexed_as(memory, offsets + first, packed, end - first, direction, bytes, piece)
    if (width) {
        FOR_WIDTH(INDEXED, width);
    } else {
        move_irregular(list, first, end, memory, packed, direction);
    }
}
