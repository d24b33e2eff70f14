/* Transfers and collectives finish while a rank stays outside MPI. That rank waits for a signal, which the
 * other sends only after its own side is complete, so without progress the test hangs. */
// ranks: 2
// env: TERN_ONE_COPY=off
// env: TERN_DIRECT=always
// env: TERN_DIRECT=never
#include <mpi.h>

#include "pattern.h"

#include <signal.h>
#include <unistd.h>

static int rank, pids[2];
static sigset_t go_on;

static void stay_outside_or_release(MPI_Request *request)
{
    int received;
    if (rank == 0)
        sigwait(&go_on, &received);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank == 1)
        kill(pids[0], SIGUSR1);
}

static void transfer(int sender, int bytes)
{
    unsigned char *data = pattern_make(rank, bytes);
    MPI_Request request;
    if (rank == sender)
        MPI_Issend(data, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(data, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &request);
    stay_outside_or_release(&request);
    pattern_check(data, sender, bytes);
    free(data);
}

int main(void)
{
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go_on, NULL);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int pid = getpid();
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
    for (int bytes = 8; bytes < 20000000; bytes *= 11) {
        transfer(0, bytes);
        transfer(1, bytes);
    }

    static double values[500000];
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = i + rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT_OF(values), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    stay_outside_or_release(&request);
    for (int i = 0; i < COUNT_OF(values); i++)
        CHECK(values[i] == 2.0 * i + 1);
    return MPI_Finalize();
}
