/* The benchmark: standard MPI only, so that the same source measures Tern and every other library.
 * A row is one communication pattern. A trial is a row at one size, with the buffers and objects it needs. */
#pragma once

#include "output.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

struct trial {
    int bytes, rank, ranks;
    /* Rows between two ranks use the first and the last, which are the farthest apart. -1 on the others. */
    int partner;
    char *out, *in;
    int count;
    MPI_Datatype type;
    MPI_Comm comms[2];
    MPI_Win window;
    MPI_File file;
    long turn;          /* iterations so far, for rows that rotate a root or stamp their data */
    double own_seconds; /* added to by a row that times only a part of each iteration */
};

enum row_flag {
    ROW_PAIR = 1 << 0,      /* only the first and the last rank take part */
    ROW_OWN_CLOCK = 1 << 1, /* its time is `own_seconds` */
    ROW_ONCE = 1 << 2,      /* one iteration, with no warming up */
    ROW_THREADS = 1 << 3,   /* needs MPI_THREAD_MULTIPLE, which slows the other rows of some libraries */
    ROW_FIRST = 1 << 4,     /* must come before any other communication */
    ROW_ONE_SIZE = 1 << 5,
};

struct row {
    const char *name;
    int default_bytes;
    int operations; /* in one iteration: times are per operation */
    int flags;
    void (*prepare)(struct trial *trial);
    void (*repeat)(struct trial *trial, long iterations);
    void (*finish)(struct trial *trial); /* checks results and frees what `run_trial` does not; may be NULL */
    const char *meaning;
};

/* Each list ends with a row that has no name. */
extern const struct row startup_rows[], message_rows[], datatype_rows[], collective_rows[], window_rows[],
    file_rows[];

/* Seconds for one operation, valid on rank 0. */
struct timing {
    double median, first, tail;
};

/* Collective. Spends about `seconds` on the row, and as long again for the 99th percentile if `with_tail`. */
struct timing run_trial(const struct row *row, int bytes, double seconds, bool with_tail);

/* The parts of `run_trial`, for a caller that prepares the trial and keeps the buffers itself. */
struct trial new_trial(int bytes);
struct timing time_trial(const struct row *row, struct trial *trial, double seconds, bool with_tail);

/* Collective. Nanoseconds for a cache line to go from the first rank to the last, or 0 if they have no two
 * cores of one host. Valid on rank 0. It is the median of a few samples of `round_trips` each. */
double core_distance(int round_trips);

double read_clock(clockid_t clock);
double now(void);
double median_of(double *values, int count);
void compute_for(double seconds);
void sleep_for(double seconds);

/* Gives the trial `out` and `in` buffers of this size, zeroed and with their pages present. */
void allocate_buffers(struct trial *trial, size_t bytes);

/* Buffers of `trial->bytes`, sent as bytes. */
void prepare_bytes(struct trial *trial);

/* Round trips of `trial->count` elements of `trial->type`. */
void repeat_pingpong(struct trial *trial, long iterations);

/* Ends the job with this message unless `holds`. */
void require(bool holds, const char *complaint);
