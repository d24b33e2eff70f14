/* Times one row. Iterations run in batches long enough to hide the clock; a batch counts as its slowest rank,
 * and the result is the median batch. */
#include "benchmark.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PAGE = 4096,
    BATCHES = 9,
    FEWEST_BATCHES = 3,
    MOST_TAIL_SAMPLES = 10000,
    /* Threads that share a core take turns of milliseconds, which a short batch would measure instead. */
    FEWEST_THREAD_ITERATIONS = 256,
};

double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void compute_for(double seconds)
{
    double end = now() + seconds;
    while (now() < end)
        continue;
}

void sleep_for(double seconds)
{
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median_of(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

void require(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "benchmark: %s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static char *allocate_pages(size_t bytes)
{
    bytes = (bytes / PAGE + 1) * PAGE;
    char *memory = aligned_alloc(PAGE, bytes);
    require(memory != NULL, "out of memory; choose a smaller size");
    /* Unlike memset, this cannot be turned into calloc, which would leave the pages absent. */
    explicit_bzero(memory, bytes);
    return memory;
}

void allocate_buffers(struct trial *trial, size_t bytes)
{
    trial->out = allocate_pages(bytes);
    trial->in = allocate_pages(bytes);
    /* Some processors move lines of zeros to memory a third faster than real data. */
    double *values = (double *)trial->out;
    for (size_t i = 0; i <= bytes / sizeof *values; i++)
        values[i] = (double)(i + 1) / 3;
}

void prepare_bytes(struct trial *trial)
{
    allocate_buffers(trial, (size_t)trial->bytes);
}

struct batch {
    double counted, elapsed;
};

static struct batch time_locally(const struct row *row, struct trial *trial, long iterations)
{
    trial->own_seconds = 0;
    double start = now();
    if (!(row->flags & ROW_PAIR) || trial->partner >= 0)
        row->repeat(trial, iterations);
    double elapsed = now() - start;
    double counted = row->flags & ROW_OWN_CLOCK ? trial->own_seconds : elapsed;
    return (struct batch){counted / (double)iterations / row->operations, elapsed};
}

/* The same on every rank, so that all take the same decisions. */
static struct batch time_batch(const struct row *row, struct trial *trial, long iterations)
{
    if (!(row->flags & ROW_FIRST))
        MPI_Barrier(MPI_COMM_WORLD);
    struct batch mine = time_locally(row, trial, iterations);
    struct batch slowest;
    MPI_Allreduce(&mine, &slowest, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

/* Also warms up. A batch must last long enough twice in a row, or one interruption would make all too short.
 */
static long choose_iterations(const struct row *row, struct trial *trial, double batch_seconds)
{
    long iterations = row->flags & ROW_THREADS ? FEWEST_THREAD_ITERATIONS : 1;
    for (int long_enough = 0; long_enough < 2;) {
        double elapsed = time_batch(row, trial, iterations).elapsed;
        if (elapsed > BATCHES * batch_seconds)
            break;
        long_enough = elapsed >= batch_seconds * 0.7 ? long_enough + 1 : 0;
        if (!long_enough)
            iterations *= elapsed < batch_seconds / 16 ? 8 : 2;
    }
    return iterations;
}

static double time_median(const struct row *row, struct trial *trial, long iterations, double seconds)
{
    double batches[BATCHES];
    int count = 0;
    for (double spent = 0; count < BATCHES && (count < FEWEST_BATCHES || spent < seconds); count++) {
        struct batch batch = time_batch(row, trial, iterations);
        batches[count] = batch.counted;
        spent += batch.elapsed;
    }
    return median_of(batches, count);
}

/* The 99th percentile of single iterations, on the rank where it is largest. */
static double time_tail(const struct row *row, struct trial *trial, long iterations)
{
    static double samples[MOST_TAIL_SAMPLES];
    int count = iterations < MOST_TAIL_SAMPLES ? (int)iterations : MOST_TAIL_SAMPLES;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        samples[i] = time_locally(row, trial, 1).counted;
    qsort(samples, (size_t)count, sizeof *samples, by_value);
    double tail;
    MPI_Allreduce(&samples[count * 99 / 100], &tail, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return tail;
}

struct trial new_trial(int bytes)
{
    struct trial trial = {.bytes = bytes, .count = bytes, .type = MPI_BYTE};
    MPI_Comm_rank(MPI_COMM_WORLD, &trial.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &trial.ranks);
    int last = trial.ranks - 1;
    trial.partner = trial.rank == 0 || trial.rank == last ? last - trial.rank : -1;
    return trial;
}

struct timing time_trial(const struct row *row, struct trial *trial, double seconds, bool with_tail)
{
    struct timing timing = {.first = time_batch(row, trial, 1).counted};
    if (row->flags & ROW_ONCE) {
        timing.median = timing.tail = timing.first;
    } else {
        long iterations = choose_iterations(row, trial, seconds / BATCHES);
        timing.median = time_median(row, trial, iterations, seconds);
        if (with_tail)
            timing.tail = time_tail(row, trial, iterations * BATCHES);
    }
    return timing;
}

struct timing run_trial(const struct row *row, int bytes, double seconds, bool with_tail)
{
    struct trial trial = new_trial(bytes);
    row->prepare(&trial);
    struct timing timing = time_trial(row, &trial, seconds, with_tail);
    if (row->finish)
        row->finish(&trial);
    free(trial.out);
    free(trial.in);
    return timing;
}
