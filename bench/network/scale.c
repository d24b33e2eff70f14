/* What a rank holds after a ring and an allreduce, or with "all" after a message to every other rank.
 * Prints the most TCP connections that any rank has, and the mean of its private memory in KiB. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static int count_connections(int descriptor_limit)
{
    int count = 0;
    for (int descriptor = 0; descriptor < descriptor_limit; descriptor++) {
        struct sockaddr_storage peer = {0};
        socklen_t length = sizeof peer;
        count += getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0 && peer.ss_family != AF_UNIX;
    }
    return count;
}

static long private_kibibytes(void)
{
    char line[200];
    long size = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Anonymous:", 10) == 0)
            size = strtol(line + 10, NULL, 10);
    if (file)
        fclose(file);
    return size;
}

int main(int argc, char *argv[])
{
    int rank, size, heard, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int steps = argc > 1 && strcmp(argv[1], "all") == 0 ? size - 1 : 1, wrong = 0;
    for (int step = 1; step <= steps; step++) {
        int from = (rank + size - step) % size;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &heard, 1, MPI_INT, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        wrong += heard != from;
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (wrong || sum != size * (size - 1) / 2)
        MPI_Abort(MPI_COMM_WORLD, 1);

    int connections = count_connections(2 * size + 64), most;
    long memory = private_kibibytes(), total;
    MPI_Allreduce(&connections, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(&memory, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d %ld\n", most, total / size);
    MPI_Finalize();
    return 0;
}
