/* Findings from what the library noted of itself: connections, retransmissions and unexpected messages. */
#include "findings.h"

#include <inttypes.h>

enum {
    FLOOD_MESSAGES = 4096
};

/* The call that a rank was in, or had last made. */
static struct phrase phrase_of_moment(const struct trace *trace, const struct rank_trace *rank, int64_t time)
{
    const struct call *call = trace_call_at(rank, 0, time);
    return call ? phrase_of_site(trace, call->site) : (struct phrase){"no call"};
}

/* The time during which a rank had at least one connection to wait for, or one that was stalled. */
struct outage {
    const struct rank_trace *rank;
    const struct incident *longest;
    double lost;
};

static int64_t duration_of(const struct incident *incident)
{
    return incident->values[incident->kind == NOTE_RESENT ? 1 : 0];
}

static struct outage outage_of(const struct trace *trace, const struct rank_trace *rank,
                               enum trace_note_kind kind, int64_t *count)
{
    struct outage outage = {.rank = rank};
    int64_t counted_from = trace->run_end;
    for (int64_t i = rank->incidents.count - 1; i >= 0; i--) {
        const struct incident *incident = &rank->incidents.items[i];
        int64_t start = incident->time - duration_of(incident);
        if (incident->kind != kind || !duration_of(incident) || start >= trace->run_end ||
            !trace_has_rank(trace, incident->peer))
            continue;
        ++*count;
        if (smaller(incident->time, counted_from) > start)
            outage.lost += (double)smaller(incident->time, counted_from) - (double)start;
        counted_from = smaller(counted_from, start);
        if (!outage.longest || duration_of(incident) > duration_of(outage.longest))
            outage.longest = incident;
    }
    return outage;
}

static char *describe_stalls(const struct findings *findings, struct outage worst, int64_t count)
{
    const struct trace *trace = findings->trace;
    const struct incident *longest = worst.longest;
    return format_text(
        "%" PRId64 " time%s, a TCP connection lost packets and stood still until its retransmission "
        "timer fired. Rank %d lost about %s (%.0f%% of the run); its longest stall, of about %s, was "
        "from %s to %s (rank %d), in %s.",
        count, count == 1 ? "" : "s", (int)(worst.rank - trace->ranks), units_time(worst.lost).text,
        findings_share(findings, worst.lost), units_time((double)duration_of(longest)).text, worst.rank->host,
        trace->ranks[longest->peer].host, longest->peer,
        phrase_of_moment(trace, worst.rank, longest->time - duration_of(longest) / 2).text);
}

static char *describe_connections(const struct findings *findings, struct outage worst, int64_t count)
{
    const struct trace *trace = findings->trace;
    return format_text(
        "Messages waited for %" PRId64 " TCP connection%s to be made. Rank %d lost %s (%.0f%% of the "
        "run), most for rank %d in %s.",
        count, count == 1 ? "" : "s", (int)(worst.rank - trace->ranks), units_time(worst.lost).text,
        findings_share(findings, worst.lost), worst.longest->peer,
        phrase_of_moment(trace, worst.rank, worst.longest->time - duration_of(worst.longest)).text);
}

static void find_outages(struct findings *findings, enum trace_note_kind kind)
{
    const struct trace *trace = findings->trace;
    struct outage worst = {0};
    int64_t count = 0;
    for (int rank = 0; rank < trace->size; rank++) {
        struct outage outage = outage_of(trace, &trace->ranks[rank], kind, &count);
        worst = outage.lost > worst.lost ? outage : worst;
    }
    if (!worst.longest || !findings_care_about(findings, worst.lost))
        return;
    struct finding finding = {.lost = worst.lost,
                              .from = worst.longest->time - duration_of(worst.longest),
                              .to = worst.longest->time};
    if (kind == NOTE_RESENT) {
        finding.title = "TCP retransmission stalls";
        finding.text = describe_stalls(findings, worst, count);
        finding.remedy =
            copy_of_text("Look for drops on the path between these hosts: a bad link, or a switch queue "
                         "that overflows. A lower rto_min (ip route) shortens each stall.");
    } else {
        finding.title = "Connection cost";
        finding.text = describe_connections(findings, worst, count);
        finding.remedy = copy_of_text("Set TERN_PRECONNECT=all to connect in the background from MPI_Init.");
    }
    LIST_ADD(findings->list, finding);
}

/* The messages from the flooding rank that had been sent by the flood's peak and not yet received. */
struct backlog {
    const struct call *send, *receive;
    double sending, receiving;
    int64_t from, to;
};

static struct backlog backlog_of(const struct trace *trace, const struct rank_trace *rank,
                                 const struct incident *peak)
{
    struct backlog backlog = {.from = peak->time, .to = peak->time};
    bool *is_counted = NEW_ARRAY(bool, rank->calls.count);
    EACH(receive, rank->receives) {
        const struct action *send = trace_partner(trace, receive);
        if (!send || receive->peer != peak->peer || send->posted > peak->time || receive->posted < peak->time)
            continue;
        backlog.send = &trace->ranks[receive->peer].calls.items[send->call];
        backlog.receive = &rank->calls.items[receive->call];
        backlog.sending += (double)call_duration(backlog.send);
        backlog.receiving += is_counted[receive->call] ? 0 : (double)call_duration(backlog.receive);
        is_counted[receive->call] = true;
        backlog.from = smaller(backlog.from, backlog.send->start);
        backlog.to = larger(backlog.to, backlog.receive->end);
    }
    free(is_counted);
    return backlog;
}

static void report_flood(struct findings *findings, const bool flooded[], const struct rank_trace *rank,
                         const struct incident *peak)
{
    const struct trace *trace = findings->trace;
    struct backlog backlog = backlog_of(trace, rank, peak);
    char *cost = backlog.send
                     ? format_text("Those from rank %d's %s took %s to send and buffer, and %s more to fetch "
                                   "in %s.",
                                   peak->peer, phrase_of_site(trace, backlog.send->site).text,
                                   units_time(backlog.sending).text, units_time(backlog.receiving).text,
                                   phrase_of_site(trace, backlog.receive->site).text)
                     : format_text("The last was from rank %d.", peak->peer);
    char *text = format_text(
        "Messages came long before their receives on %s. At least %" PRId64 " of them, holding "
        "%s, waited at once on rank %d while it was at %s%s. %s",
        phrase_of_ranks(trace, flooded).text, peak->values[0], units_bytes(peak->values[1]).text,
        (int)(rank - trace->ranks), phrase_of_moment(trace, rank, peak->time).text,
        peak->values[2] ? ", and filled TERN_UNEXPECTED_LIMIT, so senders had to wait" : "", cost);
    char *remedy =
        copy_of_text("Post receives first, send fewer and larger messages, or hold the sender back with an "
                     "occasional MPI_Ssend.");
    LIST_ADD(findings->list, (struct finding){"Flood of unexpected messages", text, remedy,
                                              backlog.sending + backlog.receiving, backlog.from, backlog.to});
    free(cost);
}

static void find_floods(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    bool *flooded = NEW_ARRAY(bool, trace->size);
    const struct incident *peak = NULL;
    const struct rank_trace *worst = NULL;
    for (int rank = 0; rank < trace->size; rank++) {
        EACH(incident, trace->ranks[rank].incidents) {
            if (incident->kind != NOTE_QUEUE ||
                (incident->values[0] < FLOOD_MESSAGES && !incident->values[2]))
                continue;
            flooded[rank] = true;
            if (!peak || incident->values[1] >= peak->values[1]) {
                peak = incident;
                worst = &trace->ranks[rank];
            }
        }
    }
    if (peak)
        report_flood(findings, flooded, worst, peak);
    free(flooded);
}

void findings_of_incidents(struct findings *findings)
{
    find_outages(findings, NOTE_CONNECTED);
    find_outages(findings, NOTE_RESENT);
    find_floods(findings);
}
