/* Runs the steps that its arguments name, on every rank, for the pytest files beside it. */
#include "check.h"

#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <sys/socket.h>

enum {
    DESCRIPTOR_LIMIT = 1024,
    FLOOD_MESSAGES = 2000,
    FLOOD_BYTES = 16000
};

static int rank, size;

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void wait_for_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static void greet_all(void)
{
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size, heard = -1;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &heard, 1, MPI_INT, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_EQUAL(heard, from);
    }
}

static void chat_until(const char *path)
{
    for (int is_over = 0; !is_over; usleep(10000)) {
        is_over = access(path, F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
}

/* Rank 0 sends rank 1 more than the sockets hold, while that waits for a file outside MPI. */
static void flood_until(const char *path)
{
    static int data[FLOOD_BYTES / sizeof(int)];
    if (rank == 1)
        wait_for_file(path);
    for (int i = 0; i < FLOOD_MESSAGES; i++) {
        data[0] = rank == 0 ? i : -1;
        if (rank == 0)
            MPI_Send(data, COUNT_OF(data), MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, COUNT_OF(data), MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(data[0], i);
    }
}

/* Prints the most TCP connections of any rank. None may survive an exec. */
static void count_connections(void)
{
    int count = 0;
    for (int descriptor = 3; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
        struct sockaddr_storage peer = {0};
        socklen_t length = sizeof peer;
        if (getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0 && peer.ss_family != AF_UNIX) {
            CHECK_EQUAL(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
            count++;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d\n", count);
}

static void use_up_descriptors(void)
{
    while (rank == 0 && dup(STDOUT_FILENO) >= 0)
        continue;
}

static void report_libfabric(void)
{
    char line[1000];
    int is_loaded = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        is_loaded |= strstr(line, "libfabric") != NULL;
    fclose(maps);
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    CHECK(action.sa_handler == SIG_DFL);
    if (rank == 0)
        say(is_loaded ? "loaded" : "not loaded");
}

/* A step is a word, or WORD=FILE. */
static void run_step(char *step)
{
    char *path = step;
    const char *name = strsep(&path, "=");
    if (strcmp(name, "ready") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            say("ready");
    } else if (strcmp(name, "ready-alone") == 0) {
        if (rank == 0)
            say("ready");
    } else if (strcmp(name, "last-waits") == 0 && path) {
        if (rank == size - 1)
            wait_for_file(path);
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(name, "chat") == 0 && path) {
        chat_until(path);
    } else if (strcmp(name, "flood") == 0 && path) {
        flood_until(path);
    } else if (strcmp(name, "greet") == 0) {
        greet_all();
    } else if (strcmp(name, "count") == 0) {
        count_connections();
    } else if (strcmp(name, "use-up-descriptors") == 0) {
        use_up_descriptors();
    } else {
        CHECK_STRING(name, "libfabric");
        report_libfabric();
    }
}

int main(int argc, char *argv[])
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++)
        run_step(argv[i]);
    MPI_Finalize();
    return 0;
}
