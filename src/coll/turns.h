/* What the algorithms on a board share. A round reads what the last turn brought, then writes and posts the
 * next turn. Data that does not fit takes several turns, each for one piece. */
#pragma once

#include "base/copy.h"
#include "coll/algorithms.h"
#include "coll/meeting.h"

/* Every rank learns of an error in the same turn. */
ALWAYS_INLINE bool has_failed(const struct stage *stage)
{
    return unlikely(stage->collective->error) && stage->round > 0;
}

ALWAYS_INLINE enum step post(struct stage *stage)
{
    board_post(stage->collective);
    return STEP_AGAIN;
}

/* The part of `total` bytes that lies in the `limit` bytes from `position`. */
ALWAYS_INLINE int64_t piece_of(int64_t total, int64_t position, int64_t limit)
{
    return larger(0, smaller(total - position, limit));
}

/* The size of equal pieces. With a short last one, a pair would next write a hole that it has not just read.
 */
ALWAYS_INLINE int64_t even_piece(int64_t total, int64_t most)
{
    if (likely(total <= most))
        return most;
    int64_t pieces = (total + most - 1) / most;
    return round_up((total + pieces - 1) / pieces, CACHE_LINE);
}

ALWAYS_INLINE void pack_piece(char *to, struct data from, int64_t position, int64_t limit)
{
    int64_t bytes = piece_of(data_bytes(from), position, limit);
    if (from.type->contiguous)
        copy_bytes(to, address_at(data_start(from), position), bytes);
    else
        datatype_gather(from.type, from.address, position, to, bytes);
}

ALWAYS_INLINE void unpack_piece(struct data to, const char *from, int64_t position, int64_t limit)
{
    int64_t bytes = piece_of(data_bytes(to), position, limit);
    if (to.type->contiguous)
        copy_bytes(address_at(data_start(to), position), from, bytes);
    else
        datatype_scatter(to.type, to.address, position, from, bytes);
}

ALWAYS_INLINE void pack_blocks(const struct board *board, struct shelf holes, struct data blocks,
                               int64_t position, int64_t limit)
{
    for (int peer = 0; peer < board->size; peer++)
        if (peer != board->rank)
            pack_piece(shelf_at(holes, peer), data_block(blocks, peer), position, limit);
}

static inline int64_t longest_block(struct data blocks, int count)
{
    int64_t longest = data_bytes(data_block(blocks, 0));
    for (int i = 1; blocks.spread && i < count; i++)
        longest = larger(longest, data_bytes(data_block(blocks, i)));
    return longest;
}
