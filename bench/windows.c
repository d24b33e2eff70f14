/* Rows of one-sided communication. In the passive ones rank 0 is the origin, and its target waits in MPI. */
#include "benchmark.h"

static void prepare_allocated(struct trial *trial)
{
    prepare_bytes(trial);
    void *base;
    MPI_Win_allocate(trial->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &trial->window);
}

static void prepare_allocated_passive(struct trial *trial)
{
    prepare_allocated(trial);
    MPI_Win_lock_all(0, trial->window);
}

static void prepare_created_passive(struct trial *trial)
{
    prepare_bytes(trial);
    MPI_Win_create(trial->in, trial->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &trial->window);
    MPI_Win_lock_all(0, trial->window);
}

static void finish_passive(struct trial *trial)
{
    MPI_Win_unlock_all(trial->window);
    MPI_Win_free(&trial->window);
}

static void repeat_put(struct trial *trial, long iterations)
{
    for (long i = 0; trial->rank == 0 && i < iterations; i++) {
        MPI_Put(trial->out, trial->bytes, MPI_BYTE, trial->partner, 0, trial->bytes, MPI_BYTE, trial->window);
        MPI_Win_flush(trial->partner, trial->window);
    }
}

static void repeat_fetch_op(struct trial *trial, long iterations)
{
    const int64_t one = 1;
    for (long i = 0; trial->rank == 0 && i < iterations; i++) {
        int64_t before;
        MPI_Fetch_and_op(&one, &before, MPI_INT64_T, trial->partner, 0, MPI_SUM, trial->window);
        MPI_Win_flush(trial->partner, trial->window);
        require(before == trial->turn++, "MPI_Fetch_and_op lost count");
    }
}

static void prepare_fence(struct trial *trial)
{
    prepare_allocated(trial);
    MPI_Win_fence(0, trial->window);
}

static void repeat_fence(struct trial *trial, long iterations)
{
    int right = (trial->rank + 1) % trial->ranks;
    for (long i = 0; i < iterations; i++) {
        MPI_Put(trial->out, trial->bytes, MPI_BYTE, right, 0, trial->bytes, MPI_BYTE, trial->window);
        MPI_Win_fence(0, trial->window);
    }
}

static void finish_fence(struct trial *trial)
{
    MPI_Win_free(&trial->window);
}

const struct row window_rows[] = {
    {"put", 8, 1, ROW_PAIR, prepare_allocated_passive, repeat_put, finish_passive,
     "MPI_Put and a flush, on an allocated window"},
    {"put_created", 8, 1, ROW_PAIR, prepare_created_passive, repeat_put, finish_passive,
     "MPI_Put and a flush, on a window from MPI_Win_create"},
    {"fetch_op_created", 8, 1, ROW_PAIR | ROW_ONE_SIZE, prepare_created_passive, repeat_fetch_op,
     finish_passive, "MPI_Fetch_and_op and a flush, on a window from MPI_Win_create"},
    {"fence", 4096, 1, 0, prepare_fence, repeat_fence, finish_fence, "MPI_Put to a neighbour, and a fence"},
    {0},
};
