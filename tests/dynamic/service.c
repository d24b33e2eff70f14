/* For test_between_jobs.py. "serve N" prints a port's name and meets N clients. "visit PORT ENDING" meets a
 * server, and then ends in order, or exits "early" (while connected) or "late" (after disconnecting). */
#include "check.h"

#include <mpi.h>

enum {
    RANK_LIMIT = 16
};

/* Prints how many processes, of both jobs, rank 0 has heard from. */
static void print_count(MPI_Comm inter)
{
    MPI_Comm all;
    int rank, count, ones[RANK_LIMIT], heard[RANK_LIMIT] = {0}, sum = 0;
    MPI_Intercomm_merge(inter, 0, &all);
    MPI_Comm_size(all, &count);
    CHECK(count <= RANK_LIMIT);
    for (int i = 0; i < RANK_LIMIT; i++)
        ones[i] = 1;
    MPI_Alltoall(ones, 1, MPI_INT, heard, 1, MPI_INT, all);
    for (int i = 0; i < RANK_LIMIT; i++)
        sum += heard[i];
    MPI_Comm_disconnect(&all);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("%d\n", sum);
    fflush(stdout);
}

static void serve(long clients)
{
    char port[MPI_MAX_PORT_NAME] = "";
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        puts(port);
        fflush(stdout);
    }
    for (long i = 0; i < clients; i++) {
        MPI_Comm inter;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
        print_count(inter);
        MPI_Comm_disconnect(&inter);
    }
}

static void visit(const char *port, const char *ending)
{
    MPI_Comm inter;
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    print_count(inter);
    if (strcmp(ending, "early") == 0)
        _exit(3);
    MPI_Comm_disconnect(&inter);
    if (strcmp(ending, "late") == 0)
        _exit(3);
}

int main(int argc, char *argv[])
{
    MPI_Init(&argc, &argv);
    CHECK(argc >= 3);
    if (strcmp(argv[1], "serve") == 0)
        serve(strtol(argv[2], NULL, 10));
    else
        visit(argv[2], argc > 3 ? argv[3] : "");
    MPI_Finalize();
    return 0;
}
