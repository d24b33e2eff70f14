/* The sweep's program, in standard MPI. An operation is a row of a table, a case is one of its variants, and
 * a point is a case at one size. */
#pragma once

#include "../benchmark.h"

#include <math.h>

/* Open MPI 5 has the persistent collectives and partitioned messages, but calls itself MPI 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4 1
#else
#define HAS_MPI_4 0
#endif

enum {
    PERIOD = 101,     /* the data repeat after this many elements */
    UNTOUCHED = 0xff, /* each byte of `in` before a check */
    PER_RANK = -1,
};

/* What an operation reports as expected where the standard leaves the result open. */
#define ANYTHING ((double)NAN)

enum flag {
    /* Each of these is a variant, and gives one more case. */
    NONBLOCKING = 1 << 0,
    PERSISTENT = 1 << 1,
    UNALIGNED = 1 << 2,
    CREATED = 1 << 3, /* on a window from MPI_Win_create */
    BY_HAND = 1 << 4,

    PAIR = 1 << 5,   /* only for jobs of two ranks */
    ROOTED = 1 << 6, /* the first and the last rank are the root in turn */
    IN_PLACE = 1 << 7,
    ONE_SIZE = 1 << 8,
    SLOW = 1 << 9,     /* would take seconds at the largest sizes, which are left out */
    FETCHES = 1 << 10, /* its result is in `in`, not in the window */
    PING_PONG = PAIR | ROOTED,
};

struct element {
    MPI_Datatype type;
    int bytes;
    void (*store)(void *array, long index, double value);
    double (*load)(const void *array, long index);
};

extern const struct element byte_element, short_element, int_element, int64_element, float_element,
    double_element, long_double_element, complex_element, double_int_element;

struct point;

struct operation {
    const char *name; /* "X.as_Y" does the work of X by other means, so X should be no slower */
    void (*call)(struct point *point);
    double (*expected)(const struct point *point, long index); /* in `in`, after one call with root 0 */
    int flags;
    int spread;                    /* the buffers hold this many times the size, or PER_RANK; 0 is 1 */
    const struct element *element; /* NULL is bytes */
    MPI_Op op;
    int unit; /* sizes are multiples of this; 0 is the element's size */
    void (*prepare)(struct point *point), (*finish)(struct point *point);
};

struct point {
    struct trial trial; /* first, so that a pointer to it leads here */
    const struct operation *operation;
    const struct element *element;
    int variant;
    size_t span; /* the bytes of `out` and of `in` */
    bool is_check;
    int root, left, right;
    MPI_Op op;
    MPI_Request *request; /* where a nonblocking or persistent call puts its request */
};

static inline bool is_root(const struct point *point)
{
    return point->trial.rank == point->root;
}

/* Each list ends with an operation that has no name. */
extern const struct operation message_operations[], collective_operations[], neighbour_operations[],
    reduction_operations[], datatype_operations[], window_operations[];

/* Memory that lasts from point to point, because new pages would cost more than the timing. */
struct buffer {
    char *start;
    const struct element *element; /* of the data in it */
    size_t filled;
};

/* The largest span, and twice that much memory for any use. */
extern size_t capacity;
extern char *scratch;

char *reserve(size_t bytes);

/* Puts `datum(rank, index)` in the first `bytes`, unless that has been done. */
void fill(struct buffer *buffer, const struct element *element, int rank, size_t bytes);
double datum(int rank, long index);

/* The reduction of the data of ranks 0 to `ranks` - 1. */
double fold(MPI_Op op, int ranks, long index);

double expect_from_root(const struct point *point, long index);
double expect_reduced(const struct point *point, long index);
void call_send(struct point *point);
void wait_for_all(int count, MPI_Request *requests);
void call_allreduce(struct point *point);
void free_windows(void);

/* The buffer, count and type arguments of a call. */
#define OUT(point) (point)->trial.out, (point)->trial.count, (point)->trial.type
#define IN(point) (point)->trial.in, (point)->trial.count, (point)->trial.type

/* Calls the point's form of an MPI function, as in IN_FORM(point, Bcast, Ibcast, buffer, ...). */
#define IN_FORM(point, blocking, nonblocking, ...)                                                           \
    ((point)->variant == PERSISTENT    ? INITIALIZE(point, blocking, __VA_ARGS__)                            \
     : (point)->variant == NONBLOCKING ? MPI_##nonblocking(__VA_ARGS__, (point)->request)                    \
                                       : MPI_##blocking(__VA_ARGS__))
#if HAS_MPI_4
#define INITIALIZE(point, name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, (point)->request)
#define FORMS (NONBLOCKING | PERSISTENT)
#else
#define INITIALIZE(point, name, ...) MPI_ERR_OTHER
#define FORMS NONBLOCKING
#endif

/* Repeats one of the `foreign_names` in server.c, by its number, in another language. */
typedef void foreign_loop(int number, int iterations, void *out, void *in, int count);

/* Collective. Times the points that jobs.py asks for, until it closes the pipes. `loop` is NULL for C. */
void serve(foreign_loop *loop);
