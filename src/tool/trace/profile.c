/* The profile: each rank sums its sites, the sums merge up a binomial tree, and rank 0 prints them. */
#include "base/memory.h"
#include "base/units.h"
#include "boot/boot.h"
#include "tool/source_line.h"
#include "tool/trace/recording.h"
#include "tool/trace/tracer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    ROWS_SHOWN = 12
};

/* Times are nanoseconds, summed over ranks. */
struct row {
    char function[40], place[88];
    int64_t calls, empty_polls, bytes;
    double time, waiting, asleep;
    int64_t first_calls;
    double first_time;
    int ranks, slowest_rank, quickest_rank;
    double slowest, quickest;
};

struct summary {
    struct traffic_totals sent;
    struct row whole; /* all calls but those that start MPI */
    double elapsed, starting;
    int64_t crowded_ranks;
    int64_t row_count;
};

struct profile {
    struct summary summary;
    struct row *rows;
    double tick; /* in nanoseconds */
};

static void add_sums(struct row *to, const struct row *from)
{
    to->calls += from->calls;
    to->empty_polls += from->empty_polls;
    to->bytes += from->bytes;
    to->time += from->time;
    to->waiting += from->waiting;
    to->asleep += from->asleep;
    to->first_calls += from->first_calls;
    to->first_time += from->first_time;
}

static void add_ranks(struct row *to, const struct row *from)
{
    add_sums(to, from);
    to->ranks += from->ranks;
    if (from->slowest > to->slowest) {
        to->slowest = from->slowest;
        to->slowest_rank = from->slowest_rank;
    }
    if (from->quickest < to->quickest) {
        to->quickest = from->quickest;
        to->quickest_rank = from->quickest_rank;
    }
}

static void claim_for_this_rank(struct row *row)
{
    row->ranks = 1;
    row->slowest = row->quickest = row->time;
    row->slowest_rank = row->quickest_rank = job.rank;
}

static int compare_names(const void *first, const void *second)
{
    const struct row *a = first;
    const struct row *b = second;
    int order = strcmp(a->function, b->function);
    return order ? order : strcmp(a->place, b->place);
}

static int compare_times(const void *first, const void *second)
{
    const struct row *a = first;
    const struct row *b = second;
    return (a->time < b->time) - (a->time > b->time);
}

static void join_equal_rows(struct profile *profile, void (*join)(struct row *to, const struct row *from))
{
    struct row *rows = profile->rows;
    qsort(rows, profile->summary.row_count, sizeof *rows, compare_names);
    int64_t kept = 0;
    for (int64_t i = 0; i < profile->summary.row_count; i++) {
        if (kept && compare_names(&rows[kept - 1], &rows[i]) == 0)
            join(&rows[kept - 1], &rows[i]);
        else
            rows[kept++] = rows[i];
    }
    profile->summary.row_count = kept;
}

static struct row *add_rows(struct profile *profile, int64_t count)
{
    profile->summary.row_count += count;
    profile->rows = reallocate(profile->rows, profile->summary.row_count * (int64_t)sizeof(struct row));
    return profile->rows + profile->summary.row_count - count;
}

static void add_site(struct site *site, void *context)
{
    struct profile *profile = context;
    double time = (double)site->ticks * profile->tick;
    if (site->starts_mpi) {
        profile->summary.starting += time;
    } else if (site->calls) {
        struct row *row = add_rows(profile, 1);
        *row = (struct row){.calls = site->calls,
                            .empty_polls = site->empty_polls,
                            .bytes = site->bytes,
                            .time = time,
                            .waiting = (double)site->waiting + (double)site->polling_ticks * profile->tick,
                            .asleep = (double)site->asleep,
                            .first_calls = 1,
                            .first_time = (double)site->first_ticks * profile->tick};
        snprintf(row->function, sizeof row->function, "%s", site->function);
        source_describe(site->caller, row->place, sizeof row->place);
        add_sums(&profile->summary.whole, row);
    }
}

static void add_volume(struct volume *to, struct volume from)
{
    to->messages += from.messages;
    to->bytes += from.bytes;
}

static void add_traffic(struct traffic_totals *to, const struct traffic_totals *from)
{
    for (int role = TRACE_SEND_EAGER; role <= TRACE_GET; role++)
        for (int size = 0; size < SIZE_CLASSES; size++)
            add_volume(&to->by_size[role][size], from->by_size[role][size]);
    add_volume(&to->remote, from->remote);
}

static void add_tracer(struct tracer *tracer, void *sent)
{
    add_traffic(sent, &tracer->sent);
}

static void sum_this_rank(struct profile *profile)
{
    struct summary *summary = &profile->summary;
    struct instant now = ticks_instant();
    summary->elapsed = (double)(now.nanoseconds - recording.began.nanoseconds);
    profile->tick = summary->elapsed / (double)larger(now.ticks - recording.began.ticks, 1);
    summary->crowded_ranks = job.oversubscribed;
    profile->rows = allocate(0);
    tracers_visit(add_tracer, &summary->sent);
    sites_visit(add_site, profile);
    join_equal_rows(profile, add_sums);
    claim_for_this_rank(&summary->whole);
    for (int64_t i = 0; i < summary->row_count; i++)
        claim_for_this_rank(&profile->rows[i]);
}

static int merge_child(struct profile *profile, struct comm *world, int child)
{
    struct summary theirs;
    int error = recording_receive(world, child, &theirs, sizeof theirs);
    if (error)
        return error;
    add_traffic(&profile->summary.sent, &theirs.sent);
    add_ranks(&profile->summary.whole, &theirs.whole);
    profile->summary.elapsed += theirs.elapsed;
    profile->summary.starting += theirs.starting;
    profile->summary.crowded_ranks += theirs.crowded_ranks;
    error = recording_receive(world, child, add_rows(profile, theirs.row_count),
                              theirs.row_count * (int64_t)sizeof(struct row));
    if (!error)
        join_equal_rows(profile, add_ranks);
    return error;
}

static int merge_ranks(struct profile *profile, struct comm *world)
{
    int error = 0;
    int step = 1;
    for (; step < job.size && !(job.rank & step) && !error; step *= 2)
        error = job.rank + step < job.size ? merge_child(profile, world, job.rank + step) : 0;
    if (error || job.rank == 0)
        return error;
    error = recording_send(world, job.rank - step, &profile->summary, sizeof profile->summary);
    return error ? error
                 : recording_send(world, job.rank - step, profile->rows,
                                  profile->summary.row_count * (int64_t)sizeof(struct row));
}

static double percent(double part, double whole)
{
    return part <= 0 || whole <= 0 ? 0 : part >= whole ? 100 : 100 * part / whole;
}

static double moving_time(const struct row *row)
{
    return row->time - row->waiting - row->asleep;
}

static void print_overview(FILE *out, const struct summary *summary)
{
    const struct row *whole = &summary->whole;
    fprintf(out, "tern: profile of %d rank%s, %s after MPI_Init (which took %s)\n", whole->ranks,
            whole->ranks == 1 ? "" : "s", units_time(summary->elapsed / whole->ranks).text,
            units_time(summary->starting / whole->ranks).text);
    if (whole->ranks < job.size)
        fputs("  The program has no MPI_COMM_WORLD, so this is rank 0 alone; --trace covers all ranks.\n",
              out);
    fprintf(out,
            "  In MPI: %.0f%% of the time; of that %.0f%% waiting for a peer, %.0f%% moving data, %.0f%% "
            "asleep.\n",
            percent(whole->time, summary->elapsed), percent(whole->waiting, whole->time),
            percent(moving_time(whole), whole->time), percent(whole->asleep, whole->time));
    if (whole->ranks > 1)
        fprintf(out, "  Balance: rank %d spent least in MPI (%s) and rank %d most (%s).\n",
                whole->quickest_rank, units_time(whole->quickest).text, whole->slowest_rank,
                units_time(whole->slowest).text);
    if (summary->crowded_ranks)
        fprintf(out, "  %" PRId64 " ranks shared cores, so they also waited for their turn to run.\n",
                summary->crowded_ranks);
}

static void print_row(FILE *out, const struct row *row, int function_width, int place_width)
{
    int64_t later_calls = row->calls - row->first_calls;
    fprintf(out, "  %-*s %-*s %9" PRId64 " %12" PRId64 " %8s %4.0f%% %4.0f%% %4.0f%% %8s %8s %7.1f\n",
            function_width, row->function, place_width, row->place, row->calls, row->bytes,
            units_time(row->time).text, percent(row->waiting, row->time),
            percent(moving_time(row), row->time), percent(row->asleep, row->time),
            units_time(row->first_time / (double)row->first_calls).text,
            later_calls ? units_time((row->time - row->first_time) / (double)later_calls).text : "-",
            row->time > 0 ? row->slowest * row->ranks / row->time : 1);
}

static void print_rows(FILE *out, const struct row rows[], int64_t count)
{
    int64_t shown = smaller(count, ROWS_SHOWN);
    int function_width = (int)strlen("function");
    int place_width = (int)strlen("place");
    for (int64_t i = 0; i < shown; i++) {
        function_width = (int)larger(function_width, (int64_t)strlen(rows[i].function));
        place_width = (int)larger(place_width, (int64_t)strlen(rows[i].place));
    }
    fprintf(out, "\n  %-*s %-*s %9s %12s %8s %5s %5s %5s %8s %8s %7s\n", function_width, "function",
            place_width, "place", "calls", "bytes", "time", "wait", "move", "sleep", "first", "later",
            "max/avg");
    struct row rest = {0};
    for (int64_t i = 0; i < count; i++) {
        if (i < shown)
            print_row(out, &rows[i], function_width, place_width);
        else
            add_sums(&rest, &rows[i]);
    }
    if (count > shown)
        fprintf(out, "  %" PRId64 " more places: %" PRId64 " calls, %" PRId64 " bytes, %s\n", count - shown,
                rest.calls, rest.bytes, units_time(rest.time).text);
    for (const struct row *row = rows; row < rows + shown; row++)
        if (row->empty_polls > row->calls / 2)
            fprintf(out, "  %s at %s is a poll loop: %" PRId64 " of its %" PRId64 " calls found nothing.\n",
                    row->function, row->place, row->empty_polls, row->calls);
}

static void print_messages(FILE *out, const struct traffic_totals *sent)
{
    static const char *const protocols[] = {TRACE_PROTOCOL_NAMES};
    struct volume all = {0};
    for (int role = TRACE_SEND_EAGER; role <= TRACE_GET; role++) {
        for (int size = 0; size < SIZE_CLASSES - 1; size++) {
            struct volume volume = sent->by_size[role][size];
            if (volume.messages && !all.messages)
                fprintf(out, "\n  %-12s %10s %12s %14s\n", "protocol", "size up to", "messages", "bytes");
            if (volume.messages)
                fprintf(out, "  %-12s %10s %12" PRId64 " %14" PRId64 "\n", protocols[role],
                        units_bytes(INT64_C(1) << size).text, volume.messages, volume.bytes);
            add_volume(&all, volume);
        }
    }
    if (all.messages)
        fprintf(out, "  %s went through shared memory and %s through a network. The eager limit is %s.\n",
                units_bytes(all.bytes - sent->remote.bytes).text, units_bytes(sent->remote.bytes).text,
                units_bytes(settings.eager_limit).text);
}

/* In one write, so that other ranks' output does not get between its lines. */
static void print(struct profile *profile)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    qsort(profile->rows, profile->summary.row_count, sizeof(struct row), compare_times);
    print_overview(out, &profile->summary);
    if (profile->summary.row_count)
        print_rows(out, profile->rows, profile->summary.row_count);
    print_messages(out, &profile->summary.sent);
    fclose(out);
    dprintf(STDERR_FILENO, "%s", text);
    free(text);
}

int profile_print(struct comm *world)
{
    struct profile profile = {0};
    sum_this_rank(&profile);
    int error = world ? merge_ranks(&profile, world) : 0;
    if (!error && job.rank == 0)
        print(&profile);
    free(profile.rows);
    return error;
}
