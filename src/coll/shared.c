/* The algorithms that move data on a board. */
#include "coll/turns.h"

enum step barrier_shared(struct stage *stage)
{
    return stage->round == 0 ? post(stage) : STEP_LAST;
}

enum step broadcast_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    int64_t limit = board->desk_bytes, position = stage->round * limit;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round > 0 && board->rank != goal->root)
        unpack_piece(goal->out, shelf_at(board->incoming, goal->root), position - limit, limit);
    if (stage->round > 0 && position >= goal->bytes)
        return STEP_LAST;
    char *desk = board_open_desk(board, goal->bytes);
    if (board->rank == goal->root)
        pack_piece(desk, goal->in, position, limit);
    return post(stage);
}

/* Reads the piece at `position` of every other rank's block. */
ALWAYS_INLINE void unpack_blocks(const struct board *board, struct data blocks, int64_t position,
                                 int64_t limit)
{
    for (int peer = 0; peer < board->size; peer++)
        if (peer != board->rank)
            unpack_piece(data_block(blocks, peer), shelf_at(board->incoming, peer), position, limit);
}

/* A rank copies its own block while its note travels, unless that is the error that the note must tell of. */
ALWAYS_INLINE enum step post_and_copy(struct stage *stage, struct data to, struct data from)
{
    bool sizes_differ = data_bytes(to) != data_bytes(from);
    if (unlikely(sizes_differ))
        stage_copy(stage, to, from);
    board_post(stage->collective);
    if (stage->round == 0)
        stage_copy(stage, to, from);
    return STEP_AGAIN;
}

enum step allgather_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    int64_t longest = longest_block(goal->out, board->size);
    int64_t limit = even_piece(longest, board->desk_bytes), position = stage->round * limit;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round > 0)
        unpack_blocks(board, goal->out, position - limit, limit);
    if (stage->round > 0 && position >= longest)
        return STEP_LAST;
    pack_piece(board_open_desk(board, longest), goal->in, position, smaller(limit, longest));
    return post_and_copy(stage, data_block(goal->out, board->rank), goal->in);
}

enum step alltoall_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    int64_t limit = even_piece(goal->bytes, board->hole_bytes), position = stage->round * limit;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round > 0)
        unpack_blocks(board, goal->out, position - limit, limit);
    if (stage->round > 0 && position >= goal->bytes)
        return STEP_LAST;
    struct shelf holes =
        board->size == 2 ? (struct shelf){board_open_desk(board, goal->bytes), 0} : board_open_holes(board);
    pack_blocks(board, holes, goal->in, position, smaller(limit, goal->bytes));
    return post_and_copy(stage, data_block(goal->out, board->rank), data_block(goal->in, board->rank));
}

/* A hole of the v and w forms starts with the block's size, which shares a line with a block that is small.
 */
static inline char *after_size(char *hole, int64_t bytes)
{
    return hole + (bytes <= CACHE_LINE - (int64_t)sizeof bytes ? sizeof bytes : CACHE_LINE);
}

/* Returns whether any block to or from this rank was too large for its hole. */
static bool take_sized_blocks(struct stage *stage)
{
    struct collective *collective = stage->collective;
    const struct board *board = collective->board;
    bool any_large = false;
    for (int peer = 0; peer < board->size; peer++) {
        if (peer == board->rank)
            continue;
        struct data block = data_block(stage->goal->out, peer);
        char *hole = shelf_at(board->incoming, peer);
        int64_t bytes = *(int64_t *)hole;
        if (unlikely(bytes != data_bytes(block)))
            mismatch_report(collective, (struct evidence){peer, collective->check, bytes}, data_bytes(block));
        else if (bytes <= board->hole_bytes)
            unpack_piece(block, after_size(hole, bytes), 0, bytes);
        any_large |= larger(bytes, data_bytes(data_block(stage->goal->in, peer))) > board->hole_bytes;
    }
    return any_large;
}

/* One turn carries the blocks that fit a hole. The others go as messages, which hold up only their two ranks.
 */
enum step alltoallv_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    if (stage->round == 1) {
        if (has_failed(stage))
            return STEP_LAST;
        if (take_sized_blocks(stage))
            stage_begin(stage, stage->team, alltoall_direct,
                        (struct goal){goal->kind, 0, board->hole_bytes, goal->in, goal->out});
        else
            stage_copy(stage, data_block(goal->out, board->rank), data_block(goal->in, board->rank));
        return STEP_LAST;
    }
    struct shelf holes = board_open_holes(board);
    for (int peer = 0; peer < board->size; peer++) {
        struct data block = data_block(goal->in, peer);
        int64_t bytes = *(int64_t *)shelf_at(holes, peer) = data_bytes(block);
        if (peer != board->rank && bytes <= board->hole_bytes)
            pack_piece(after_size(shelf_at(holes, peer), bytes), block, 0, bytes);
    }
    return post(stage);
}
