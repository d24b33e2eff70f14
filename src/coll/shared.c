/* The algorithms that run on a board. A round reads what the last turn brought, then writes and posts the
 * next turn. Data that does not fit takes several turns, and the stage's cursor is where the turn's piece
 * starts. */
#include "base/copy.h"
#include "coll/algorithms.h"
#include "coll/meeting.h"

enum {
    /* While all operands together are no more than this, every rank reduces them all, in one turn. */
    REDUCE_ALL_BYTES = 32 << 10
};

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

ALWAYS_INLINE void pack_piece(char *to, struct data from, int64_t position, int64_t limit)
{
    int64_t bytes = piece_of(data_bytes(from), position, limit);
    if (bytes <= CACHE_LINE && from.type->contiguous)
        copy_bytes(to, address_at(data_start(from), position), bytes);
    else if (bytes)
        datatype_pack(from.type, from.address, position, to, bytes);
}

ALWAYS_INLINE void unpack_piece(struct data to, const char *from, int64_t position, int64_t limit)
{
    int64_t bytes = piece_of(data_bytes(to), position, limit);
    if (bytes <= CACHE_LINE && to.type->contiguous)
        copy_bytes(address_at(data_start(to), position), from, bytes);
    else if (bytes)
        datatype_unpack(to.type, to.address, position, from, bytes);
}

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

ALWAYS_INLINE void pack_blocks(const struct board *board, struct shelf holes, struct data blocks,
                               int64_t position, int64_t limit)
{
    for (int peer = 0; peer < board->size; peer++)
        if (peer != board->rank)
            pack_piece(shelf_at(holes, peer), data_block(blocks, peer), position, limit);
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

static int64_t longest_block(struct data blocks, int count)
{
    int64_t longest = data_bytes(data_block(blocks, 0));
    for (int i = 1; blocks.spread && i < count; i++)
        longest = larger(longest, data_bytes(data_block(blocks, i)));
    return longest;
}

enum step allgather_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    int64_t limit = board->desk_bytes, position = stage->round * limit;
    int64_t longest = longest_block(goal->out, board->size);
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
    int64_t limit = board->hole_bytes, position = stage->round * limit;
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

enum step reduce_scatter_shared(struct stage *stage)
{
    const struct call *call = stage->collective->call;
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    struct data own = data_block(goal->in, board->rank);
    int64_t limit = board->hole_bytes, position = stage->round * limit;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round > 0) {
        int64_t start = position - limit;
        const void *mine =
            call->in_place ? shelf_at(board->incoming, board->rank) : address_at(data_start(own), start);
        board_fold(board, call, address_at(data_start(goal->out), start), board->incoming, mine,
                   piece_of(data_bytes(own), start, limit));
        if (position >= longest_block(goal->in, board->size))
            return STEP_LAST;
    }
    struct shelf holes = board_open_holes(board);
    pack_blocks(board, holes, goal->in, position, limit);
    /* In place, the result overwrites operands as far as they have been packed. */
    if (call->in_place)
        pack_piece(shelf_at(holes, board->rank), own, position, limit);
    return post(stage);
}

/* How much of the turn's piece each rank reduces. */
static int64_t slice_bytes(const struct stage *stage)
{
    const struct board *board = stage->collective->board;
    int64_t left = stage->goal->bytes - stage->cursor;
    return smaller(board->hole_bytes, round_up((left + board->size - 1) / board->size, CACHE_LINE));
}

static void reduce_slice(struct stage *stage, bool keeps_result)
{
    struct board *board = stage->collective->board;
    int64_t slice = slice_bytes(stage), start = stage->cursor + board->rank * slice;
    int64_t bytes = piece_of(stage->goal->bytes, start, slice);
    struct shelf operands = board->incoming;
    char *desk = board_open_desk(board, slice);
    board_fold(board, stage->collective->call, desk, operands, address_at(data_start(stage->goal->in), start),
               bytes);
    if (keeps_result)
        unpack_piece(stage->goal->out, desk, start, bytes);
}

/* Each piece takes two turns: its slices go to the ranks that reduce them, then the results come back. */
static enum step reduce_in_slices(struct stage *stage, bool keeps_result)
{
    struct board *board = stage->collective->board;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round % 2 == 1) {
        reduce_slice(stage, keeps_result);
        return post(stage);
    }
    if (stage->round == 0) {
        stage->cursor = 0;
    } else {
        int64_t slice = slice_bytes(stage);
        for (int peer = 0; keeps_result && peer < board->size; peer++)
            if (peer != board->rank)
                unpack_piece(stage->goal->out, shelf_at(board->incoming, peer), stage->cursor + peer * slice,
                             slice);
        stage->cursor += board->size * slice;
        if (stage->cursor >= stage->goal->bytes)
            return STEP_LAST;
    }
    int64_t slice = slice_bytes(stage);
    struct shelf holes = board_open_holes(board);
    for (int peer = 0; peer < board->size; peer++)
        if (peer != board->rank)
            pack_piece(shelf_at(holes, peer), stage->goal->in, stage->cursor + peer * slice, slice);
    return post(stage);
}

enum step reduce_shared(struct stage *stage)
{
    return reduce_in_slices(stage, stage_is_root(stage));
}

enum step allreduce_shared(struct stage *stage)
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    if (goal->bytes * board->size > REDUCE_ALL_BYTES)
        return reduce_in_slices(stage, true);
    if (stage->round == 0) {
        copy_bytes(board_open_desk(board, goal->bytes), data_start(goal->in), goal->bytes);
        return post(stage);
    }
    /* With MPI_IN_PLACE the fold overwrites this rank's operand, which only a pair has used by then. */
    const void *mine = board->size == 2 ? data_start(goal->in) : shelf_at(board->incoming, board->rank);
    if (!has_failed(stage))
        board_fold(board, stage->collective->call, data_start(goal->out), board->incoming, mine, goal->bytes);
    return STEP_LAST;
}
