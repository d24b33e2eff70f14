/* Joins the ranks' records. MPI does not let messages overtake, so the nth send with some communicator,
 * destination and tag is the nth receive that was posted for them; and members of a communicator call its
 * collectives in one order. */
#include "trace.h"

#include <string.h>

static bool is_end(const struct action *action)
{
    return action->role == TRACE_SEND_END || action->role == TRACE_COLLECTIVE_END;
}

static int compare_envelopes(const struct action *a, const struct action *b)
{
    if (a->comm != b->comm || a->role == TRACE_COLLECTIVE || a->role == TRACE_COLLECTIVE_END)
        return ORDER_OF(a->comm, b->comm);
    return a->peer != b->peer ? ORDER_OF(a->peer, b->peer) : ORDER_OF(a->tag, b->tag);
}

/* While they are sorted, `partner` holds the order of recording. */
static int compare_actions(const void *first, const void *second)
{
    const struct action *a = first;
    const struct action *b = second;
    int order = compare_envelopes(a, b);
    order = order ? order : ORDER_OF(a->posted, b->posted);
    order = order ? order : is_end(a) - is_end(b);
    return order ? order : ORDER_OF(a->partner, b->partner);
}

/* Also folds the end of each nonblocking operation into its beginning, which the order puts just before. */
static void sort_actions(action_list *list)
{
    EACH(action, *list)
        action->partner = (uint32_t)(action - list->items);
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_actions);
    int64_t kept = 0;
    EACH(action, *list) {
        struct action *before = kept ? &list->items[kept - 1] : NULL;
        action->partner = NO_PARTNER;
        if (!is_end(action))
            list->items[kept++] = *action;
        else if (before && compare_envelopes(before, action) == 0 && before->posted == action->posted)
            before->last_call = action->call;
    }
    list->count = kept;
}

static int64_t first_not_before(const action_list *list, const struct action *wanted)
{
    int64_t low = 0;
    for (int64_t high = list->count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (compare_envelopes(&list->items[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void match_receives(struct trace *trace, int receiver)
{
    action_list *receives = &trace->ranks[receiver].receives;
    int64_t next = 0;
    EACH(receive, *receives) {
        if (!trace_has_rank(trace, receive->peer))
            continue;
        action_list *sends = &trace->ranks[receive->peer].sends;
        struct action wanted = *receive;
        wanted.peer = receiver;
        if (receive == receives->items || compare_envelopes(receive - 1, receive) != 0)
            next = first_not_before(sends, &wanted);
        if (next == sends->count || compare_envelopes(&sends->items[next], &wanted) != 0)
            continue;
        sends->items[next].partner = (uint32_t)(receive - receives->items);
        receive->partner = (uint32_t)next++;
    }
}

static void join_gathering(struct gathering *gathering, const struct rank_trace *rank, int number,
                           const struct action *part)
{
    const struct call *first = &rank->calls.items[part->call];
    const struct call *last = &rank->calls.items[part->last_call];
    if (first->start >= gathering->last_start) {
        gathering->last_start = first->start;
        gathering->last_rank = number;
        gathering->last_rank_call = part->call;
    }
    if (part->peer == number) {
        gathering->root = number;
        gathering->root_call = part->call;
    }
    gathering->last_end = larger(gathering->last_end, last->end);
    gathering->shortest = smaller(gathering->shortest, last->end - first->start);
    gathering->longest = larger(gathering->longest, last->end - first->start);
    gathering->bytes = larger(gathering->bytes, part->bytes);
}

static void gather_collectives(struct trace *trace, int number)
{
    struct rank_trace *rank = &trace->ranks[number];
    EACH(part, rank->collectives) {
        struct communicator *comm = &trace->comms.items[part->comm];
        bool is_first = part == rank->collectives.items || part[-1].comm != part->comm;
        part->partner = is_first ? 0 : part[-1].partner + 1;
        if (part->partner == comm->gatherings.count)
            LIST_ADD(comm->gatherings, (struct gathering){.shortest = INT64_MAX,
                                                          .site = rank->calls.items[part->call].site,
                                                          .root = TRACE_NO_PEER});
        join_gathering(&comm->gatherings.items[part->partner], rank, number, part);
    }
}

static void shift_times(struct rank_trace *rank, int64_t origin)
{
    EACH(call, rank->calls) {
        call->start -= origin;
        call->end -= origin;
    }
    EACH(incident, rank->incidents)
        incident->time -= origin;
    action_list *lists[] = {&rank->sends, &rank->receives, &rank->collectives, &rank->accesses};
    for (int i = 0; i < LENGTH_OF(lists); i++)
        EACH(action, *lists[i])
            action->posted -= origin;
}

static bool is_call_of(const struct trace *trace, const struct call *call, const char *function)
{
    return strcmp(trace->sites.items[call->site].function, function) == 0;
}

static void find_extent(struct trace *trace)
{
    int64_t origin = trace->end;
    for (struct rank_trace *rank = trace->ranks; rank < trace->ranks + trace->size; rank++)
        for (int thread = 0; thread < rank->thread_count; thread++) {
            const struct call *first = trace_call_at(rank, thread, INT64_MIN);
            origin = first ? smaller(origin, first->start) : origin;
        }
    trace->end -= origin;
    trace->run_start = trace->end;
    for (struct rank_trace *rank = trace->ranks; rank < trace->ranks + trace->size; rank++) {
        shift_times(rank, origin);
        const struct call *last = trace_call_at(rank, 0, INT64_MAX);
        if (!last)
            continue;
        bool finalizes = is_call_of(trace, last, "MPI_Finalize") && rank->has_ended;
        trace->run_start = smaller(trace->run_start, rank->calls.items[0].end);
        trace->run_end = larger(trace->run_end, finalizes ? last->start : trace->end);
    }
    trace->run_end = larger(trace->run_end, trace->run_start);
}

void trace_link(struct trace *trace)
{
    find_extent(trace);
    for (int number = 0; number < trace->size; number++) {
        sort_actions(&trace->ranks[number].sends);
        sort_actions(&trace->ranks[number].receives);
        sort_actions(&trace->ranks[number].collectives);
        gather_collectives(trace, number);
    }
    for (int number = 0; number < trace->size; number++)
        match_receives(trace, number);
}

const struct action *trace_partner(const struct trace *trace, const struct action *action)
{
    if (action->partner == NO_PARTNER)
        return NULL;
    const struct rank_trace *peer = &trace->ranks[action->peer];
    return &(action->role == TRACE_RECEIVE ? peer->sends : peer->receives).items[action->partner];
}

const struct call *trace_call_at(const struct rank_trace *rank, int thread, int64_t time)
{
    const struct call *calls = rank->calls.items;
    int64_t low = 0;
    for (int64_t high = rank->calls.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (calls[middle].thread < thread || (calls[middle].thread == thread && calls[middle].start <= time))
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && calls[low - 1].thread == thread)
        return &calls[low - 1];
    return low < rank->calls.count && calls[low].thread == thread ? &calls[low] : NULL;
}
