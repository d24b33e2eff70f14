/* Writes report.html: the page, its script, and the trace as JSON. Sums cover the whole trace. The timeline
 * has a fixed budget, so that the page stays quick however long the trace is: past it, short calls are
 * merged into blocks and arrows are sampled. */
#include "outputs.h"

#include <jansson.h>

enum {
    BLOCK_BUDGET = 300000,
    ARROW_BUDGET = 60000,
    MATRIX_SIDE_LIMIT = 256,
    SERIES_LIMIT = 48,
    POINTS_PER_SERIES = 1000
};

#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PAGE_FOLDER "/" file "\"\n.byte 0\n.popsection");  \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_markup, "index.html");
EMBED(page_shared, "shared.js");
EMBED(page_timeline, "timeline.js");
EMBED(page_charts, "charts.js");
EMBED(page_main, "main.js");

/* Long lists are flat arrays of integers, which take the least room and parse fastest. */
static void add_integers(json_t *array, const int64_t values[], int count)
{
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_integer(values[i]));
}

#define ADD_INTEGERS(array, ...)                                                                             \
    add_integers(array, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static json_t *describe_findings(const struct findings *findings)
{
    json_t *all = json_array();
    EACH(each, findings->list)
        json_array_append_new(all, json_pack("{ss ss ss sI sI}", "title", each->title, "text", each->text,
                                             "remedy", each->remedy, "from", (json_int_t)each->from, "to",
                                             (json_int_t)each->to));
    return all;
}

static json_t *describe_sites(const struct trace *trace)
{
    json_t *all = json_array();
    EACH(site, trace->sites)
        json_array_append_new(all, json_pack("{ss ss sb sI sf sf sf sf}", "name", site->function, "place",
                                             site->place, "collective", site->is_collective, "calls",
                                             (json_int_t)site->calls, "bytes", site->bytes, "time",
                                             site->time, "waiting", site->waiting, "asleep", site->asleep));
    return all;
}

/* Each block is: the gap before it, its length, the site of its longest call, its calls, its time in MPI. */
static json_t *describe_blocks(const struct call *call, const struct call *end, int64_t grain, bool *merged)
{
    json_t *blocks = json_array();
    for (int64_t covered = 0; call < end;) {
        const struct call *first = call;
        const struct call *longest = call;
        int64_t inside = 0;
        do {
            inside += call_duration(call);
            longest = call_duration(call) > call_duration(longest) ? call : longest;
            call++;
        } while (call < end && call->end - first->start < grain);
        ADD_INTEGERS(blocks, first->start - covered, call[-1].end - first->start, longest->site, call - first,
                     inside);
        covered = call[-1].end;
        *merged |= call - first > 1;
    }
    return blocks;
}

/* One row for each thread. Fills in the first row of each rank. */
static json_t *describe_rows(const struct trace *trace, struct span span, int64_t first_rows[], bool *merged)
{
    int64_t row_count = 0;
    for (int rank = 0; rank < trace->size; rank++) {
        first_rows[rank] = row_count;
        row_count += trace->ranks[rank].thread_count;
    }
    int64_t budget = larger(BLOCK_BUDGET / larger(row_count, 1), 2);
    json_t *rows = json_array();
    for (int number = 0; number < trace->size; number++) {
        const struct rank_trace *rank = &trace->ranks[number];
        for (int thread = 0; thread < rank->thread_count; thread++) {
            const struct call *first = trace_call_at(rank, thread, span.from);
            const struct call *end = first ? trace_call_at(rank, thread, span.to) + 1 : NULL;
            int64_t grain = first && end - first > budget ? (span.to - span.from) / (budget / 2) + 1 : 0;
            json_t *blocks = first ? describe_blocks(first, end, grain, merged) : json_array();
            json_array_append_new(rows, json_pack("{si si ss so}", "rank", number, "thread", thread, "host",
                                                  rank->host, "blocks", blocks));
        }
    }
    return rows;
}

/* Each arrow is: row and time sent, row and time received, bytes, tag, communicator. */
static json_t *describe_arrows(const struct trace *trace, struct span span, const int64_t first_rows[],
                               int64_t *total)
{
    struct arrow arrow;
    for (int rank = 0; rank < trace->size; rank++)
        EACH(send, trace->ranks[rank].sends)
            *total += span_find_arrow(span, trace, rank, send, &arrow);
    json_t *arrows = json_array();
    int64_t credit = 0;
    for (int rank = 0; rank < trace->size; rank++) {
        EACH(send, trace->ranks[rank].sends) {
            if (!span_find_arrow(span, trace, rank, send, &arrow) || (credit += ARROW_BUDGET) < *total)
                continue;
            credit = *total > ARROW_BUDGET ? credit - *total : 0;
            ADD_INTEGERS(arrows, first_rows[rank] + arrow.sent_in->thread, arrow.sent_in->start,
                         first_rows[send->peer] + arrow.received_in->thread, arrow.received_in->end,
                         send->bytes, send->tag, send->comm);
        }
    }
    return arrows;
}

struct volume {
    double messages, bytes;
};

struct traffic {
    int ranks_per_cell, side;
    struct volume *matrix;
    struct volume sizes[TRACE_GET + 1][SIZE_CLASSES];
};

static void add_traffic(const struct trace *trace, struct traffic *traffic, int rank,
                        const action_list *actions)
{
    EACH(action, *actions) {
        struct volume *size = &traffic->sizes[action->role][size_class_of(action->bytes)];
        *size = (struct volume){size->messages + 1, size->bytes + (double)action->bytes};
        if (action->peer < 0 || action->peer >= trace->size)
            continue;
        int from = (action->role == TRACE_GET ? action->peer : rank) / traffic->ranks_per_cell;
        int to = (action->role == TRACE_GET ? rank : action->peer) / traffic->ranks_per_cell;
        struct volume *cell = &traffic->matrix[from * traffic->side + to];
        *cell = (struct volume){cell->messages + 1, cell->bytes + (double)action->bytes};
    }
}

/* Each cell that is not empty: its row, its column, messages, bytes. */
static json_t *describe_cells(const struct volume cells[], int count, int columns)
{
    json_t *all = json_array();
    for (int i = 0; i < count; i++)
        if (cells[i].messages > 0)
            json_array_append_new(
                all, json_pack("[iiff]", i / columns, i % columns, cells[i].messages, cells[i].bytes));
    return all;
}

static json_t *describe_traffic(const struct trace *trace)
{
    struct traffic traffic = {.ranks_per_cell = (trace->size + MATRIX_SIDE_LIMIT - 1) / MATRIX_SIDE_LIMIT};
    traffic.side = (trace->size + traffic.ranks_per_cell - 1) / traffic.ranks_per_cell;
    traffic.matrix = NEW_ARRAY(struct volume, (int64_t)traffic.side * traffic.side);
    for (int rank = 0; rank < trace->size; rank++) {
        add_traffic(trace, &traffic, rank, &trace->ranks[rank].sends);
        add_traffic(trace, &traffic, rank, &trace->ranks[rank].accesses);
    }
    json_t *described = json_pack(
        "{si si so so s[ssssss]}", "ranksPerCell", traffic.ranks_per_cell, "side", traffic.side, "matrix",
        describe_cells(traffic.matrix, traffic.side * traffic.side, traffic.side), "sizes",
        describe_cells((struct volume *)traffic.sizes, (TRACE_GET + 1) * SIZE_CLASSES, SIZE_CLASSES),
        "protocols", TRACE_PROTOCOL_NAMES);
    free(traffic.matrix);
    return described;
}

/* The calls of one collective site on one communicator. */
struct series {
    const struct communicator *comm;
    uint32_t site;
    int64_t calls;
    double time;
};

static int compare_series(const void *a, const void *b)
{
    return ORDER_OF(((const struct series *)b)->time, ((const struct series *)a)->time);
}

/* Each point is the slowest of a run of calls: its number, when the last rank came, and the times of its
 * slowest and its quickest rank. */
static json_t *describe_points(const struct series *series)
{
    json_t *points = json_array();
    int64_t step = (series->calls + POINTS_PER_SERIES - 1) / POINTS_PER_SERIES;
    int64_t seen = 0;
    int64_t slowest_number = 0;
    const struct gathering *slowest = NULL;
    EACH(all, series->comm->gatherings) {
        if (all->site != series->site)
            continue;
        seen++;
        if (!slowest || all->longest > slowest->longest) {
            slowest = all;
            slowest_number = seen;
        }
        if (seen % step == 0 || seen == series->calls) {
            ADD_INTEGERS(points, slowest_number, slowest->last_end, slowest->longest, slowest->shortest);
            slowest = NULL;
        }
    }
    return points;
}

static json_t *describe_collectives(const struct trace *trace)
{
    LIST_OF(struct series) found = {0};
    int64_t *latest = NEW_ARRAY(int64_t, trace->sites.count); /* each site's, in `found`, plus one */
    EACH(comm, trace->comms) {
        EACH(all, comm->gatherings) {
            if (!found.items || !latest[all->site] || found.items[latest[all->site] - 1].comm != comm) {
                LIST_ADD(found, (struct series){.comm = comm, .site = all->site});
                latest[all->site] = found.count;
            }
            found.items[latest[all->site] - 1].calls++;
            found.items[latest[all->site] - 1].time += (double)all->longest;
        }
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_series);
    json_t *shown = json_array();
    for (int64_t i = 0; i < smaller(found.count, SERIES_LIMIT); i++) {
        const struct series *series = &found.items[i];
        json_array_append_new(shown, json_pack("{si sI sI so}", "site", (int)series->site, "comm",
                                               (json_int_t)(series->comm - trace->comms.items), "calls",
                                               (json_int_t)series->calls, "points", describe_points(series)));
    }
    free(latest);
    free(found.items);
    return json_pack("{sI so}", "total", (json_int_t)found.count, "series", shown);
}

static json_t *describe_timeline(const struct trace *trace, struct span span)
{
    int64_t *first_rows = NEW_ARRAY(int64_t, trace->size);
    bool merged = false;
    int64_t messages = 0;
    json_t *rows = describe_rows(trace, span, first_rows, &merged);
    json_t *arrows = describe_arrows(trace, span, first_rows, &messages);
    free(first_rows);
    return json_pack("{sI sI so so sb sI}", "from", (json_int_t)span.from, "to", (json_int_t)span.to, "rows",
                     rows, "arrows", arrows, "merged", merged, "messages", (json_int_t)messages);
}

/* Only strings have a "<", and with none left, no name can end the script element that holds the data. */
static int write_escaped(const char *text, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

void page_write(FILE *out, const struct findings *findings, struct span span)
{
    const struct trace *trace = findings->trace;
    json_t *comms = json_array();
    EACH(comm, trace->comms)
        json_array_append_new(comms, json_string(comm->name));
    json_t *data =
        json_pack("{ss? si sI sI so so so so so so}", "program", trace->program, "ranks", trace->size,
                  "runStart", (json_int_t)trace->run_start, "runEnd", (json_int_t)trace->run_end, "findings",
                  describe_findings(findings), "sites", describe_sites(trace), "comms", comms, "timeline",
                  describe_timeline(trace, span), "traffic", describe_traffic(trace), "collectives",
                  describe_collectives(trace));
    fprintf(out, "%s<script id=\"data\" type=\"application/json\">", page_markup);
    json_dump_callback(data, write_escaped, out, JSON_COMPACT);
    fprintf(out, "</script>\n<script>\n%s%s%s%s</script>\n", page_shared, page_timeline, page_charts,
            page_main);
    json_decref(data);
}
