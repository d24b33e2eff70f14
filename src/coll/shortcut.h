/* The fast path of a barrier, or of an allreduce that fits a note, on a board that is ready and free. It
 * posts the note before it does anything else. A call that meets the other ranks soon then needs no
 * state at all; any other goes on from the second round of its usual algorithm. */
#pragma once

#include "base/copy.h"
#include "coll/meeting.h"
#include "core/pool.h"

/* The call's series if it can take this path, or else NULL. The lane must be locked. */
ALWAYS_INLINE struct series *shortcut_series(const struct call *call)
{
    struct collective_state *state = call->comm->collectives;
    bool fits = call->goal.kind == COLLECTIVE_BARRIER || (call->goal.bytes <= NOTE_BYTES && call->kernel);
    if (!state || !fits)
        return NULL;
    struct series *series = &state->series[call_series(call)];
    return series->board.has_shortcut && list_is_empty(&series->board.queue) ? series : NULL;
}

/* Leaves a fast path. The copy lets the original stay in registers. */
ALWAYS_INLINE int shortcut_decline(const struct call *call, bool posted, struct request **request)
{
    struct call copy = *call;
    return collective_launch_locked(&copy, posted, request);
}

ALWAYS_INLINE int shortcut_launch(struct call *call, struct request **request)
{
    struct comm *comm = call->comm;
    const struct goal *goal = &call->goal;
    lane_lock(comm->lane);
    struct series *series = shortcut_series(call);
    if (unlikely(!series))
        return shortcut_decline(call, false, request);

    struct board *board = &series->board;
    char *mine = goal->bytes ? board_open_desk(board, NOTE_BYTES) : NULL;
    if (mine)
        copy_bytes(mine, data_start(goal->in), smaller(goal->bytes, NOTE_BYTES));
    uint32_t check = check_of_call(call);
    board_post_heading(board, comm, board_heading(check, goal->bytes, series->next_number),
                       call->mode == BLOCKING ? REST_NOT_AT_ALL : REST_FOR_NOTE);
    bool met = !comm->lane->unexpected.length &&
               (request ? board_all_agree(board) : board_meet_soon(board, comm->lane));
    if (!met)
        return shortcut_decline(call, true, request);

    series_take_number(series, check);
    if (mine)
        board_fold(board, call, data_start(goal->out), board->incoming, mine, goal->bytes);
    if (request)
        *request = request_take_complete(comm, &nonblocking_class);
    lane_unlock(comm->lane);
    return TN_SUCCESS;
}
