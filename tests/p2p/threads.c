/* Threads that share a communicator, threads on their own, and threads that wait on each other. */
// ranks: 1 2
// env: TERN_WAIT=sleep
// env: TERN_DIRECT=always
#include <mpi.h>

#include "pattern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    THREADS = 6,
    ROUNDS = 150
};

static MPI_Comm comms[THREADS];
static int other, ring_of_threads_total;

static void *exchange(void *argument)
{
    int thread = (int)(intptr_t)argument;
    uint64_t seed = (uint64_t)thread;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = round % 3 ? comms[thread] : MPI_COMM_WORLD;
        int bytes = (int)random_below(&seed, round % 10 ? 2000 : 300000);
        unsigned char *out = pattern_make(thread + round, bytes);
        unsigned char *in = malloc(bytes + 1);
        MPI_Request send;
        MPI_Message message;
        MPI_Isend(out, bytes, MPI_BYTE, other, thread, comm, &send);
        if (round % 2) {
            MPI_Recv(in, bytes, MPI_BYTE, other, thread, comm, MPI_STATUS_IGNORE);
        } else {
            MPI_Mprobe(MPI_ANY_SOURCE, thread, comm, &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(in, bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        }
        for (int done = 0; !done;)
            MPI_Test(&send, &done, MPI_STATUS_IGNORE);
        pattern_check(in, thread + round, bytes);
        int sum;
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_MAX, comms[thread]);
        CHECK_EQUAL(sum, round);
        free(in);
        free(out);
    }
    return NULL;
}

static void *pass_token(void *argument)
{
    int thread = (int)(intptr_t)argument;
    int token = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (thread > 0)
            MPI_Recv(&token, 1, MPI_INT, 0, thread, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        token++;
        MPI_Ssend(&token, 1, MPI_INT, 0, (thread + 1) % THREADS, MPI_COMM_SELF);
        if (thread == 0)
            MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
    if (thread == 0)
        ring_of_threads_total = token;
    return NULL;
}

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *poll_until(void *stop)
{
    for (int found; !*(atomic_bool *)stop;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    return NULL;
}

/* Another thread pairs the two sides while the receive is being started, which must still make one round. */
static void start_partitions_beside_a_poller(void)
{
    atomic_bool stop = false;
    pthread_t poller;
    CHECK_EQUAL(pthread_create(&poller, NULL, poll_until, &stop), 0);
    for (int attempt = 0; attempt < 20 * ROUNDS; attempt++) {
        int out = 0, in = 0;
        MPI_Request send, receive;
        MPI_Precv_init(&in, 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &receive);
        MPI_Psend_init(&out, 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &send);
        for (out = 1; out <= 2; out++) {
            if (out == 1)
                MPI_Start(&receive);
            MPI_Start(&send);
            MPI_Pready(0, send);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            if (out == 2) {
                /* This message follows the partition, which must have found no receive. */
                MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF,
                             MPI_STATUS_IGNORE);
                CHECK_EQUAL(in, 1);
                MPI_Start(&receive);
            }
            MPI_Wait(&receive, MPI_STATUS_IGNORE);
            CHECK_EQUAL(in, out);
        }
        MPI_Request_free(&send);
        MPI_Request_free(&receive);
    }
    stop = true;
    pthread_join(poller, NULL);
}

int main(void)
{
    int provided;
    int rank;
    int size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQUAL(provided, MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    other = size - 1 - rank;
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    in_threads(exchange);
    in_threads(pass_token);
    start_partitions_beside_a_poller();
    CHECK_EQUAL(ring_of_threads_total, THREADS * ROUNDS);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
