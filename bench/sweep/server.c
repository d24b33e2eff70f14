/* Times points on request. Between requests every rank sleeps on a pipe of its own, so the jobs of several
 * libraries can stay alive and take turns point by point, at one distance between the cores.
 *
 * The pipes are in the folder $SWEEP_PIPES, and $SWEEP_CAPACITY is the bytes of a buffer. Rank 0 writes to
 * `replies`: a line "GROUP CASE UNIT LARGEST" for each case, an empty line, and then
 * "MICROSECONDS BEFORE AFTER" for each request "CASE BYTES SECONDS CHECK REWRITE". */
#include "sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    MOST_CASES = 512,
    CACHE_LINE = 64,
    DISTANCE_ROUND_TRIPS = 16,
    LARGEST_SLOW = 5 << 20,
    /* A persistent request is made for many starts, and a library may spend its first ones on setting up. */
    SETTLING_STARTS = 4,
    /* When the ranks' buffers add up to this, one call is long enough to time. */
    ONE_CALL_BYTES = 16 << 20,
};

static const struct {
    const char *name;
    const struct operation *operations;
} groups[] = {{"messages", message_operations},     {"collectives", collective_operations},
              {"neighbours", neighbour_operations}, {"reductions", reduction_operations},
              {"datatypes", datatype_operations},   {"windows", window_operations}};

static const struct {
    int flag;
    const char *suffix;
} variants[] = {{0, ""},
                {NONBLOCKING, ".nonblocking"},
                {PERSISTENT, ".persistent"},
                {UNALIGNED, ".unaligned"},
                {CREATED, ".created"},
                {BY_HAND, ".as_packed_by_hand"}};

/* main.f90 and in_python.py have these, in this order. */
static const char *const foreign_names[] = {"send", "sendrecv", "barrier", "bcast", "allreduce", "alltoall"};

static struct sweep_case {
    char name[64];
    const char *group;
    const struct operation *operation;
    int variant, foreign_number;
} cases[MOST_CASES];
static int case_count;

size_t capacity;
char *scratch;
static struct buffer source;
static char *destination;
static MPI_Request requests[2]; /* one for each root */
static foreign_loop *foreign;
static int foreign_number, rewrites;

static int number_in_other_languages(const char *name)
{
    for (int i = 0; i < LENGTH(foreign_names); i++)
        if (strcmp(foreign_names[i], name) == 0)
            return i;
    return -1;
}

static void add_cases(const char *group, const struct operation *operation)
{
    for (int i = 0; i < LENGTH(variants); i++) {
        struct sweep_case new = {.group = group, .operation = operation, .variant = variants[i].flag};
        snprintf(new.name, sizeof new.name, "%s%s", operation->name, variants[i].suffix);
        new.foreign_number = number_in_other_languages(new.name);
        require(case_count < MOST_CASES, "there are more cases than MOST_CASES");
        if ((operation->flags & new.variant) == new.variant && (!foreign || new.foreign_number >= 0))
            cases[case_count++] = new;
    }
}

static const struct element *element_of(const struct operation *operation)
{
    return operation->element ? operation->element : &byte_element;
}

static size_t spread_of(const struct operation *operation, int ranks)
{
    return operation->spread == PER_RANK ? ranks : operation->spread ? operation->spread : 1;
}

static void announce_cases(FILE *replies, int ranks)
{
    for (const struct sweep_case *each = cases; each < cases + case_count; each++) {
        const struct operation *operation = each->operation;
        int unit = operation->unit ? operation->unit : element_of(operation)->bytes;
        size_t largest = capacity / spread_of(operation, ranks);
        if (operation->flags & SLOW && largest > LARGEST_SLOW)
            largest = LARGEST_SLOW;
        fprintf(replies, "%s %s %d %zu\n", each->group, each->name, unit,
                operation->flags & ONE_SIZE ? 0 : largest);
    }
    fputc('\n', replies);
}

static void choose_root(struct point *point, long turn)
{
    bool is_last = point->operation->flags & ROOTED && turn % 2;
    point->root = is_last ? point->trial.ranks - 1 : 0;
    point->request = &requests[is_last];
}

/* Takes every line of `out` from the other core's cache, as a program that computed new data would. */
static void rewrite(const struct point *point)
{
    volatile char *out = point->trial.out;
    for (size_t i = 0; i < point->span; i += CACHE_LINE)
        out[i] = out[i];
}

static void repeat(struct trial *trial, long iterations)
{
    struct point *point = (struct point *)trial;
    if (foreign) {
        foreign(foreign_number, (int)iterations, trial->out, trial->in, trial->count);
        return;
    }
    for (long i = 0; i < iterations; i++) {
        choose_root(point, i);
        if (rewrites)
            rewrite(point);
        if (point->variant == PERSISTENT)
            MPI_Start(point->request);
        else
            point->operation->call(point);
        if (point->variant & (NONBLOCKING | PERSISTENT))
            MPI_Wait(point->request, MPI_STATUS_IGNORE);
    }
}

static void invert(const struct point *point)
{
    for (size_t i = 0; point->is_check && i < point->span; i++)
        point->trial.out[i] = (char)~point->trial.out[i];
}

/* The data is wrong meanwhile, to show up a library that saves time by copying some of it only now. */
static void make_requests(struct point *point)
{
    invert(point);
    for (int turn = 0; turn < (point->operation->flags & ROOTED ? 2 : 1); turn++) {
        choose_root(point, turn);
        point->operation->call(point);
    }
    invert(point);
}

static struct point prepare(const struct sweep_case *chosen, int bytes, bool is_check)
{
    const struct operation *operation = chosen->operation;
    struct point point = {new_trial(bytes), operation, element_of(operation), .variant = chosen->variant};
    struct trial *trial = &point.trial;
    if (operation->flags & ONE_SIZE)
        trial->bytes = point.element->bytes;
    trial->type = point.element->type;
    trial->count = trial->bytes / point.element->bytes;
    point.span = trial->bytes * spread_of(operation, trial->ranks);
    require(point.span <= capacity, "the size is too large for the buffers");
    point.is_check = is_check;
    point.left = (trial->rank + trial->ranks - 1) % trial->ranks;
    point.right = (trial->rank + 1) % trial->ranks;
    point.op = operation->op;
    foreign_number = chosen->foreign_number;

    /* The period is odd, and a shift by it leaves the data the same. */
    size_t shift = point.variant == UNALIGNED ? (size_t)PERIOD * point.element->bytes : 0;
    fill(&source, point.element, trial->rank, shift + point.span);
    trial->out = source.start + shift;
    trial->in = destination + 3 * shift;
    if (operation->flags & IN_PLACE)
        memcpy(trial->in, trial->out, point.span);
    else if (is_check)
        memset(trial->in, UNTOUCHED, point.span);

    if (operation->prepare)
        operation->prepare(&point);
    requests[0] = requests[1] = MPI_REQUEST_NULL;
    if (point.variant == PERSISTENT)
        make_requests(&point);
    return point;
}

static void finish(struct point *point)
{
    for (int i = 0; i < LENGTH(requests); i++)
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
    if (point->operation->finish)
        point->operation->finish(point);
}

static void check(const struct sweep_case *chosen, int bytes)
{
    struct point point = prepare(chosen, bytes, true);
    MPI_Barrier(MPI_COMM_WORLD);
    repeat(&point.trial, 1);
    finish(&point);
    choose_root(&point, 0);
    for (long i = 0; point.operation->expected && i < (long)point.span / point.element->bytes; i++) {
        double expected = point.operation->expected(&point, i);
        double found = point.element->load(point.trial.in, i);
        /* Only long products are rounded. */
        if (isnan(expected) || fabs(found - expected) <= 1e-12 * expected)
            continue;
        char complaint[192];
        snprintf(complaint, sizeof complaint, "wrong result: element %ld on rank %d is %g, not %g", i,
                 point.trial.rank, found, expected);
        require(false, complaint);
    }
}

static void time_point(const struct sweep_case *chosen, int bytes, double seconds, FILE *replies)
{
    struct point point = prepare(chosen, bytes, false);
    struct row row = {.operations = 1, .repeat = repeat};
    if (point.variant == PERSISTENT)
        repeat(&point.trial, SETTLING_STARTS);
    if (point.span * point.trial.ranks >= ONE_CALL_BYTES) {
        row.flags = ROW_ONCE;
        time_trial(&row, &point.trial, seconds, false);
    }
    double before = core_distance(DISTANCE_ROUND_TRIPS);
    double median = time_trial(&row, &point.trial, seconds, false).median;
    double after = core_distance(DISTANCE_ROUND_TRIPS);
    finish(&point);
    /* Once rank 0 has replied, the next library's turn begins. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (replies)
        fprintf(replies, "%.5f %.0f %.0f\n", median * 1e6, before, after);
}

static const struct sweep_case *find_case(const char *name)
{
    int i = 0;
    while (i < case_count && strcmp(cases[i].name, name) != 0)
        i++;
    require(i < case_count, "there is no such case");
    return &cases[i];
}

static FILE *open_pipe(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SWEEP_PIPES"), name);
    FILE *pipe = fopen(path, mode);
    require(pipe != NULL, "cannot open a pipe in $SWEEP_PIPES");
    setlinebuf(pipe);
    return pipe;
}

void serve(foreign_loop *loop)
{
    const char *bytes_text = getenv("SWEEP_CAPACITY");
    require(bytes_text && getenv("SWEEP_PIPES"), "this program is started by python3 -m bench.sweep");
    capacity = strtoul(bytes_text, NULL, 10);
    source.start = reserve(capacity);
    destination = reserve(capacity);
    scratch = reserve(2 * capacity);
    foreign = loop;
    struct trial job = new_trial(0);
    for (int i = 0; i < LENGTH(groups); i++)
        for (const struct operation *each = groups[i].operations; each->name; each++)
            if (job.ranks == 2 || !(each->flags & PAIR))
                add_cases(groups[i].name, each);

    char name[64];
    snprintf(name, sizeof name, "%d", job.rank);
    FILE *orders = open_pipe(name, "r");
    FILE *replies = job.rank == 0 ? open_pipe("replies", "w") : NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (replies)
        announce_cases(replies, job.ranks);
    int bytes;
    int with_check;
    double seconds;
    while (fscanf(orders, "%63s %d %lf %d %d", name, &bytes, &seconds, &with_check, &rewrites) == 5) {
        if (with_check)
            check(find_case(name), bytes);
        time_point(find_case(name), bytes, seconds, replies);
    }
    free_windows();
    fclose(orders);
    if (replies)
        fclose(replies);
}
