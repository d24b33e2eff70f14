/* How a collective uses a board: getting its place in the queue, posting its notes, and meeting the others.
 */
#pragma once

#include "coll/mismatch.h"
#include "core/process.h"
#include "core/spin.h"

/* A note's heading is the collective's check, its size, and the low bits of its number and of the turn. */
enum {
    HEADING_TURN_MASK = 3,
    HEADING_TAG_SHIFT = 2,
    HEADING_TAG_MASK = 63,
    HEADING_SIZE_SHIFT = 8,
    HEADING_SIZE_LIMIT = (1 << 24) - 1,
    HEADING_CHECK_SHIFT = 32
};

enum {
    YIELDS_BEFORE_POLLING = 3,
    POLLS_PER_NUDGE = 16
};

step_function *board_admit_slowly(struct collective *collective);

/* For a collective whose algorithm needs the board: returns its first step, which may be that of a stand-in.
 */
ALWAYS_INLINE step_function *board_admit(struct collective *collective)
{
    struct board *board = collective->board;
    if (unlikely(board->state != BOARD_READY || !list_is_empty(&board->queue)))
        return board_admit_slowly(collective);
    list_append(&board->queue, &collective->in_queue);
    return collective->algorithm;
}

void board_pass_on(struct board *board);

ALWAYS_INLINE void board_leave(struct collective *collective)
{
    list_remove(&collective->in_queue);
    if (unlikely(!list_is_empty(&collective->board->queue)))
        board_pass_on(collective->board);
}

ALWAYS_INLINE uint64_t board_heading(uint32_t check, int64_t bytes, uint32_t number)
{
    return (uint64_t)check << HEADING_CHECK_SHIFT |
           (uint64_t)smaller(bytes, HEADING_SIZE_LIMIT) << HEADING_SIZE_SHIFT |
           (number & HEADING_TAG_MASK) << HEADING_TAG_SHIFT;
}

void board_wake_if_last(struct board *board, const struct comm *comm);

/* Publishes what this rank has written for the next turn. */
ALWAYS_INLINE void board_post_heading(struct board *board, const struct comm *comm, uint64_t heading,
                                      enum shm_rest rest)
{
    uint32_t turn = ++board->turn;
    board->heading = heading | (turn & HEADING_TURN_MASK);
    board->seen = 0;
    board->polls = 0;
    board->has_looked = false;
    board->rest = rest;
    /* Pairs with the acquire in `board_heading_of`. */
    atomic_store_explicit(&board->notes[board->rank][turn % 2].heading, board->heading, memory_order_release);
    if (board->partner) {
        bell_ring(board->partner->peer);
    } else {
        board_wake_if_last(board, comm);
    }
}

/* The same from a step. The round ends when all ranks have posted. */
ALWAYS_INLINE void board_post(struct collective *collective)
{
    uint32_t check = unlikely(collective->error) ? CHECK_FAILED : collective->check;
    collective->awaits = AWAITS_NOTES;
    board_post_heading(collective->board, collective->call->comm,
                       board_heading(check, collective->call->goal.bytes, collective->tag), REST_FOR_NOTE);
}

ALWAYS_INLINE uint64_t board_heading_of(const struct board *board, int rank)
{
    return atomic_load_explicit(&board->notes[rank][board->turn % 2].heading, memory_order_acquire);
}

ALWAYS_INLINE bool board_has_posted(const struct board *board, int rank)
{
    return ((board_heading_of(board, rank) ^ board->heading) & HEADING_TURN_MASK) == 0;
}

/* The first look of a turn finds the line here, since this rank has just written it. */
ALWAYS_INLINE bool board_partner_agrees(struct board *board)
{
    if (board->has_looked)
        shm_await_turn(board->partner, board->notes);
    bool agrees = board_heading_of(board, 1 - board->rank) == board->heading;
    if (!board->has_looked) {
        distance_count_turns(&board->partner->distance, 1);
        if (!agrees || board->partner->distance.is_far)
            shm_give_turn(board->partner, agrees ? REST_FOR_MEETING : board->rest);
    }
    board->has_looked = true;
    board->seen = agrees ? 2 : 1 - board->rank;
    return agrees;
}

/* Whether all ranks have posted this turn, for the same call. */
ALWAYS_INLINE bool board_all_agree(struct board *board)
{
    if (board->partner)
        return board_partner_agrees(board);
    int rank = board->seen;
    while (rank < board->size && (rank == board->rank || board_heading_of(board, rank) == board->heading))
        rank++;
    board->seen = rank;
    return rank == board->size;
}

/* The same, but it waits a little, as the fast path of a receive does. The pause leaves a line that two ranks
 * share to the one that is writing it. */
ALWAYS_INLINE bool board_meet_soon(struct board *board, struct lane *lane)
{
    for (int tries = 0; !board_all_agree(board); tries++) {
        if (!lock_is_mine_alone(&lane->lock) || lane_has_turns_to_take(lane))
            return false;
        if (board->partner && board->partner->distance.is_far)
            shm_claim_ahead(board->partner);
        if (tries < spins_before_polling)
            cpu_relax();
        else if (tries >= YIELDS_BEFORE_POLLING || !spin_yield_quickly())
            return false;
    }
    return true;
}

void board_nudge_absent(const struct board *board, const struct comm *comm);
bool board_wait_is_over_slowly(struct collective *collective);

ALWAYS_INLINE bool board_wait_is_over(struct collective *collective, bool patient)
{
    struct board *board = collective->board;
    if (unlikely(collective->awaits != AWAITS_NOTES || collective->error))
        return board_wait_is_over_slowly(collective);
    if (patient ? board_meet_soon(board, collective->call->comm->lane) : board_all_agree(board)) {
        collective->awaits = AWAITS_NOTHING;
        return true;
    }
    if (++board->polls % POLLS_PER_NUDGE == 0)
        board_nudge_absent(board, collective->call->comm);
    return board_has_posted(board, board->seen) && board_wait_is_over_slowly(collective);
}

/* Reduces the operands of two or more `ranks`, in order around the ring from `first`. This rank's is `mine`,
 * and the others' are on the shelf. */
ALWAYS_INLINE void board_fold_from(const struct board *board, const struct call *call, int first, int ranks,
                                   void *out, struct shelf operands, const void *mine, int64_t bytes)
{
    int64_t count = call_element_count(call, bytes);
    const void *left = board->rank == first ? mine : shelf_at(operands, first);
    for (int step = 1; step < ranks; step++) {
        int rank = first && first + step >= ranks ? first + step - ranks : first + step;
        call->kernel(out, left, rank == board->rank ? mine : shelf_at(operands, rank), count);
        left = out;
    }
}

ALWAYS_INLINE void board_fold(const struct board *board, const struct call *call, void *out,
                              struct shelf operands, const void *mine, int64_t bytes)
{
    board_fold_from(board, call, 0, board->size, out, operands, mine, bytes);
}
