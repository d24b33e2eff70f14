/* Programs for the tests of the profile and the trace. The first argument names one. */
#include "check.h"

#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *program;
static int rank, size;
static char out[1 << 20], in[1 << 20];

/* Every way to send and to complete, each with a size of its own; test_profile.py has the sums. */
static void send_every_way(MPI_Comm comm, int next, int previous)
{
    MPI_Request requests[20];
    for (int i = 0; i < 10; i++) {
        MPI_Irecv(in + 100 * i, 25, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[i]);
        MPI_Isend(out, 3, MPI_INT, next, 1, comm, &requests[10 + i]);
    }
    MPI_Waitall(20, requests, MPI_STATUSES_IGNORE);

    MPI_Irecv(in, sizeof in, MPI_BYTE, previous, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Send(out, 100000, MPI_BYTE, next, 2, comm);
    MPI_Send(out, 7, MPI_BYTE, MPI_PROC_NULL, 2, comm);
    MPI_Status status;
    MPI_Wait(&requests[0], &status);
    CHECK_EQUAL(status.MPI_TAG, 2);

    MPI_Issend(out, 50, MPI_BYTE, next, 3, comm, &requests[1]);
    MPI_Message message;
    MPI_Mprobe(previous, 3, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 50, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    for (int index = 0, done = 0; !done;)
        MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);

    MPI_Send_init(out, 1000, MPI_BYTE, next, 4, comm, &requests[0]);
    MPI_Recv_init(in, 2000, MPI_BYTE, previous, 4, comm, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        for (int count = 0, indices[2]; count != MPI_UNDEFINED;)
            MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Irecv(in, 1, MPI_BYTE, previous, 99, comm, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 300, MPI_BYTE, next, 5, in, 400, MPI_BYTE, previous, 5, comm, MPI_STATUS_IGNORE);
}

static void every_way(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "<b>\"x\"</b></script>\xff\n\xc3\xa9");
    int place = size - 1 - rank;
    send_every_way(reversed, (place + 1) % size, (place + size - 1) % size);

    MPI_Request request;
    MPI_Iallreduce(out, in, 5, MPI_DOUBLE, MPI_MAX, reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Gather(rank == 0 ? MPI_IN_PLACE : out, rank == 0 ? -1 : 6, MPI_INT, in, rank == 0 ? 6 : -1, MPI_INT,
               0, MPI_COMM_WORLD);
    MPI_Comm_free(&reversed);

    MPI_Win window;
    MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 17, MPI_BYTE, (rank + 1) % size, 0, 17, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* More records than a window holds. */
static void *exchange(void *tag)
{
    for (int i = 0; i < 20000; i++)
        MPI_Sendrecv_replace(&(int){i}, 1, MPI_INT, rank, *(int *)tag, rank, *(int *)tag, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t thread;
    int tags[] = {0, 1};
    for (int round = 0; round < 2; round++) {
        CHECK_EQUAL(pthread_create(&thread, NULL, exchange, &tags[1]), 0);
        exchange(&tags[0]);
        pthread_join(thread, NULL);
    }
}

static void long_run(void)
{
    for (int i = 0; i < 1800000; i++)
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

static void crash(void)
{
    if (rank == 0) {
        MPI_Send(out, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(in, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* waits for the dead */
    }
    MPI_Recv(in, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* before the crash */
    usleep(200000);
    raise(SIGKILL);
}

static void deadlock(void)
{
    MPI_Recv(in, 1, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* deadlock */
}

/* Talks until its standard input says that the test has had its way with the network. */
static void converse(void)
{
    if (rank == 0) {
        puts("talking");
        fflush(stdout);
    }
    for (int rounds_left = 1000000; rounds_left > 0; rounds_left--) {
        if (rank == 0 && rounds_left > 50 && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 2) > 0)
            rounds_left = 50;
        MPI_Bcast(&rounds_left, 1, MPI_INT, 0, MPI_COMM_WORLD); /* converse */
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(2000);
    }
}

static void spawn(void)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(out, 1, MPI_BYTE, 0, 0, other);
    } else {
        MPI_Recv(in, 1, MPI_BYTE, 0, 0, other, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&other);
}

static void session(void)
{
    for (int round = 0; round < 2; round++) {
        MPI_Session own;
        MPI_Group group;
        MPI_Comm comm;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
        MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        MPI_Session_finalize(&own);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"every-way", every_way}, {"threads", threads}, {"crash", crash}, {"deadlock", deadlock},
                     {"converse", converse},   {"long", long_run},   {"spawn", spawn}};
    CHECK(argc == 2);
    program = argv[0];
    if (strcmp(argv[1], "session") == 0) {
        session();
        return 0;
    }
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < (int)COUNT_OF(scenarios); i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    MPI_Finalize();
    return 0;
}
