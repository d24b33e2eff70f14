/* Cells carry payloads that are too large for a ring. What costs is writing a line that another core still
 * holds, so a receiver keeps the cells that it has just read for its own sends.
 *
 * The pieces of a long message go through cells in ascending order, because a reader's prefetcher takes about
 * 8 KiB to get up to speed after each jump. For that too, short pieces go two to a cell.
 *
 * Only a rank's first cells may be kept by others, so that it always gets the rest back. It brings more cells
 * into use only when none is free, which keeps its pages few. */
#include "transport/shm/shm.h"

#include "base/memory.h"

enum {
    LENDABLE_CELLS = KEPT_CELL_LIMIT,
    CELLS_PER_GROWTH = 8,
    /* More would not make a long message faster, and every cell that a peer reads counts in its memory. */
    CELLS_FOR_STREAMS = 28
};

void shm_prepare_cells(struct shm_port *port)
{
    populate_pages(port->cells + (size_t)segment.own_index * CELLS_PER_RANK * CELL_BYTES,
                   (int64_t)CELLS_FOR_STREAMS * CELL_BYTES, true);
}

static void send_home(struct shm_port *port, uint32_t cell)
{
    struct shm_rank *home = &segment.ranks[cell / CELLS_PER_RANK];
    /* Pairs with the acquire in `collect_returned`. */
    atomic_store_explicit(&home->lanes[port->lane].returned[cell % CELLS_PER_RANK], true,
                          memory_order_release);
}

void shm_drop_cell(struct shm_port *port, uint32_t cell)
{
    if (cell % CELLS_PER_RANK >= LENDABLE_CELLS) {
        send_home(port, cell);
        return;
    }
    if (port->kept_end - port->kept_first == KEPT_CELL_LIMIT)
        send_home(port, port->kept[port->kept_first++ % KEPT_CELL_LIMIT]);
    port->kept[port->kept_end++ % KEPT_CELL_LIMIT] = cell;
}

static void collect_returned(struct shm_port *port, int most_in_use)
{
    port->spare_next = 0;
    port->spare_end = 0;
    for (int i = 0; i < port->cells_in_use; i++)
        if (atomic_load_explicit(&port->shared->returned[i], memory_order_acquire))
            port->spare[port->spare_end++] = (uint8_t)i;
    for (int i = 0; i < port->spare_end; i++)
        atomic_store_explicit(&port->shared->returned[port->spare[i]], false, memory_order_relaxed);
    while (port->spare_end < CELLS_PER_GROWTH && port->cells_in_use < most_in_use)
        port->spare[port->spare_end++] = (uint8_t)port->cells_in_use++;
}

bool shm_has_cell(struct shm_port *port, bool is_sparing)
{
    if (shm_has_warm_cell(port))
        return true;
    if (port->spare_next == port->spare_end)
        collect_returned(port, is_sparing ? CELLS_FOR_STREAMS : CELLS_PER_RANK);
    return port->spare_next < port->spare_end;
}

/* One must be free. */
static uint32_t take_cell(struct shm_port *port)
{
    if (shm_has_warm_cell(port))
        return port->kept[--port->kept_end % KEPT_CELL_LIMIT];
    return (uint32_t)segment.own_index * CELLS_PER_RANK + port->spare[port->spare_next++];
}

/* Has the lowest of the kept cells be taken next. */
static void choose_lowest(struct shm_port *port)
{
    uint32_t *next = &port->kept[(port->kept_end - 1) % KEPT_CELL_LIMIT], *lowest = next;
    for (uint32_t at = port->kept_first; at != port->kept_end; at++)
        if (port->kept[at % KEPT_CELL_LIMIT] < *lowest)
            lowest = &port->kept[at % KEPT_CELL_LIMIT];
    uint32_t cell = *lowest;
    *lowest = *next;
    *next = cell;
}

int64_t shm_prepare_piece(struct shm_link *link, bool is_sparing, bool wants_half)
{
    if (link->next_half < link->end_half)
        return HALF_CELL;
    if (!shm_has_cell(link->port, is_sparing))
        return 0;
    if (!shm_has_warm_cell(link->port))
        return CELL_BYTES;
    choose_lowest(link->port);
    if (!wants_half)
        return CELL_BYTES;
    link->next_half = 2 * take_cell(link->port);
    link->end_half = link->next_half + 2;
    return HALF_CELL;
}

bool shm_take_place(struct shm_link *link, int64_t length, struct shm_place *place)
{
    if (link->next_half < link->end_half && length <= HALF_CELL) {
        uint32_t half = link->next_half++;
        *place = (struct shm_place){half, link->next_half == link->end_half};
        link->cell_is_warm = true;
        return true;
    }
    if (!shm_has_cell(link->port, false))
        return false;
    link->cell_is_warm = shm_has_warm_cell(link->port);
    *place = (struct shm_place){2 * take_cell(link->port), true};
    return true;
}
