/* What the profile and the trace cost: run it on one rank with each on and off, and compare. */
#include <mpi.h>
#include <stdio.h>

enum {
    ROUNDS = 500000
};

static void ask_rank(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &(int){0});
    MPI_Comm_size(MPI_COMM_WORLD, &(int){0});
}

static void send_and_receive(void)
{
    MPI_Send(&(int){0}, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Recv(&(int){0}, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void post_and_wait(void)
{
    MPI_Request requests[2];
    int received;
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(&(int){0}, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void measure(const char *name, void (*round)(void), int calls)
{
    double start = MPI_Wtime();
    for (int i = 0; i < ROUNDS; i++)
        round();
    printf("%-22s %6.1f ns a call\n", name, (MPI_Wtime() - start) * 1e9 / ROUNDS / calls);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    measure("Comm_rank, Comm_size", ask_rank, 2);
    measure("Send, Recv", send_and_receive, 2);
    measure("Irecv, Isend, Waitall", post_and_wait, 3);
    return MPI_Finalize();
}
