/* A board is shared memory on which the ranks of one host do collectives without messages. It works in turns:
 * every rank writes its data, posts a note, and reads the others' data once it has seen all their notes.
 * Whoever has posted a turn has finished reading the turn before, so two of everything need no flow control.
 *
 * A board costs a mapping and page faults, so a communicator gets one only when its collectives have earned
 * it. Those of a series then use it one at a time, in the order of their calls. A persistent collective,
 * which may be started in any order, earns its own. All of it is used under the lane's lock. */
#pragma once

#include "base/list.h"
#include "transport/shm/block.h"
#include "transport/shm/shm.h"

#include <stdatomic.h>

enum {
    NOTE_BYTES = 8,
    /* A collective of this size earns a board at once. */
    BOARD_EARNED_BYTES = 256 << 10
};

/* Both notes of two ranks share a cache line. Whichever rank holds the line can read the other's note and
 * post its next one, so a pair's turn costs one transfer of a line, or less. */
struct note {
    _Atomic uint64_t heading;
    char data[NOTE_BYTES];
};

/* One place in shared memory for each rank. */
struct shelf {
    char *base;
    int64_t stride;
};

static inline char *shelf_at(struct shelf shelf, int rank)
{
    return shelf.base + rank * shelf.stride;
}

enum board_state {
    BOARD_UNEARNED,
    BOARD_READY,
    BOARD_REFUSED, /* some rank could not map it */
    BOARD_BROKEN   /* ranks disagreed, and are no longer at the same turn */
};

struct board {
    enum board_state state;
    bool has_shortcut; /* see shortcut.h */
    int64_t credit;
    struct link queue; /* of collectives; the first is using it */

    /* The rest is set once it is ready. */
    int size, rank;
    uint32_t turn;            /* the last one posted */
    int seen;                 /* ranks whose note of that turn has been seen */
    uint32_t polls;           /* in this turn */
    bool has_looked;          /* in this turn */
    enum shm_rest rest;       /* before the second look */
    struct shm_link *partner; /* in a pair, or else NULL */
    uint64_t heading;
    struct note (*notes)[2];
    /* A desk is written by one rank and read by all. A pigeonhole has one reader, who is also its next
     * writer, because the lines that a core has just read are the cheapest for it to write. */
    char *desks, *holes;
    int64_t desk_bytes, hole_bytes;
    bool desks_turned, holes_turned;
    struct shelf incoming; /* where the others' data of this turn is */
    struct shm_block block;
};

static inline void board_init(struct board *board)
{
    board->state = BOARD_UNEARNED;
    board->has_shortcut = false;
    board->credit = 0;
    list_init(&board->queue);
}

void board_close(struct board *board);

/* The extra lines leave room for a size, and keep holes from competing for the same cache sets. */
static inline int64_t board_hole_stride(const struct board *board)
{
    return board->hole_bytes + 2 * CACHE_LINE;
}

/* All ranks open the same thing for a turn. This gives a place of `hole_bytes` for each other rank. */
static inline struct shelf board_open_holes(struct board *board)
{
    int64_t stride = board_hole_stride(board), row = board->size * stride;
    struct shelf in_my_row = {board->holes + board->rank * row, stride};
    struct shelf in_my_column = {board->holes + board->rank * stride, row};
    board->holes_turned = !board->holes_turned;
    board->incoming = board->holes_turned ? in_my_row : in_my_column;
    return board->holes_turned ? in_my_column : in_my_row;
}

/* Gives one place that all others read, for at most `desk_bytes`. In a pair it is the hole that was just
 * read, and belongs to the other rank as soon as the note is posted. */
ALWAYS_INLINE char *board_open_desk(struct board *board, int64_t bytes)
{
    if (bytes <= NOTE_BYTES) {
        board->incoming = (struct shelf){board->notes[0][(board->turn + 1) % 2].data, sizeof board->notes[0]};
    } else if (board->size == 2) {
        return shelf_at(board_open_holes(board), 1 - board->rank);
    } else {
        board->desks_turned = !board->desks_turned;
        board->incoming =
            (struct shelf){board->desks + board->desks_turned * board->desk_bytes, 2 * board->desk_bytes};
    }
    return shelf_at(board->incoming, board->rank);
}
