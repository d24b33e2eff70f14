/* Collects and orders the findings, and makes those that need only the ranks' notes: a job that did not
 * finish, and ranks that share cores. */
#include "findings.h"

#include "base/clock.h"
#include "base/ranges.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define NOTABLE_TIME (100 * MICROSECOND)

enum {
    PLACES_OF_STOPS = 8
};

bool findings_care_about(const struct findings *findings, double lost)
{
    return lost >= NOTABLE_TIME && findings_share(findings, lost) >= NOTABLE_PERCENT;
}

double findings_share(const struct findings *findings, double lost)
{
    const struct trace *trace = findings->trace;
    return fmin(100, 100 * lost / (double)larger(trace->run_end - trace->run_start, 1));
}

struct phrase phrase_of_site(const struct trace *trace, uint32_t site)
{
    struct phrase phrase;
    const struct site *named = &trace->sites.items[site];
    if (snprintf(phrase.text, sizeof phrase.text, "%s at %s", named->function, named->place) >=
        (int)sizeof phrase.text)
        return (struct phrase){"a call with a very long name"};
    return phrase;
}

struct phrase phrase_of_ranks(const struct trace *trace, const bool marked[])
{
    int *ranks = NEW_ARRAY(int, trace->size);
    int count = 0;
    for (int rank = 0; rank < trace->size; rank++)
        if (marked[rank])
            ranks[count++] = rank;
    struct phrase phrase = {""};
    FILE *out = fmemopen(phrase.text, sizeof phrase.text - 1, "w");
    if (out) {
        ranges_print_ranks(out, ranks, count);
        fclose(out);
    }
    if (strlen(phrase.text) > 60)
        snprintf(phrase.text, sizeof phrase.text, "%d ranks from %d to %d", count, ranks[0],
                 ranks[count - 1]);
    free(ranks);
    return phrase;
}

static void append(char **text, char *more)
{
    char *longer = format_text("%s%s", *text, more);
    free(*text);
    free(more);
    *text = longer;
}

/* Tells apart the places where unfinished ranks were: in a call, or after one. -1 for other ranks. */
static int64_t whereabouts(const struct rank_trace *rank)
{
    if (!rank->host || rank->has_ended || !rank->calls.count)
        return -1;
    if (rank->stops.count)
        return 2 * (int64_t)rank->calls.items[rank->stops.items[0].call].site + 1;
    return 2 * (int64_t)rank->calls.items[rank->calls.count - 1].site;
}

static char *describe_whereabouts(const struct trace *trace, int first, bool told[])
{
    const struct rank_trace *rank = &trace->ranks[first];
    int64_t where = whereabouts(rank);
    bool *here = NEW_ARRAY(bool, trace->size);
    for (int other = first; other < trace->size; other++) {
        here[other] = whereabouts(&trace->ranks[other]) == where;
        told[other] |= here[other];
    }
    char *text = format_text(" For %s it ends %s %s", phrase_of_ranks(trace, here).text,
                             where % 2 ? "in" : "outside MPI, after",
                             phrase_of_site(trace, (uint32_t)(where / 2)).text);
    int peer = rank->stops.count ? rank->stops.items[0].peer : TRACE_NO_PEER;
    if (trace_has_rank(trace, peer))
        append(&text, format_text(", where rank %d waits for rank %d", first, peer));
    append(&text, copy_of_text("."));
    free(here);
    return text;
}

static void find_stops(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    bool *told = NEW_ARRAY(bool, trace->size);
    char *text = copy_of_text("The trace stops before MPI_Finalize has returned.");
    int places = 0;
    for (int rank = 0; rank < trace->size && places <= PLACES_OF_STOPS; rank++) {
        if (told[rank] || whereabouts(&trace->ranks[rank]) < 0)
            continue;
        append(&text, places++ < PLACES_OF_STOPS ? describe_whereabouts(trace, rank, told)
                                                 : copy_of_text(" The timeline shows the other ranks."));
    }
    if (places)
        LIST_ADD(findings->list,
                 (struct finding){
                     "Unfinished job", text,
                     copy_of_text("A rank that ends outside MPI crashed, left or was computing. Ranks "
                                  "that wait for each other are in a deadlock."),
                     INFINITY, trace->run_start, trace->end});
    else
        free(text);
    free(told);
}

static void find_gaps(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    bool *lacking = NEW_ARRAY(bool, trace->size);
    const char *reason = NULL;
    for (int rank = 0; rank < trace->size; rank++) {
        lacking[rank] = !trace->ranks[rank].host || trace->ranks[rank].cut;
        if (lacking[rank] && !reason)
            reason = trace->ranks[rank].cut ? trace->ranks[rank].cut : "no files";
    }
    if (reason)
        LIST_ADD(
            findings->list,
            (struct finding){"Incomplete trace",
                             format_text("Records of %s are missing (%s), so this report leaves them out.",
                                         phrase_of_ranks(trace, lacking).text, reason),
                             copy_of_text("Trace into a folder that all hosts share and that has room, or "
                                          "copy each host's files into one folder."),
                             INFINITY, 0, trace->end});
    free(lacking);
}

static int compare_cores(const void *first, const void *second)
{
    const struct rank_trace *a = *(const struct rank_trace *const *)first;
    const struct rank_trace *b = *(const struct rank_trace *const *)second;
    int order = ORDER_OF(a->machine, b->machine);
    order = order ? order : ORDER_OF(a->first_core, b->first_core);
    return order ? order : ORDER_OF(a->core_count, b->core_count);
}

static uint32_t site_that_waits_most(const struct trace *trace)
{
    const struct site *most = trace->sites.items;
    EACH(site, trace->sites)
        if (strncmp(site->function, "MPI_Init", strlen("MPI_Init")) != 0 &&
            strcmp(site->function, "MPI_Finalize") != 0 && site->time > most->time)
            most = site;
    return (uint32_t)(most - trace->sites.items);
}

/* Ranks share cores if more of them have one affinity mask than it has processors. */
static void find_shared_cores(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    const struct rank_trace **order = NEW_ARRAY(const struct rank_trace *, trace->size);
    for (int rank = 0; rank < trace->size; rank++)
        order[rank] = &trace->ranks[rank];
    qsort(order, trace->size, sizeof(const struct rank_trace *), compare_cores);
    bool *crowded = NEW_ARRAY(bool, trace->size);
    const struct rank_trace *worst = NULL;
    int crowd = 0;
    for (int first = 0, end = 0; first < trace->size; first = end) {
        while (end < trace->size && compare_cores(&order[first], &order[end]) == 0)
            end++;
        for (int i = first; i < end && order[i]->core_count > 0 && end - first > order[i]->core_count; i++) {
            crowded[order[i] - trace->ranks] = true;
            if (!worst || order[i]->time_without_core > worst->time_without_core) {
                worst = order[i];
                crowd = end - first;
            }
        }
    }
    /* A kernel that keeps no such statistics gives 0. */
    double lost = worst ? (double)smaller(worst->time_without_core, trace->run_end - trace->run_start) : 0;
    if (worst && (lost == 0 || findings_care_about(findings, lost))) {
        char *text = format_text("Cores are shared among %s: on %s, %d ranks may run only on %" PRId64
                                 " processor%s, from number %" PRId64 ".",
                                 phrase_of_ranks(trace, crowded).text, worst->host, crowd, worst->core_count,
                                 worst->core_count == 1 ? "" : "s", worst->first_core);
        if (lost > 0)
            append(&text, format_text(" Rank %d was ready to run but had no processor for %s.",
                                      (int)(worst - trace->ranks), units_time(lost).text));
        append(&text, format_text(" That shows most in %s.",
                                  phrase_of_site(trace, site_that_waits_most(trace)).text));
        LIST_ADD(findings->list,
                 (struct finding){
                     "Shared cores", text,
                     copy_of_text("Start fewer ranks on each host, or widen what confines them: taskset, "
                                  "--bind-to, or the cores of a container or a batch job."),
                     lost, trace->run_start, trace->run_end});
    }
    free(crowded);
    free((void *)order);
}

static int compare_losses(const void *first, const void *second)
{
    const struct finding *a = first;
    const struct finding *b = second;
    return a->lost != b->lost ? ORDER_OF(b->lost, a->lost) : strcmp(a->text, b->text);
}

struct findings findings_make(const struct trace *trace)
{
    struct findings findings = {.trace = trace};
    find_stops(&findings);
    find_gaps(&findings);
    find_shared_cores(&findings);
    findings_of_lateness(&findings);
    findings_of_first_calls(&findings);
    findings_of_incidents(&findings);
    if (findings.list.count)
        qsort(findings.list.items, findings.list.count, sizeof(struct finding), compare_losses);
    return findings;
}

void findings_free(struct findings *findings)
{
    EACH(finding, findings->list) {
        free(finding->text);
        free(finding->remedy);
    }
    free(findings->list.items);
}
