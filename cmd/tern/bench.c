/* `tern bench`: sweeps the benchmark's rows over sizes, and finds the size from which MPI_Send waits. */
#include "chart.h"
#include "command.h"
#include "measure.h"

#include "base/memory.h"
#include "bench/output.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Each launch of the search narrows the range by this factor. */
    SEARCH_STEPS = 8,
    LARGEST_SEARCHED = 64 << 20,
    /* Values of the crossover that are not sizes. */
    NOT_SEARCHED = -1,
    NEVER_WAITS = -2
};

struct results {
    struct samples samples;
    int crossover; /* the smallest size at which MPI_Send waits for its receive */
};

static const struct sample *find_sample(const struct samples *samples, const char *row, int bytes)
{
    for (const struct sample *each = samples->items; each < samples->items + samples->count; each++)
        if (strcmp(each->row, row) == 0 && (each->bytes == bytes || bytes < 0))
            return each;
    return NULL;
}

/* MPI_Send returns by itself at `returns` bytes, and waits at `waits`. */
struct bracket {
    int returns, waits;
};

static void narrow(struct bracket *bracket, char *const launch[], const int sizes[], int count)
{
    char row[256] = "late_receiver";
    for (int i = 0; i < count; i++)
        snprintf(row + strlen(row), sizeof row - strlen(row), "%c%d", i ? ',' : ':', sizes[i]);
    struct samples samples = measure(launch, (char *[]){"--seconds", "0.002", row, NULL}, false);
    /* From the largest down, because a disturbance can only make a send that returns look as if it waited. */
    for (int i = samples.count - 1; i >= 0; i--) {
        if (fmin(samples.items[i].median, samples.items[i].first) < LATE_RECEIVER_SECONDS * 1e6) {
            bracket->returns = samples.items[i].bytes;
            break;
        }
        bracket->waits = samples.items[i].bytes;
    }
    free(samples.items);
}

static int find_crossover(char *const launch[])
{
    struct bracket bracket = {-1, NEVER_WAITS};
    int sizes[SEARCH_STEPS] = {0};
    for (int i = 1; i < SEARCH_STEPS; i++)
        sizes[i] = LARGEST_SEARCHED >> 3 * (SEARCH_STEPS - 1 - i);
    narrow(&bracket, launch, sizes, SEARCH_STEPS);
    while (bracket.waits > bracket.returns + 1 && bracket.returns >= 0) {
        int step = (bracket.waits - bracket.returns + SEARCH_STEPS - 1) / SEARCH_STEPS;
        int count = 0;
        for (int size = bracket.returns + step; size < bracket.waits; size += step)
            sizes[count++] = size;
        narrow(&bracket, launch, sizes, count);
    }
    return bracket.waits;
}

static void print_row_tables(const struct samples *samples)
{
    for (const struct sample *each = samples->items; each < samples->items + samples->count; each++) {
        if (each == samples->items || strcmp(each->row, each[-1].row) != 0)
            printf("\n%-16s %12s %12s %12s %10s\n", each->row, "median", "99%", "first call", "MB/s");
        printf("%16s %12.3f %12.3f %12.3f %10.0f\n", size_as_text(each->bytes).text, each->median, each->tail,
               each->first, each->median > 0 ? each->bytes / each->median : 0);
    }
}

static void print_send_beside_ssend(const struct results *results)
{
    const struct samples *samples = &results->samples;
    printf("\n%-16s %12s %12s\n", "half round trip", "MPI_Send", "MPI_Ssend");
    for (const struct sample *send = samples->items; send < samples->items + samples->count; send++) {
        const struct sample *ssend = find_sample(samples, "ssend", send->bytes);
        if (ssend && strcmp(send->row, "pingpong") == 0)
            printf("%16s %12.3f %12.3f%s\n", size_as_text(send->bytes).text, send->median, ssend->median,
                   results->crossover >= 0 && send->bytes >= results->crossover
                       ? "  both wait for the receive"
                       : "");
    }
    if (results->crossover == NEVER_WAITS)
        printf("MPI_Send did not wait for its receive at any size up to %s.\n",
               size_as_text(LARGEST_SEARCHED).text);
    else
        printf("From %d bytes (^ below), MPI_Send waits for its receive, as MPI_Ssend always does.\n",
               results->crossover);
}

static void print_distance(const struct samples *samples)
{
    double nearest = samples->items[0].distance_after;
    double farthest = nearest;
    for (const struct sample *each = samples->items; each < samples->items + samples->count; each++) {
        nearest = each->distance_after < nearest ? each->distance_after : nearest;
        farthest = each->distance_after > farthest ? each->distance_after : farthest;
    }
    if (nearest > 0)
        printf("A cache line took %.0f to %.0f ns between the first and the last rank.%s\n", nearest,
               farthest, farthest > 2 * nearest ? " The ranks or their cores moved, so times vary." : "");
}

static void print_text(const struct results *results)
{
    printf("Microseconds for one operation, on %d ranks.\n", results->samples.items[0].ranks);
    print_distance(&results->samples);
    print_row_tables(&results->samples);
    if (results->crossover != NOT_SEARCHED)
        print_send_beside_ssend(results);
    print_chart(&results->samples, results->crossover);
}

static void print_csv(const struct results *results)
{
    const struct samples *samples = &results->samples;
    puts("row,bytes,ranks,median_us,p99_us,first_us,core_distance_ns");
    for (const struct sample *each = samples->items; each < samples->items + samples->count; each++)
        printf("%s,%d,%d,%.4f,%.4f,%.4f,%.0f\n", each->row, each->bytes, each->ranks, each->median,
               each->tail, each->first, each->distance_after);
}

static void print_json(const struct results *results)
{
    const struct samples *samples = &results->samples;
    json_t *list = json_array();
    for (const struct sample *each = samples->items; each < samples->items + samples->count; each++)
        json_array_append_new(list,
                              json_pack("{ss si si sf sf sf sf}", "row", each->row, "bytes", each->bytes,
                                        "ranks", each->ranks, "median_us", each->median, "p99_us", each->tail,
                                        "first_us", each->first, "core_distance_ns", each->distance_after));
    json_t *all =
        json_pack("{ss so so}", "version", TERN_VERSION, "send_waits_from_bytes",
                  results->crossover >= 0 ? json_integer(results->crossover) : json_null(), "samples", list);
    json_dumpf(all, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(all);
}

struct request {
    struct texts launch, arguments;
    void (*print)(const struct results *results);
};

static void add_pair(struct texts *words, const char *option, const char *value)
{
    texts_add(words, option);
    texts_add(words, value);
}

static void parse_options(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"hostfile", required_argument, NULL, 'f'}, {"sizes", required_argument, NULL, 'z'},
        {"seconds", required_argument, NULL, 's'},  {"csv", no_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},           {0}};
    const char *ranks = "2";
    const char *sizes = "8,64,256,1K,4K,16K,64K,256K,1M,4M";
    const char *seconds = "0.03";
    for (int option; (option = command_option(argc, argv, "n:", options)) != -1;) {
        if (option == 'n')
            ranks = optarg;
        else if (option == 'f')
            add_pair(&request->launch, "--hostfile", optarg);
        else if (option == 'z')
            sizes = optarg;
        else if (option == 's')
            seconds = optarg;
        else
            request->print = option == 'c' ? print_csv : print_json;
    }
    add_pair(&request->launch, "-n", ranks);
    add_pair(&request->arguments, "--sizes", sizes);
    add_pair(&request->arguments, "--seconds", seconds);
    texts_add(&request->arguments, "--tail");
}

static struct request parse_request(int argc, char **argv)
{
    static const char *const usual_rows[] = {"pingpong", "ssend", "stream", "bcast", "allreduce", "alltoall"};
    struct request request = {.print = print_text};
    int own = 1;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    parse_options(&request, own, argv);
    for (int i = optind; i < own; i++)
        texts_add(&request.arguments, argv[i]);
    for (int i = 0; optind == own && i < LENGTH_OF(usual_rows); i++)
        texts_add(&request.arguments, usual_rows[i]);
    for (int i = own + 1; i < argc; i++)
        texts_add(&request.launch, argv[i]);
    return request;
}

static int bench_main(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    struct results results = {measure(request.launch.items, request.arguments.items, true), NOT_SEARCHED};
    if (request.print != print_csv && find_sample(&results.samples, "pingpong", -1) &&
        find_sample(&results.samples, "ssend", -1)) {
        draw_progress(results.samples.count, results.samples.count + 1, "the size from which MPI_Send waits");
        results.crossover = find_crossover(request.launch.items);
        draw_progress(1, 1, "");
    }
    request.print(&results);
    free(results.samples.items);
    texts_free(&request.launch);
    texts_free(&request.arguments);
    return 0;
}

const struct command bench_command = {
    .name = "bench",
    .summary = "measure messages and collectives on this host or a hostfile",
    .usage =
        "usage: tern bench [OPTION...] [ROW[:SIZE,...]...] [-- MPIEXEC OPTION...]\n"
        "Times each row at each size: the median, the 99th percentile, and the first call apart.\n"
        "The usual rows are pingpong, ssend, stream, bcast, allreduce and alltoall; `tern-benchmark --help`\n"
        "lists all. Rows for two ranks use the first and the last. With both pingpong and ssend, it also\n"
        "finds the size from which MPI_Send waits for its receive.\n"
        "\n"
        "  -n RANKS          the number of ranks (default 2)\n"
        "  --hostfile FILE   the hosts to run on\n"
        "  --sizes LIST      as in 8,4K,1M (default: ten sizes from 8 to 4M)\n"
        "  --seconds S       the time to spend on each row and size (default 0.03)\n"
        "  --csv, --json     print data instead of tables and curves\n",
    .main = bench_main,
};
