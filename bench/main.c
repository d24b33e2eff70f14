/* The benchmark's command line: which rows to run, at which sizes. */
#include "benchmark.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: mpiexec -n RANKS tern-benchmark [OPTION...] [ROW[:SIZE,...]...]\n"
    "Times each row at each size, as in pingpong:8,4K,1M. With no rows, all but idle and threads.\n"
    "Prints microseconds, and the nanoseconds between the two cores before and after each trial.\n"
    "\n"
    "  --seconds S   spend about S seconds on each trial (default 0.06)\n"
    "  --sizes LIST  the sizes of rows that are given none\n"
    "  --tail        also time single iterations, for the 99th percentile\n"
    "  --start       only start and finalize MPI\n"
    "  --help        print this\n"
    "\n"
    "Rows:\n";

static const struct row *const row_lists[] = {startup_rows, message_rows, datatype_rows, collective_rows,
                                              window_rows,  file_rows,    NULL};

enum {
    DISTANCE_ROUND_TRIPS = 200
};

struct choice {
    const struct row *row;
    int bytes;
};

static struct {
    struct choice *choices;
    int count;
    const char *sizes;
    double seconds;
    bool with_tail, only_start, help, with_threads;
    char complaint[256];
} plan = {.seconds = 0.06};

/* The rows of all lists in turn, then NULL. */
static const struct row *row_at(int index)
{
    for (const struct row *const *list = row_lists; *list; list++)
        for (const struct row *row = *list; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static void complain(const char *what, const char *word)
{
    if (!plan.complaint[0])
        snprintf(plan.complaint, sizeof plan.complaint, "%s \"%s\"; --help lists the rows and options", what,
                 word);
}

static void choose(const struct row *row, int bytes)
{
    if (row->flags & ROW_FIRST && plan.count > 0)
        complain("no other row may come before", row->name);
    if (row->flags & ROW_ONE_SIZE && bytes != row->default_bytes)
        complain("no size can be chosen for", row->name);
    struct choice *choices = realloc(plan.choices, (size_t)(plan.count + 1) * sizeof *choices);
    if (!choices)
        abort();
    choices[plan.count++] = (struct choice){row, bytes};
    plan.choices = choices;
    plan.with_threads |= (row->flags & ROW_THREADS) != 0;
}

static int parse_size(const char *text)
{
    char *unit;
    long value = strtol(text, &unit, 10);
    int shift = 0;
    if (unit != text && *unit && strchr("kKmMgG", *unit)) {
        shift = strchr("kK", *unit) ? 10 : strchr("mM", *unit) ? 20 : 30;
        unit++;
    }
    if (unit != text && !*unit && value >= 0 && value <= INT_MAX >> shift)
        return (int)(value << shift);
    complain("a size is a number of bytes under 2G, with an optional K, M or G, not", text);
    return 0;
}

static void choose_sizes(const struct row *row, const char *sizes)
{
    char *copy = strdup(sizes);
    for (char *rest = copy; rest;)
        choose(row, parse_size(strsep(&rest, ",")));
    free(copy);
}

static void choose_usual_sizes(const struct row *row)
{
    if (plan.sizes && !(row->flags & ROW_ONE_SIZE))
        choose_sizes(row, plan.sizes);
    else
        choose(row, row->default_bytes);
}

static void parse_row(char *text)
{
    const char *name = strsep(&text, ":");
    const struct row *row;
    for (int i = 0; (row = row_at(i)) && strcmp(row->name, name) != 0; i++)
        continue;
    if (!row)
        complain("there is no row", name);
    else if (text)
        choose_sizes(row, text);
    else
        choose_usual_sizes(row);
}

static void parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, 's'}, {"sizes", required_argument, NULL, 'z'},
        {"tail", no_argument, NULL, 't'},          {"start", no_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},          {0}};
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        plan.with_tail |= option == 't';
        plan.only_start |= option == 'i';
        plan.help |= option == 'h';
        if (option == 'z')
            plan.sizes = optarg;
        if (option == '?')
            complain("unknown or incomplete option", argv[optind - 1]);
        if (option == 's') {
            char *end;
            plan.seconds = strtod(optarg, &end);
            if (*end || !(plan.seconds > 0 && plan.seconds <= 3600))
                complain("--seconds needs a number above 0 and up to 3600, not", optarg);
        }
    }
    for (int i = optind; i < argc; i++)
        parse_row(argv[i]);
    const struct row *row;
    for (int i = 0; optind == argc && (row = row_at(i)); i++)
        if (row->flags & ROW_FIRST || !(row->flags & (ROW_THREADS | ROW_ONCE)))
            choose_usual_sizes(row);
}

static void run_plan(int rank, int ranks)
{
    if (rank == 0)
        printf(BENCHMARK_TRIALS BENCHMARK_HEADING "\n", plan.count);
    for (const struct choice *choice = plan.choices; choice < plan.choices + plan.count; choice++) {
        bool is_first = choice->row->flags & ROW_FIRST;
        double before = is_first ? 0 : core_distance(DISTANCE_ROUND_TRIPS);
        struct timing timing = run_trial(choice->row, choice->bytes, plan.seconds, plan.with_tail);
        double after = core_distance(DISTANCE_ROUND_TRIPS);
        if (rank == 0) {
            printf(BENCHMARK_PRINT, choice->row->name, choice->bytes, ranks, timing.median * 1e6,
                   timing.first * 1e6, timing.tail * 1e6, is_first ? after : before, after);
            fflush(stdout);
        }
    }
}

int main(int argc, char **argv)
{
    parse_arguments(argc, argv);
    if (plan.help) {
        fputs(usage, stdout);
        for (int i = 0; row_at(i); i++)
            printf("  %-17s %s\n", row_at(i)->name, row_at(i)->meaning);
        return 0;
    }

    int wanted = plan.with_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    require(provided >= wanted, "this MPI does not provide MPI_THREAD_MULTIPLE");
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks < 2 && !plan.only_start && !plan.complaint[0])
        strcpy(plan.complaint, "it takes two ranks or more: mpiexec -n 2 tern-benchmark");

    if (plan.complaint[0] && rank == 0)
        fprintf(stderr, "benchmark: %s\n", plan.complaint);
    if (!plan.complaint[0] && !plan.only_start)
        run_plan(rank, ranks);
    MPI_Finalize();
    return plan.complaint[0] && rank == 0 ? 2 : 0;
}
