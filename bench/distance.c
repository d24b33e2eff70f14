/* How far apart two ranks' cores are, measured without MPI by passing one cache line back and forth.
 * Cores on different chiplets are several times slower, and a hypervisor may move them at any moment, so
 * only times taken at the same distance can be compared. */
#include "benchmark.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SAMPLES = 7
};

struct board {
    _Alignas(128) _Atomic long ball;
    _Alignas(128) _Atomic int finished; /* the number of measurements that are over */
};

/* NULL on ranks of other hosts than rank 0's. */
static struct board *board;
static int rank, last;

static struct board *open_board(const char *name, int flags)
{
    int descriptor = shm_open(name, O_RDWR | flags, 0600);
    if (descriptor < 0)
        return NULL;
    void *memory = MAP_FAILED;
    if (ftruncate(descriptor, sizeof *board) == 0)
        memory = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

static void share_board(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    char name[64] = "";
    if (rank == 0) {
        snprintf(name, sizeof name, "/tern-benchmark-%d-%.9f", (int)getpid(), now());
        board = open_board(name, O_CREAT | O_EXCL);
    }
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank != 0)
        board = open_board(name, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && board)
        shm_unlink(name);
}

static int another_core(const cpu_set_t *allowed, int taken)
{
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (core != taken && CPU_ISSET(core, allowed))
            return core;
    return -1;
}

/* This rank's core, which is not its partner's; or -1 on both if there are not two. */
static int choose_core(const cpu_set_t *allowed)
{
    int core = board ? sched_getcpu() : -1;
    int mine[2] = {core, another_core(allowed, core)};
    int theirs[2];
    MPI_Sendrecv(mine, 2, MPI_INT, last - rank, 0, theirs, 2, MPI_INT, last - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (core < 0 || theirs[0] < 0)
        return -1;
    if (core != theirs[0])
        return core;
    int spare = rank == 0 ? theirs[1] : mine[1];
    return rank == 0 && spare >= 0 ? core : spare;
}

static double time_round_trips(int round_trips)
{
    static long hits;
    double start = now();
    for (int i = 0; i < 2 * round_trips; i++) {
        hits++;
        /* The ball carries no other data, so no ordering is needed. */
        if ((i % 2 == 0) == (rank == 0))
            atomic_store_explicit(&board->ball, hits, memory_order_relaxed);
        else
            while (atomic_load_explicit(&board->ball, memory_order_relaxed) < hits)
                continue;
    }
    return (now() - start) * 1e9 / (2 * round_trips);
}

static double measure_pair(int round_trips)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int core = choose_core(&allowed);
    if (core < 0)
        return 0;
    cpu_set_t pinned;
    CPU_ZERO(&pinned);
    CPU_SET(core, &pinned);
    sched_setaffinity(0, sizeof pinned, &pinned);
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = time_round_trips(round_trips);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return median_of(samples, SAMPLES);
}

double core_distance(int round_trips)
{
    static int measurements;
    if (measurements++ == 0)
        share_board();
    double nanoseconds = rank == 0 || rank == last ? measure_pair(round_trips) : 0;
    if (board && rank == 0) {
        board->finished = measurements;
        syscall(SYS_futex, &board->finished, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
    /* The others sleep: in a barrier they might spin on the two cores. */
    while (board && rank != last && board->finished < measurements)
        syscall(SYS_futex, &board->finished, FUTEX_WAIT, measurements - 1, NULL, NULL, 0);
    return nanoseconds;
}
