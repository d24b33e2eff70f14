/* Programs that hang, and their correct twins: the first argument names one, and a second makes it correct.
 * Twins keep the others waiting for longer than it takes to find a deadlock. */
#include <mpi.h>

#include "check.h"

#include <pthread.h>
#include <signal.h>

enum {
    LONG_WAIT = 3,
    LARGE = 1 << 20
};

static int rank, size, correct, value;

static void receive_from(int source, int tag)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the receive */
}

static void send_to(int destination, int tag)
{
    MPI_Send(&value, 1, MPI_INT, destination, tag, MPI_COMM_WORLD);
}

static void ring(void)
{
    printf("rank %d is here", rank);
    if (correct && rank == 0) {
        sleep(LONG_WAIT);
        send_to(1, 7);
    }
    receive_from((rank + size - 1) % size, 7);
    if (rank != 0)
        send_to((rank + 1) % size, 7);
}

static void tags(void)
{
    if (rank == 0)
        send_to(1, correct ? 2 : 1);
    if (rank == 1)
        receive_from(0, 2);
}

/* Rank 0 goes on computing, and is no part of it. */
static void pair(void)
{
    if (rank == 0 && !correct)
        sleep(1000);
    if (rank == 2 && correct)
        receive_from(1, 0);
    if (rank > 0)
        MPI_Ssend(&value, 1, MPI_INT, 3 - rank, 0, MPI_COMM_WORLD);
    if (rank == 1)
        receive_from(2, 0);
}

static void collective(void)
{
    if (rank == size - 1 && !correct)
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == size - 1)
        sleep(LONG_WAIT);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void unsafe(void)
{
    static int out[LARGE], in[LARGE];
    for (int round = 0; round < 20; round++) {
        out[LARGE - 1] = round + rank;
        if (correct && rank == 1)
            MPI_Recv(in, LARGE, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, LARGE, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        if (!correct || rank == 0)
            MPI_Recv(in, LARGE, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(in[LARGE - 1], round + !rank);
    }
}

static void *send_late(void *unused)
{
    if (correct) {
        sleep(LONG_WAIT);
        send_to(!rank, 0);
    } else {
        receive_from(!rank, 1);
    }
    return unused;
}

static void *receive_in_thread(void *unused)
{
    receive_from(!rank, 0);
    return unused;
}

static void threads(void)
{
    pthread_t first;
    pthread_t second;
    pthread_create(&first, NULL, send_late, NULL);
    pthread_create(&second, NULL, receive_in_thread, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

/* Rank 0 computes until it gets a signal, while the others wait for it. */
static void waiting(void)
{
    sigset_t go_on;
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go_on, NULL);
    if (rank == 1)
        send_to(0, 5);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        sigwait(&go_on, &value);
        receive_from(1, 5);
    }
    for (int other = 1; rank == 0 && other < size; other++)
        send_to(other, 3);
    if (rank > 0)
        receive_from(0, 3);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } programs[] = {{"ring", ring},     {"tags", tags},       {"pair", pair},      {"collective", collective},
                    {"unsafe", unsafe}, {"threads", threads}, {"waiting", waiting}};
    int provided;
    MPI_Init_thread(NULL, NULL, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    correct = argc > 2;
    for (int i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(argv[1], programs[i].name) == 0)
            programs[i].play();
    return MPI_Finalize();
}
