/* Rows in which every rank takes part. */
#include "benchmark.h"

static int next_root(struct trial *trial)
{
    if (++trial->turn == trial->ranks)
        trial->turn = 0;
    return (int)trial->turn;
}

static void prepare_doubles(struct trial *trial)
{
    prepare_bytes(trial);
    trial->count = trial->bytes / (int)sizeof(double);
    for (int i = 0; i < trial->count; i++)
        ((double *)trial->out)[i] = trial->rank + i;
}

static void check_sums(struct trial *trial)
{
    double ranks = trial->ranks;
    for (int i = 0; i < trial->count; i++)
        require(((double *)trial->in)[i] == ranks * (ranks - 1) / 2 + ranks * i,
                "a reduction gave a wrong sum");
}

static void prepare_blocks(struct trial *trial)
{
    allocate_buffers(trial, (size_t)trial->bytes * (size_t)trial->ranks);
}

static void repeat_barrier(struct trial *trial, long iterations)
{
    (void)trial;
    for (long i = 0; i < iterations; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void repeat_bcast(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Bcast(trial->out, trial->bytes, MPI_BYTE, next_root(trial), MPI_COMM_WORLD);
}

static void repeat_reduce(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Reduce(trial->out, trial->in, trial->count, MPI_DOUBLE, MPI_SUM, next_root(trial),
                   MPI_COMM_WORLD);
}

static void repeat_allreduce(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Allreduce(trial->out, trial->in, trial->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void repeat_iallreduce(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Request request;
        MPI_Iallreduce(trial->out, trial->in, trial->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void repeat_allgather(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Allgather(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void repeat_alltoall(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Alltoall(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void prepare_halo(struct trial *trial)
{
    allocate_buffers(trial, 2 * (size_t)trial->bytes);
}

static void repeat_halo(struct trial *trial, long iterations)
{
    int left = (trial->rank + trial->ranks - 1) % trial->ranks;
    int right = (trial->rank + 1) % trial->ranks;
    int bytes = trial->bytes;
    for (long i = 0; i < iterations; i++) {
        MPI_Request requests[4];
        MPI_Irecv(trial->in, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(trial->in + bytes, bytes, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(trial->out, bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(trial->out + bytes, bytes, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        double residual = 1;
        double total;
        MPI_Allreduce(&residual, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void repeat_split(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Comm reversed;
        MPI_Comm_split(MPI_COMM_WORLD, 0, trial->ranks - trial->rank, &reversed);
        MPI_Comm_free(&reversed);
    }
}

const struct row collective_rows[] = {
    {"barrier", 0, 1, ROW_ONE_SIZE, prepare_bytes, repeat_barrier, NULL, "MPI_Barrier"},
    {"bcast", 8, 1, 0, prepare_bytes, repeat_bcast, NULL, "MPI_Bcast; the root rotates"},
    {"reduce", 65536, 1, 0, prepare_doubles, repeat_reduce, NULL,
     "MPI_Reduce, a sum of doubles; the root rotates"},
    {"allreduce", 8, 1, 0, prepare_doubles, repeat_allreduce, check_sums, "MPI_Allreduce, a sum of doubles"},
    {"iallreduce", 8, 1, 0, prepare_doubles, repeat_iallreduce, check_sums,
     "MPI_Iallreduce with its MPI_Wait"},
    {"allgather", 65536, 1, 0, prepare_blocks, repeat_allgather, NULL, "MPI_Allgather; the size is per rank"},
    {"alltoall", 4096, 1, 0, prepare_blocks, repeat_alltoall, NULL, "MPI_Alltoall; the size is per pair"},
    {"halo", 8192, 1, 0, prepare_halo, repeat_halo, NULL,
     "an exchange with two neighbours, then a small allreduce"},
    {"split", 0, 1, ROW_ONE_SIZE, prepare_bytes, repeat_split, NULL, "MPI_Comm_split and MPI_Comm_free"},
    {0},
};
