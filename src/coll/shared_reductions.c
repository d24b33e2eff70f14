/* The algorithms that reduce on a board. All fold their operands from the left in rank order, starting at the
 * root if there is one, as their stand-ins do. */
#include "coll/turns.h"

enum {
    /* While all operands together are no more than this, every rank reduces what it needs, in one turn. */
    REDUCE_ALL_BYTES = 32 << 10
};

enum step reduce_scatter_shared(struct stage *stage)
{
    const struct call *call = stage->collective->call;
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    struct data own = data_block(goal->in, board->rank);
    int64_t longest = longest_block(goal->in, board->size);
    int64_t limit = even_piece(longest, board->hole_bytes), position = stage->round * limit;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round > 0) {
        int64_t start = position - limit;
        const void *mine =
            call->in_place ? shelf_at(board->incoming, board->rank) : address_at(data_start(own), start);
        board_fold(board, call, address_at(data_start(goal->out), start), board->incoming, mine,
                   piece_of(data_bytes(own), start, limit));
        if (position >= longest)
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

/* How many ranks' operands make this rank's result. */
ALWAYS_INLINE int operands_of_result(const struct stage *stage)
{
    const struct team *team = stage->team;
    switch (stage->goal->kind) {
    case COLLECTIVE_REDUCE:
        return team->rank == stage->goal->root ? team->size : 0;
    case COLLECTIVE_SCAN:
        return team->rank + 1;
    case COLLECTIVE_EXSCAN:
        return team->rank;
    default:
        return team->size;
    }
}

static void reduce_slice(struct stage *stage)
{
    struct board *board = stage->collective->board;
    int64_t slice = slice_bytes(stage), start = stage->cursor + board->rank * slice;
    int64_t bytes = piece_of(stage->goal->bytes, start, slice);
    struct shelf operands = board->incoming;
    char *desk = board_open_desk(board, slice);
    board_fold_from(board, stage->collective->call, stage->goal->root, board->size, desk, operands,
                    address_at(data_start(stage->goal->in), start), bytes);
    if (operands_of_result(stage))
        unpack_piece(stage->goal->out, desk, start, bytes);
}

/* Turns each rank's operand into its result, in the hole through which it goes back. */
static void scan_slice(struct stage *stage)
{
    const struct call *call = stage->collective->call;
    struct board *board = stage->collective->board;
    int64_t slice = slice_bytes(stage), start = stage->cursor + board->rank * slice;
    int64_t bytes = piece_of(stage->goal->bytes, start, slice);
    struct shelf holes = board_open_holes(board);
    pack_piece(shelf_at(holes, board->rank), stage->goal->in, start, bytes);
    for (int rank = 1; rank < board->size; rank++)
        call->kernel(shelf_at(holes, rank), shelf_at(holes, rank - 1), shelf_at(holes, rank),
                     call_element_count(call, bytes));
    for (int rank = board->size - 1; stage->goal->kind == COLLECTIVE_EXSCAN && rank > 0; rank--)
        copy_bytes(shelf_at(holes, rank), shelf_at(holes, rank - 1), bytes);
    if (operands_of_result(stage))
        unpack_piece(stage->goal->out, shelf_at(holes, board->rank), start, bytes);
}

/* Each piece takes two turns: its slices go to the ranks that combine them, then the results come back. The
 * stage's cursor is where the piece starts. */
static enum step combine_in_slices(struct stage *stage, void (*combine_slice)(struct stage *))
{
    struct board *board = stage->collective->board;
    if (has_failed(stage))
        return STEP_LAST;
    if (stage->round % 2 == 1) {
        combine_slice(stage);
        return post(stage);
    }
    if (stage->round == 0) {
        stage->cursor = 0;
    } else {
        int64_t slice = slice_bytes(stage);
        for (int peer = 0; operands_of_result(stage) && peer < board->size; peer++)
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

ALWAYS_INLINE enum step combine(struct stage *stage, void (*combine_slice)(struct stage *))
{
    struct board *board = stage->collective->board;
    const struct goal *goal = stage->goal;
    if (goal->bytes * board->size > REDUCE_ALL_BYTES)
        return combine_in_slices(stage, combine_slice);
    if (stage->round == 0) {
        copy_bytes(board_open_desk(board, goal->bytes), data_start(goal->in), goal->bytes);
        return post(stage);
    }
    /* With MPI_IN_PLACE the fold overwrites this rank's operand, which only a pair has used by then. */
    const void *mine = board->size == 2 ? data_start(goal->in) : shelf_at(board->incoming, board->rank);
    int operands = has_failed(stage) ? 0 : operands_of_result(stage);
    if (likely(operands > 1))
        board_fold_from(board, stage->collective->call, goal->root, operands, data_start(goal->out),
                        board->incoming, mine, goal->bytes);
    else if (operands == 1 && board->rank == 0)
        stage_copy(stage, goal->out, goal->in);
    else if (operands == 1)
        unpack_piece(goal->out, shelf_at(board->incoming, 0), 0, goal->bytes);
    return STEP_LAST;
}

enum step reduce_shared(struct stage *stage)
{
    return combine(stage, reduce_slice);
}

enum step scan_shared(struct stage *stage)
{
    return combine(stage, scan_slice);
}
