/* Rows for what a job costs when it is not in full flow: its first calls, and waiting. */
#include "benchmark.h"

/* Ranks leave MPI_Init at different times, and a barrier would do the work that this row is after. So they
 * start on a tick of their host's clock, and the time runs from the last start. That needs one host. */
static void repeat_first(struct trial *trial, long iterations)
{
    (void)iterations;
    const double tick = 0.01;
    compute_for((double)(long)(now() / tick + 1) * tick - now());
    double start = now();
    MPI_Bcast(trial->out, trial->bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Reduce(trial->out, trial->in, trial->bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, 0,
               MPI_COMM_WORLD);
    double end = now();
    double last_start;
    MPI_Allreduce(&start, &last_start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    trial->own_seconds = end - last_start;
}

static void repeat_idle(struct trial *trial, long iterations)
{
    (void)iterations;
    if (trial->rank == 0) {
        sleep_for(1);
        MPI_Send(trial->out, trial->bytes, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
    } else {
        double start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        MPI_Recv(trial->in, trial->bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        trial->own_seconds = read_clock(CLOCK_PROCESS_CPUTIME_ID) - start;
    }
}

const struct row startup_rows[] = {
    {"first", 8, 1, ROW_FIRST | ROW_ONE_SIZE | ROW_ONCE | ROW_OWN_CLOCK, prepare_bytes, repeat_first, NULL,
     "the very first MPI_Bcast and MPI_Reduce, on one host; it must be the first row"},
    {"idle", 0, 1, ROW_PAIR | ROW_ONE_SIZE | ROW_ONCE | ROW_OWN_CLOCK, prepare_bytes, repeat_idle, NULL,
     "CPU time burnt in a one-second wait"},
    {0},
};
