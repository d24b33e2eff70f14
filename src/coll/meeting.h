/* How a collective uses a board: getting its place in the queue, posting its notes, and meeting the others.
 */
#pragma once

#include "coll/mismatch.h"
#include "core/process.h"

/* A note's heading is the collective's check, its size, and the low bits of its number and of the turn. */
enum {
    HEADING_TURN_MASK = 3,
    HEADING_TAG_SHIFT = 2,
    HEADING_TAG_MASK = 63,
    HEADING_SIZE_SHIFT = 8,
    HEADING_SIZE_LIMIT = (1 << 24) - 1,
    HEADING_CHECK_SHIFT = 32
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

void board_wake_if_last(struct collective *collective);

/* Publishes what this rank has written. The round ends when all ranks have. */
ALWAYS_INLINE void board_post(struct collective *collective)
{
    struct board *board = collective->board;
    uint64_t check = unlikely(collective->error) ? CHECK_FAILED : collective->check;
    uint32_t turn = ++board->turn;
    board->heading =
        check << HEADING_CHECK_SHIFT |
        (uint64_t)smaller(collective->call.goal.bytes, HEADING_SIZE_LIMIT) << HEADING_SIZE_SHIFT |
        (uint64_t)(collective->tag & HEADING_TAG_MASK) << HEADING_TAG_SHIFT | (turn & HEADING_TURN_MASK);
    board->seen = 0;
    collective->awaits = AWAITS_NOTES;
    /* Pairs with the acquire in `board_heading_of`. */
    atomic_store_explicit(&board->notes[board->rank][turn % 2].heading, board->heading, memory_order_release);
    if (board->size == 2)
        process_wake(group_process(collective->call.comm->group, 1 - board->rank));
    else
        board_wake_if_last(collective);
}

ALWAYS_INLINE uint64_t board_heading_of(const struct board *board, int rank)
{
    return atomic_load_explicit(&board->notes[rank][board->turn % 2].heading, memory_order_acquire);
}

/* Whether all ranks have posted this turn, for the same call. It spins for them `spins` times. */
ALWAYS_INLINE bool board_all_agree(struct board *board, int spins)
{
    for (int rank = board->seen; rank < board->size; rank++) {
        while (rank != board->rank && board_heading_of(board, rank) != board->heading) {
            if (spins-- <= 0) {
                board->seen = rank;
                return false;
            }
            cpu_relax();
        }
    }
    return true;
}

bool board_wait_is_over_slowly(struct collective *collective);

ALWAYS_INLINE bool board_wait_is_over(struct collective *collective, int spins)
{
    if (likely(collective->awaits == AWAITS_NOTES && !collective->error &&
               board_all_agree(collective->board, spins)))
        collective->awaits = AWAITS_NOTHING;
    return collective->awaits == AWAITS_NOTHING || board_wait_is_over_slowly(collective);
}
