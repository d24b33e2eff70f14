/* Finds calls that waited because another rank came late. Only the time that the latecomer spent outside MPI
 * counts, so a delay that passes from rank to rank is blamed once, on the rank where it began. */
#include "findings.h"

#include "base/clock.h"

#include <inttypes.h>

/* Less than this is the ordinary jitter of a machine. */
#define SHORTEST_DELAY (20 * MICROSECOND)

enum cause {
    LATE_SENDER,
    LATE_MEMBER,
    LATE_RECEIVER,
    PAST_EAGER_LIMIT,
    CAUSE_COUNT
};

/* What held one call up the longest. */
struct delay {
    int64_t since; /* the start of the call, or of the polls that led up to it */
    int64_t lost, bytes;
    enum cause cause;
    int culprit;
    uint32_t culprit_call;
};

/* The delays of one cause at one site. */
struct tally {
    int64_t largest_bytes;
    double lost;
    int64_t worst, worst_from, worst_to;
    struct share {
        double suffered, caused;
        uint32_t site; /* that the rank came late to */
    } * by_rank;
};

/* The time that a thread had spent in MPI by some moment. */
static int64_t inside_by(const struct rank_trace *rank, int thread, int64_t time)
{
    const struct call *call = trace_call_at(rank, thread, time);
    return call->inside_before + larger(0, smaller(time, call->end) - call->start);
}

/* `delay` has all but the times. A rank that works between its polls loses only the time in them. */
static void consider(const struct trace *trace, const struct rank_trace *rank, struct delay delays[],
                     uint32_t waiter, struct delay delay)
{
    const struct rank_trace *culprit = &trace->ranks[delay.culprit];
    const struct call *arrival = &culprit->calls.items[delay.culprit_call];
    const struct call *wait = &rank->calls.items[waiter];
    delay.since = delays[waiter].since;
    int64_t late = arrival->start - delay.since;
    if (culprit == rank || arrival->start > wait->end || late < SHORTEST_DELAY)
        return;
    int64_t busy = late - (arrival->inside_before - inside_by(culprit, arrival->thread, delay.since));
    int64_t idle = inside_by(rank, wait->thread, arrival->start) - inside_by(rank, wait->thread, delay.since);
    delay.lost = smaller(busy, idle);
    if (delay.lost >= SHORTEST_DELAY && delay.lost > delays[waiter].lost)
        delays[waiter] = delay;
}

static void consider_sends(const struct trace *trace, const struct rank_trace *rank, struct delay delays[])
{
    EACH(send, rank->sends) {
        const struct action *receive = send->role == TRACE_SEND_EAGER ? NULL : trace_partner(trace, send);
        if (!receive)
            continue;
        const struct rank_trace *receiver = &trace->ranks[send->peer];
        const struct call *posting =
            trace_call_at(receiver, receiver->calls.items[receive->call].thread, receive->posted);
        bool is_just_past = send->role == TRACE_SEND_RENDEZVOUS && send->bytes / 2 <= rank->eager_limit;
        consider(trace, rank, delays, send->last_call,
                 (struct delay){0, 0, send->bytes, is_just_past ? PAST_EAGER_LIMIT : LATE_RECEIVER,
                                send->peer, (uint32_t)(posting - receiver->calls.items)});
    }
}

static void find_delays(const struct trace *trace, const struct rank_trace *rank, struct delay delays[])
{
    const struct call *calls = rank->calls.items;
    for (int64_t i = 0; i < rank->calls.count; i++) {
        bool follows_poll = i > 0 && calls[i - 1].is_polling && calls[i - 1].thread == calls[i].thread;
        delays[i].since = follows_poll ? delays[i - 1].since : calls[i].start;
    }
    EACH(receive, rank->receives) {
        const struct action *send = trace_partner(trace, receive);
        if (send)
            consider(trace, rank, delays, receive->call,
                     (struct delay){0, 0, send->bytes, LATE_SENDER, receive->peer, send->call});
    }
    consider_sends(trace, rank, delays);
    EACH(part, rank->collectives) {
        const struct gathering *all = &trace->comms.items[part->comm].gatherings.items[part->partner];
        consider(trace, rank, delays, part->last_call,
                 (struct delay){0, 0, part->bytes, LATE_MEMBER, all->last_rank, all->last_rank_call});
        if (all->root != TRACE_NO_PEER)
            consider(trace, rank, delays, part->last_call,
                     (struct delay){0, 0, part->bytes, LATE_MEMBER, all->root, all->root_call});
    }
}

static void add_delay(const struct trace *trace, struct tally *tally, int rank, uint32_t waiter,
                      const struct delay *delay)
{
    if (!tally->by_rank)
        tally->by_rank = NEW_ARRAY(struct share, trace->size);
    tally->lost += (double)delay->lost;
    tally->largest_bytes = larger(tally->largest_bytes, delay->bytes);
    tally->by_rank[rank].suffered += (double)delay->lost;
    tally->by_rank[delay->culprit].caused += (double)delay->lost;
    tally->by_rank[delay->culprit].site = trace->ranks[delay->culprit].calls.items[delay->culprit_call].site;
    if (delay->lost > tally->worst) {
        tally->worst = delay->lost;
        tally->worst_from = delay->since;
        tally->worst_to = trace->ranks[rank].calls.items[waiter].end;
    }
}

static char *remedy_for(enum cause cause, const struct tally *tally, int culprit, bool is_alone)
{
    switch (cause) {
    case LATE_SENDER:
        return format_text(
            "Send earlier or give rank %d less to compute; or post MPI_Irecv and do other work "
            "before waiting.",
            culprit);
    case LATE_MEMBER:
        return is_alone
                   ? format_text("Move work from rank %d to the others; a faster collective would not help.",
                                 culprit)
                   : copy_of_text("Even out the work between these calls, or overlap it with a nonblocking "
                                  "collective.");
    case LATE_RECEIVER:
        return copy_of_text("Post the receive earlier, with MPI_Irecv before the computation.");
    default:
        return format_text("Set TERN_EAGER_LIMIT=%" PRId64 "K, or post the receive earlier.",
                           (tally->largest_bytes + 1023) / 1024);
    }
}

static char *reason_for(const struct trace *trace, enum cause cause, const struct tally *tally, int culprit)
{
    const struct share *share = &tally->by_rank[culprit];
    char *late =
        format_text("%.0f%% of that was for rank %d, which was busy outside MPI before its %s.",
                    100 * share->caused / tally->lost, culprit, phrase_of_site(trace, share->site).text);
    if (cause != PAST_EAGER_LIMIT)
        return late;
    char *text =
        format_text("Its messages of up to %" PRId64 " bytes are just past the eager limit of %" PRId64
                    ", so they wait for their receives. %s",
                    tally->largest_bytes, trace->ranks[culprit].eager_limit, late);
    free(late);
    return text;
}

static void judge(struct findings *findings, enum cause cause, uint32_t site, const struct tally *tally)
{
    static const char *const titles[] = {"Late sender", "Unbalanced ranks", "Late receiver",
                                         "Past the eager limit"};
    const struct trace *trace = findings->trace;
    int victim = 0;
    int culprit = 0;
    for (int rank = 0; rank < trace->size; rank++) {
        victim = tally->by_rank[rank].suffered > tally->by_rank[victim].suffered ? rank : victim;
        culprit = tally->by_rank[rank].caused > tally->by_rank[culprit].caused ? rank : culprit;
    }
    double most = tally->by_rank[victim].suffered;
    if (!findings_care_about(findings, most))
        return;
    bool *victims = NEW_ARRAY(bool, trace->size);
    for (int rank = 0; rank < trace->size; rank++)
        victims[rank] = tally->by_rank[rank].suffered >= most / 4;
    const struct site *waited = &trace->sites.items[site];
    char *reason = reason_for(trace, cause, tally, culprit);
    char *text =
        format_text("%s %s %s in all on %s (up to %.0f%% of the run). %s", phrase_of_site(trace, site).text,
                    waited->empty_polls > waited->calls / 2 ? "polled in vain for" : "waited",
                    units_time(tally->lost).text, phrase_of_ranks(trace, victims).text,
                    findings_share(findings, most), reason);
    char *remedy = remedy_for(cause, tally, culprit, tally->by_rank[culprit].caused > tally->lost / 2);
    LIST_ADD(findings->list,
             (struct finding){titles[cause], text, remedy, most, tally->worst_from, tally->worst_to});
    free(reason);
    free(victims);
}

void findings_of_lateness(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    struct tally *tallies = NEW_ARRAY(struct tally, trace->sites.count * CAUSE_COUNT);
    for (int number = 0; number < trace->size; number++) {
        const struct rank_trace *rank = &trace->ranks[number];
        struct delay *delays = NEW_ARRAY(struct delay, rank->calls.count);
        find_delays(trace, rank, delays);
        for (uint32_t call = 0; call < rank->calls.count; call++)
            if (delays[call].lost)
                add_delay(trace, &tallies[rank->calls.items[call].site * CAUSE_COUNT + delays[call].cause],
                          number, call, &delays[call]);
        free(delays);
    }
    for (int64_t i = 0; i < trace->sites.count * CAUSE_COUNT; i++) {
        if (tallies[i].by_rank)
            judge(findings, (enum cause)(i % CAUSE_COUNT), (uint32_t)(i / CAUSE_COUNT), &tallies[i]);
        free(tallies[i].by_rank);
    }
    free(tallies);
}
