// For test_growth.py: prints what collectives cost on the job's first 2, 4, 8... ranks, by the library's
// counters. A line is: name, ranks, messages in all, and the most messages, bytes and rounds of any one rank.
#include "check.h"
#include <mpi.h>

enum {
    LARGE_BYTES = 256 << 10
};

static const char *const counter_names[] = {"messages_sent", "eager_bytes", "rendezvous_bytes",
                                            "collective_rounds"};
static MPI_T_pvar_session session;
static MPI_T_pvar_handle counters[COUNT_OF(counter_names)];
static char in[LARGE_BYTES], out[LARGE_BYTES];

static void open_counters(void)
{
    int provided, index, count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < COUNT_OF(counters); i++) {
        CHECK(MPI_T_pvar_get_index(counter_names[i], MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS ||
              MPI_T_pvar_get_index(counter_names[i], MPI_T_PVAR_CLASS_AGGREGATE, &index) == MPI_SUCCESS);
        MPI_T_pvar_handle_alloc(session, index, NULL, &counters[i], &count);
        MPI_T_pvar_start(session, counters[i]);
    }
}

static void add_counters(long long costs[3], int sign)
{
    for (int i = 0; i < COUNT_OF(counters); i++) {
        long long value;
        MPI_T_pvar_read(session, counters[i], &value);
        costs[(i + 1) / 2] += sign * value;
    }
}

static void report(const char *name, long long costs[3], MPI_Comm comm)
{
    int rank, size;
    long long messages, most[3];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Reduce(costs, &messages, 1, MPI_LONG_LONG, MPI_SUM, 0, comm);
    MPI_Reduce(costs, most, 3, MPI_LONG_LONG, MPI_MAX, 0, comm);
    if (rank == 0)
        printf("%s %d %lld %lld %lld %lld\n", name, size, messages, most[0], most[1], most[2]);
}

#define MEASURE(name, call)                                                                                  \
    do {                                                                                                     \
        long long costs[3] = {0};                                                                            \
        add_counters(costs, -1);                                                                             \
        call;                                                                                                \
        add_counters(costs, 1);                                                                              \
        report(name, costs, comm);                                                                           \
    } while (0)

static void measure_all(MPI_Comm comm)
{
    MEASURE("barrier", MPI_Barrier(comm));
    MEASURE("bcast", MPI_Bcast(in, 8, MPI_BYTE, 0, comm));
    MEASURE("reduce", MPI_Reduce(in, out, 8, MPI_BYTE, MPI_BOR, 0, comm));
    MEASURE("allreduce", MPI_Allreduce(in, out, 8, MPI_BYTE, MPI_BOR, comm));
    MEASURE("gather", MPI_Gather(in, 8, MPI_BYTE, out, 8, MPI_BYTE, 0, comm));
    MEASURE("allgather", MPI_Allgather(in, 8, MPI_BYTE, out, 8, MPI_BYTE, comm));
    MEASURE("alltoall", MPI_Alltoall(in, 8, MPI_BYTE, out, 8, MPI_BYTE, comm));
    MEASURE("scan", MPI_Scan(in, out, 8, MPI_BYTE, MPI_BOR, comm));
    MEASURE("large_bcast", MPI_Bcast(in, LARGE_BYTES, MPI_BYTE, 0, comm));
    MEASURE("large_allreduce", MPI_Allreduce(in, out, LARGE_BYTES, MPI_BYTE, MPI_BOR, comm));
    MEASURE("later_allreduce", MPI_Allreduce(in, out, 64, MPI_BYTE, MPI_BOR, comm));
}

int main(void)
{
    MPI_Init(NULL, NULL);
    open_counters();
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int ranks = 2; ranks <= size; ranks *= 2) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
        if (rank < ranks) {
            measure_all(comm);
            MPI_Comm_free(&comm);
        }
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    MPI_Finalize();
    return 0;
}
