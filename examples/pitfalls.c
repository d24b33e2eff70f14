/* Common ways to lose time in MPI, for `tern report` to find. Each has a twin without the fault:
 *
 *     mpiexec -n 2 --trace slow ./pitfalls late-sender         &&  tern report slow
 *     mpiexec -n 2 --trace fast ./pitfalls late-sender fixed   &&  tern report fast
 *
 * Sleeping stands in for computing, so the results do not depend on the machine's speed. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    KIB = 1024,
    STEPS = 10
};

static int rank, size;
static bool fixed;
static char out[8 * KIB * KIB], in[8 * KIB * KIB];

static void compute(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

/* Rank 0 needs rank 1's result, which rank 1 sends only after some unrelated work. */
static void produce(void)
{
    if (!fixed)
        compute(20);
    MPI_Send(out, KIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    if (fixed)
        compute(20);
}

static void late_sender(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            produce();
        if (rank == 0) {
            compute(fixed ? 30 : 5);
            MPI_Recv(in, KIB, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void poll_loop(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            produce();
        if (rank == 0) {
            MPI_Request request;
            MPI_Irecv(in, KIB, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
            compute(fixed ? 30 : 10);
            for (int done = 0; !done;)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
    }
}

/* A halo exchange and a sum, in which the last rank has more than its share of the work. */
static void unbalanced(void)
{
    for (int step = 0; step < STEPS; step++) {
        MPI_Sendrecv(out, 4 * KIB, MPI_BYTE, (rank + 1) % size, 0, in, 4 * KIB, MPI_BYTE,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        compute(fixed ? 20 : rank == size - 1 ? 30 : 10);
        MPI_Allreduce(MPI_IN_PLACE, &(double){1}, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void send_to_busy_rank(int bytes, bool posts_early)
{
    if (rank == 0) {
        compute(20);
        MPI_Send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Request request;
        compute(posts_early ? 0 : 100);
        MPI_Irecv(in, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        compute(posts_early ? 100 : 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void eager_limit(void)
{
    send_to_busy_rank(fixed ? 64 * KIB : 64 * KIB + 8, false);
}

static void late_receiver(void)
{
    send_to_busy_rank(KIB * KIB, fixed);
}

/* The kernel makes a buffer's pages when they are first written, which `main` has done only if `fixed`. */
static void first_call(void)
{
    for (int step = 0; step < STEPS; step++)
        MPI_Bcast(rank == 0 ? out : in, sizeof in, MPI_BYTE, 0, MPI_COMM_WORLD);
}

/* Rank 0 wants rank 1's last message first, so all the others must be kept for later. */
static void flood(void)
{
    int count = 20000;
    for (int tag = 0; rank == 1 && tag < count; tag++)
        (fixed && tag % 500 == 0 ? MPI_Ssend : MPI_Send)(out, 256, MPI_BYTE, 0, tag, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < count; i++)
        MPI_Recv(in, 256, MPI_BYTE, 1, fixed ? i : (i + count - 1) % count, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

/* The rest are at fault only in the way that they are run: on one core, over TCP, or on a lossy network. */

static void ping_pong(void)
{
    for (int trip = 0; trip < 10000 && rank < 2; trip++) {
        if (rank == 0)
            MPI_Send(out, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(in, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(out, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static void all_to_all(void)
{
    int each = (int)sizeof out / size < 64 * KIB ? (int)sizeof out / size : 64 * KIB;
    for (int step = 0; step < 5; step++)
        MPI_Alltoall(out, each, MPI_BYTE, in, each, MPI_BYTE, MPI_COMM_WORLD);
}

static const struct {
    const char *name;
    void (*run)(void);
} pitfalls[] = {
    {"late-sender", late_sender},
    {"poll-loop", poll_loop},
    {"unbalanced", unbalanced},
    {"eager-limit", eager_limit},
    {"late-receiver", late_receiver},
    {"first-call", first_call},
    {"flood", flood},
    {"ping-pong", ping_pong},
    {"all-to-all", all_to_all},
};

int main(int argc, char **argv)
{
    int count = sizeof pitfalls / sizeof pitfalls[0];
    int chosen = 0;
    while (chosen < count && (argc < 2 || strcmp(argv[1], pitfalls[chosen].name) != 0))
        chosen++;
    fixed = argc > 2 && strcmp(argv[2], "fixed") == 0;
    memset(out, 1, sizeof out);
    if (fixed)
        memset(in, 1, sizeof in);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool is_usable = chosen < count && size > 1;
    if (is_usable)
        pitfalls[chosen].run();
    if (!is_usable && rank == 0) {
        fputs("usage: mpiexec -n 2 pitfalls NAME [fixed], where NAME is one of:\n", stderr);
        for (int i = 0; i < count; i++)
            fprintf(stderr, "  %s\n", pitfalls[i].name);
    }
    MPI_Finalize();
    return is_usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
