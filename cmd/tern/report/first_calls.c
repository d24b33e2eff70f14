/* Finds sites whose first call cost much more than later ones of the same size. A cost is counted from the
 * moment when all who take part have arrived, so lateness is not mistaken for it. */
#include "findings.h"

#include <inttypes.h>

enum {
    DEARER_BY = 3,
    FEWEST_LATER_CALLS = 2
};

struct cost {
    uint32_t site;
    int64_t from, to, bytes;
    uint64_t route; /* only calls with the same route are compared */
};

struct history {
    bool has_first;
    struct cost first;
    int64_t later_calls;
    double later_time;
};

static void visit_costs(const struct trace *trace, struct history histories[],
                        void (*visit)(struct history *history, const struct cost *cost))
{
    EACH(comm, trace->comms) {
        uint64_t route = (uint64_t)(comm - trace->comms.items);
        EACH(all, comm->gatherings)
            visit(&histories[all->site],
                  &(struct cost){all->site, all->last_start, all->last_end, all->bytes, route});
    }
    for (int number = 0; number < trace->size; number++) {
        const struct rank_trace *rank = &trace->ranks[number];
        EACH(receive, rank->receives) {
            const struct action *send = trace_partner(trace, receive);
            if (!send)
                continue;
            const struct call *call = &rank->calls.items[receive->call];
            int64_t sent = trace->ranks[receive->peer].calls.items[send->call].start;
            visit(&histories[call->site],
                  &(struct cost){call->site, larger(sent, call->start), call->end, receive->bytes,
                                 (uint64_t)number << 32 | (uint32_t)receive->peer});
        }
    }
}

static void keep_first(struct history *history, const struct cost *cost)
{
    if (!history->has_first || cost->from < history->first.from)
        history->first = *cost;
    history->has_first = true;
}

static void add_later(struct history *history, const struct cost *cost)
{
    const struct cost *first = &history->first;
    if (cost->from < first->to || cost->bytes != first->bytes || cost->route != first->route)
        return;
    history->later_calls++;
    history->later_time += (double)larger(cost->to - cost->from, 0);
}

static void judge(struct findings *findings, const struct history *history)
{
    const struct cost *first = &history->first;
    double time = (double)(first->to - first->from);
    double later = history->later_time / (double)history->later_calls;
    if (time < DEARER_BY * later || !findings_care_about(findings, time - later))
        return;
    char *text = format_text("The first %s took %s once all ranks in it had arrived, and the next %" PRId64
                             " of that size took %s each: %s lost (%.0f%% of the run).",
                             phrase_of_site(findings->trace, first->site).text, units_time(time).text,
                             history->later_calls, units_time(later).text, units_time(time - later).text,
                             findings_share(findings, time - later));
    char *remedy =
        copy_of_text("A first call touches new pages and makes connections. Write to buffers before use, "
                     "and leave a warm-up call out of timings.");
    LIST_ADD(findings->list,
             (struct finding){"Slow first call", text, remedy, time - later, first->from, first->to});
}

void findings_of_first_calls(struct findings *findings)
{
    const struct trace *trace = findings->trace;
    struct history *histories = NEW_ARRAY(struct history, trace->sites.count);
    visit_costs(trace, histories, keep_first);
    visit_costs(trace, histories, add_later);
    for (int64_t site = 0; site < trace->sites.count; site++)
        if (histories[site].later_calls >= FEWEST_LATER_CALLS)
            judge(findings, &histories[site]);
    free(histories);
}
