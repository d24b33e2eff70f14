/* The fast path of a barrier, or of an allreduce that fits a note, on a board that is ready and free. It
 * posts the note before it does anything else. A blocking call that meets the other ranks soon then needs no
 * state at all; any other goes on from the second round of its usual algorithm. */
#pragma once

#include "base/copy.h"
#include "coll/meeting.h"

/* `call->kernel` is set, and the lane is locked. */
ALWAYS_INLINE struct board *shortcut_board(const struct call *call)
{
    struct collective_state *state = call->comm->collectives;
    bool open = state && state->board.has_shortcut && list_is_empty(&state->board.queue);
    bool fits = call->goal.kind == COLLECTIVE_BARRIER || (call->goal.bytes <= NOTE_BYTES && call->kernel);
    return open && fits && call->mode != PERSISTENT ? &state->board : NULL;
}

ALWAYS_INLINE int shortcut_launch(struct call *call, struct request **request)
{
    struct comm *comm = call->comm;
    const struct goal *goal = &call->goal;
    lane_lock(comm->lane);
    struct board *board = shortcut_board(call);
    if (unlikely(!board))
        return collective_launch_locked(call, false, request);

    char *mine = goal->bytes ? board_open_desk(board, NOTE_BYTES) : NULL;
    if (mine)
        copy_bytes(mine, data_start(goal->in), smaller(goal->bytes, NOTE_BYTES));
    uint32_t check = check_of_call(call);
    board_post_heading(board, comm, board_heading(check, goal->bytes, comm->collective_sequence));
    if (request || comm->lane->unexpected.length || !board_meet_soon(board, comm->lane))
        return collective_launch_locked(call, true, request);

    comm->collectives->recent_checks[comm->collective_sequence++ % RECENT_CHECKS] = check;
    if (mine)
        board_fold(board, call, data_start(goal->out), board->incoming, mine, goal->bytes);
    lane_unlock(comm->lane);
    return TN_SUCCESS;
}
