/* Faults that `mpiexec --check` finds: the first argument names one, and a second makes it correct. */
#include <mpi.h>

#include "check.h"

static int rank, correct, values[8];

static void signature(void)
{
    MPI_Datatype pair;
    MPI_Type_vector(2, 1, 2, correct ? MPI_INT : MPI_FLOAT, &pair);
    MPI_Type_commit(&pair);
    if (rank == 0)
        MPI_Send(values, 3, MPI_INT, 1, 4, MPI_COMM_WORLD);
    else
        MPI_Recv(values, 2, pair, 0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&pair);
}

static void changed(void)
{
    MPI_Request request;
    MPI_Isend(values, 3, MPI_INT, !rank, 0, MPI_COMM_WORLD, &request);
    values[correct ? 3 : 2]++;
    MPI_Recv(&values[4], 3, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The correct buffers interleave. */
static void overlap(void)
{
    MPI_Datatype even;
    MPI_Request requests[2];
    MPI_Type_vector(3, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_Isend(values, 1, even, !rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&values[correct ? 1 : 2], 1, even, !rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&even);
}

static void leak(void)
{
    for (int i = 0; i < 3; i++) {
        MPI_Comm comm;
        MPI_Group group;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_group(comm, &group);
        MPI_Recv_init(values, 1, MPI_INT, 0, 0, comm, &request);
        MPI_Group_free(&group);
        if (correct || rank == 1 || i > 0)
            MPI_Request_free(&request);
        if (correct || rank == 1)
            MPI_Comm_free(&comm);
    }
}

static void pending(void)
{
    MPI_Request request;
    MPI_Irecv(values, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, &request);
    if (correct)
        MPI_Cancel(&request);
    if (correct)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void unreceived(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 0)
        MPI_Bsend(values, 2, MPI_INT, 1, 9, MPI_COMM_WORLD);
    if (rank == 1 && correct)
        MPI_Recv(values, 2, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void epoch(void)
{
    MPI_Win win;
    MPI_Win_create(values, sizeof values, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (correct)
        MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, !rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void unsafe(void)
{
    if (correct && rank == 1)
        MPI_Recv(values, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(values, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
    if (!correct || rank == 0)
        MPI_Recv(values, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } faults[] = {{"signature", signature}, {"changed", changed}, {"overlap", overlap},
                  {"leak", leak},           {"pending", pending}, {"unreceived", unreceived},
                  {"epoch", epoch},         {"unsafe", unsafe}};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    correct = argc > 2;
    for (int i = 0; i < COUNT_OF(faults); i++)
        if (strcmp(argv[1], faults[i].name) == 0)
            faults[i].play();
    return MPI_Finalize();
}
