/* Makes a window in each of the ways that lead operations down different paths. */
#pragma once

#include <mpi.h>

#include "check.h"

enum window_kind {
    ON_MALLOC,
    ON_ALLOC_MEM,
    ON_EITHER, /* by rank, so that mapped and other targets mix */
    ALLOCATED,
    DYNAMIC,
    WINDOW_KINDS
};

enum {
    MOST_RANKS = 64
};

struct window {
    MPI_Win win;
    enum window_kind kind;
    int rank, size;
    void *memory;
    MPI_Aint start[MOST_RANKS]; /* the displacement of each rank's first byte; the unit is 1 */
};

/* The memory starts zeroed on all ranks. */
static inline struct window window_open(enum window_kind kind, MPI_Aint bytes)
{
    struct window window = {.kind = kind};
    MPI_Comm_rank(MPI_COMM_WORLD, &window.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &window.size);
    if (kind == ON_EITHER)
        window.kind = window.rank % 2 ? ON_MALLOC : ON_ALLOC_MEM;

    if (window.kind == ALLOCATED)
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
    else if (window.kind == ON_ALLOC_MEM)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &window.memory);
    else
        window.memory = malloc(bytes);
    CHECK(window.memory);
    memset(window.memory, 0, bytes);

    MPI_Aint start = 0;
    if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.memory, bytes);
        MPI_Get_address(window.memory, &start);
    } else if (kind != ALLOCATED) {
        MPI_Win_create(window.memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    }
    MPI_Allgather(&start, 1, MPI_AINT, window.start, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

static inline void window_close(struct window *window)
{
    MPI_Win_free(&window->win);
    CHECK_EQUAL(window->win, MPI_WIN_NULL);
    if (window->kind == ON_ALLOC_MEM)
        MPI_Free_mem(window->memory);
    else if (window->kind != ALLOCATED)
        free(window->memory);
}
