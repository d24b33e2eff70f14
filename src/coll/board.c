/* Making boards, queueing for them, and what happens when ranks disagree on one. */
#include "base/clock.h"
#include "coll/meeting.h"
#include "coll/stage.h"
#include "core/channel.h"
#include "core/progress.h"
#include "core/wait.h"

enum {
    /* Each board is a mapping, and may grow to about a megabyte for each rank. */
    BOARDS_PER_PROCESS = 64,
    /* What a call adds to the credit, on top of its size: about what messages would lose in it. */
    CREDIT_PER_CALL = 1 << 10,
    CREDIT_PER_CROWDED_CALL = 16 << 10,
    PERSISTENT_WEIGHT = 8, /* its maker has said that it will be repeated */
    SMALLEST_HOLE_BYTES = 4 << 10,
    DESK_BYTES = 128 << 10, /* no less than a hole of three ranks */
    SPINS_BEFORE_NUDGE = 512,
    HOLES_BYTES_PER_RANK = 256 << 10
};

/* The start of the block. */
struct board_header {
    _Alignas(2 * CACHE_LINE) _Atomic int departures;
};

static _Atomic int board_count;

/* Sets the sizes, and with an address the places too. Returns the size of the block. */
static int64_t lay_out(struct board *board, const struct team *team, char *address)
{
    int64_t size = board->size = team->size;
    board->rank = team->rank;
    board->hole_bytes = larger(SMALLEST_HOLE_BYTES, HOLES_BYTES_PER_RANK >> doublings_to(team->size - 1));
    board->desk_bytes = size == 2 ? board->hole_bytes : DESK_BYTES;
    int64_t desks =
        round_up((int64_t)sizeof(struct board_header) + size * (int64_t)sizeof board->notes[0], PAGE_BYTES);
    int64_t holes = desks + 2 * size * board->desk_bytes;
    board->notes = address_at(address, sizeof(struct board_header));
    board->desks = address_at(address, desks);
    board->holes = address_at(address, holes);
    board->turn = 0;
    board->desks_turned = board->holes_turned = false;
    return holes + size * size * board_hole_stride(board);
}

/* What the ranks tell each other while they make a board. */
struct proposal {
    int64_t offset; /* of rank 0's block, or -1 */
    bool mapped[];  /* by rank */
};

static bool map_block(struct board *board, const struct team *team, struct proposal *proposal)
{
    int64_t bytes = lay_out(board, team, NULL);
    bool mapped = ++board_count <= BOARDS_PER_PROCESS &&
                  !(team->rank == 0 ? shm_block_create(bytes, &board->block)
                                    : shm_block_map(proposal->offset, bytes, &board->block));
    if (!mapped)
        board_count--;
    else if (team->rank == 0)
        proposal->offset = board->block.offset;
    return mapped;
}

static void unmap_block(struct board *board, bool is_last)
{
    if (is_last)
        shm_block_destroy(&board->block);
    else
        shm_block_unmap(&board->block);
    board_count--;
}

/* Rank 0 makes the block and announces it, then all say whether they could map it. */
static enum step make_board(struct stage *stage)
{
    const struct team *team = stage->team;
    struct board *board = stage->collective->board;
    if (stage->round == 0)
        stage->work.address = stage_allocate(stage, (int64_t)sizeof(struct proposal) + team->size);
    struct proposal *proposal = stage->work.address;
    bool *mapped = &proposal->mapped[team->rank];
    if (stage->round == 0) {
        proposal->offset = -1;
        *mapped = team->rank == 0 && map_block(board, team, proposal);
        stage_broadcast(stage, team, data_of_bytes(&proposal->offset, sizeof proposal->offset), 0);
    } else if (stage->round == 1) {
        if (team->rank != 0 && proposal->offset >= 0 && !stage->collective->error)
            *mapped = map_block(board, team, proposal);
        stage_allgather(stage, team, data_of_bytes(proposal->mapped, 1));
    } else if (!stage->collective->error && !memchr(proposal->mapped, false, team->size)) {
        lay_out(board, team, board->block.address);
        board->state = BOARD_READY;
        board->partner =
            team->size == 2
                ? &channel_to(team->comm->lane, group_process(team->comm->group, 1 - team->rank))->link
                : NULL;
        board->has_shortcut = team->traits & WATCHABLE && algorithm_is_left_to_table(COLLECTIVE_BARRIER) &&
                              algorithm_is_left_to_table(COLLECTIVE_ALLREDUCE);
    } else {
        if (*mapped)
            unmap_block(board, team->rank == 0 && !stage->collective->error);
        board->state = BOARD_REFUSED;
    }
    return step_again_if(stage->round < 2);
}

void board_close(struct board *board)
{
    if (board->state != BOARD_READY && board->state != BOARD_BROKEN)
        return;
    struct board_header *header = board->block.address;
    unmap_block(board, ++header->departures == board->size);
}

static step_function *stand_in(struct collective *collective)
{
    collective->inner_traits = STANDING_IN;
    const struct call *call = collective->call;
    return algorithm_select(&call->comm->collectives->everyone, &call->goal, call->op, STANDING_IN)->step;
}

/* Waits for the collectives before this one, and makes the board if they have not. */
static enum step queue_for_board(struct stage *stage)
{
    struct collective *collective = stage->collective;
    enum board_state state = collective->board->state;
    if (stage->round == 0) {
        collective->awaits = AWAITS_BOARD;
        return STEP_AGAIN;
    }
    if (collective->error)
        return STEP_LAST;
    if (state == BOARD_UNEARNED) {
        stage_begin(stage, stage->team, make_board, *stage->goal);
        return STEP_AGAIN;
    }
    if (state == BOARD_BROKEN)
        collective_fail(
            collective, TN_ERR_NOT_SAME,
            "the ranks disagreed in an earlier collective on this communicator, and are out of step");
    else
        stage_begin(stage, stage->team, state == BOARD_READY ? collective->algorithm : stand_in(collective),
                    *stage->goal);
    return STEP_LAST;
}

step_function *board_admit_slowly(struct collective *collective)
{
    struct board *board = collective->board;
    const struct call *call = collective->call;
    bool crowded = call->comm->collectives->everyone.traits & CROWDED;
    int64_t credit = call->goal.bytes + (crowded ? CREDIT_PER_CROWDED_CALL : CREDIT_PER_CALL);
    if (board->credit < BOARD_EARNED_BYTES)
        board->credit +=
            smaller(credit, BOARD_EARNED_BYTES) * (call->mode == PERSISTENT ? PERSISTENT_WEIGHT : 1);
    if (board->credit < BOARD_EARNED_BYTES || board->state == BOARD_REFUSED) {
        list_init(&collective->in_queue);
        return stand_in(collective);
    }
    list_append(&board->queue, &collective->in_queue);
    return queue_for_board;
}

void board_pass_on(struct board *board)
{
    collective_resume(CONTAINER_OF(board->queue.next, struct collective, in_queue));
    wait_wake_threads();
}

void board_wake_if_last(struct board *board, const struct comm *comm)
{
    /* Pairs with itself: of ranks that post at the same time, one sees all the notes. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int rank = 0; board_all_agree(board) && rank < board->size; rank++)
        process_wake(group_process(comm->group, rank));
}

/* A rank that started a nonblocking collective and went on to compute needs its helper woken. The core does
 * that only for ranks that it exchanges packets with. The pauses double, and start later while polls are
 * spins. */
void board_nudge_absent(const struct board *board, const struct comm *comm)
{
    if (board->polls & (board->polls - 1) || (spins_before_polling && board->polls < SPINS_BEFORE_NUDGE))
        return;
    for (int rank = board->seen; rank < board->size; rank++)
        if (!board_has_posted(board, rank))
            lane_nudge_process(comm->lane, group_process(comm->group, rank));
}

static COLD void report_heading(struct collective *collective, int rank, uint64_t heading)
{
    int64_t bytes = (int64_t)(heading >> HEADING_SIZE_SHIFT & HEADING_SIZE_LIMIT);
    struct evidence found = {rank, (uint32_t)(heading >> HEADING_CHECK_SHIFT), bytes};
    if ((heading ^ collective->board->heading) >> HEADING_SIZE_SHIFT)
        mismatch_report(collective, found, bytes < HEADING_SIZE_LIMIT ? collective->call->goal.bytes : -1);
    else
        collective_fail(collective, TN_ERR_NOT_SAME,
                        "the ranks disagree on the calls: rank %d and rank %d have made different numbers of "
                        "collective calls on this communicator",
                        collective->board->rank, rank);
}

/* If any two notes differ then every rank finds one that differs from its own. So all fail in the same turn,
 * having read nothing, and the board stays usable unless some rank never comes. */
static bool meeting_is_over(struct collective *collective)
{
    struct board *board = collective->board;
    for (; board->seen < board->size && board_has_posted(board, board->seen); board->seen++)
        if (unlikely(board_heading_of(board, board->seen) != board->heading))
            report_heading(collective, board->seen, board_heading_of(board, board->seen));
    if (likely(!collective->error))
        return board->seen == board->size;
    if (board->seen < board->size && clock_now() < collective->give_up_at)
        return false;
    if (board->seen < board->size) {
        board->state = BOARD_BROKEN;
        board->has_shortcut = false;
    }
    board->desks_turned = board->holes_turned = false;
    return true;
}

bool board_wait_is_over_slowly(struct collective *collective)
{
    bool over = collective->awaits == AWAITS_NOTES
                    ? meeting_is_over(collective)
                    : collective->board->queue.next == &collective->in_queue || collective->error;
    if (over)
        collective->awaits = AWAITS_NOTHING;
    return over;
}
