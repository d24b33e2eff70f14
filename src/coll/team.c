/* Works out how a communicator lies on hosts, at its first collective and with no communication. */
#include "base/memory.h"
#include "coll/coll.h"
#include "coll/collective.h"
#include "core/direct.h"
#include "core/process.h"

enum {
    MANY_RANKS = 8,
    THRONG_RANKS = 16,
    /* A board's turn has each rank read every other's note. Ranks that share cores gain even from many. */
    WATCHABLE_RANKS = 16,
    BOARD_RANKS = 64,
    CROWDED_BOARD_RANKS = 256
};

static struct team make_team(struct comm *comm, int size, int rank, const int *members, bool one_host)
{
    unsigned traits = (size == 2 ? PAIR : 0) | (size >= MANY_RANKS ? MANY : 0);
    traits |= !one_host ? NETWORK : job.oversubscribed ? ONE_HOST | CROWDED : ONE_HOST;
    traits |= one_host && direct_is_wanted() ? COPIES_ONCE : 0;
    traits |= traits & CROWDED && size >= THRONG_RANKS ? THRONGED : 0;
    if (one_host && size <= (job.oversubscribed ? CROWDED_BOARD_RANKS : BOARD_RANKS))
        traits |= job.oversubscribed || size <= WATCHABLE_RANKS ? FITS_BOARD | WATCHABLE : FITS_BOARD;
    return (struct team){comm, size, rank, members, traits};
}

/* Ranks of different jobs do not know each other's hosts, so they could not agree on a layout. */
static bool is_on_one_host(const struct group *group)
{
    int host = process_host(group_process(group, 0));
    for (int rank = 1; rank < group->size; rank++)
        if (process_host(group_process(group, rank)) != host)
            return false;
    return true;
}

/* Fills in `host_of` and `leaders`, and returns the number of hosts. */
static int number_hosts(const struct group *group, int host_of[], int leaders[])
{
    int highest = 0;
    for (int rank = 0; rank < group->size; rank++) {
        host_of[rank] = process_host(group_process(group, rank));
        highest = (int)larger(highest, host_of[rank]);
    }
    int *ordinals = NEW_ARRAY(int, highest + 1);
    int count = 0;
    for (int rank = 0; rank < group->size; rank++) {
        int *ordinal = &ordinals[host_of[rank]];
        if (*ordinal == 0) {
            leaders[count] = rank;
            *ordinal = ++count;
        }
        host_of[rank] = *ordinal - 1;
    }
    free(ordinals);
    return count;
}

static void sort_by_host(struct hosts *hosts, int size, int host_count)
{
    for (int rank = 0; rank < size; rank++)
        hosts->first[hosts->host_of[rank]]++;
    for (int host = 1; host <= host_count; host++)
        hosts->first[host] += hosts->first[host - 1];
    for (int rank = size - 1; rank >= 0; rank--)
        hosts->order[--hosts->first[hosts->host_of[rank]]] = rank;
}

/* NULL if every rank has a host of its own. */
static struct hosts *find_hosts(struct comm *comm)
{
    int64_t size = comm->size;
    struct hosts *hosts = allocate_zeroed(1, (int64_t)sizeof *hosts + 4 * size * (int64_t)sizeof(int));
    hosts->host_of = (int *)(hosts + 1);
    hosts->order = hosts->host_of + size;
    hosts->first = hosts->order + size;
    int *leaders = hosts->first + size;
    int host_count = number_hosts(comm->group, hosts->host_of, leaders);
    if (host_count == size) {
        free(hosts);
        return NULL;
    }
    sort_by_host(hosts, comm->size, host_count);

    int host = hosts->host_of[comm->rank];
    const int *members = &hosts->order[hosts->first[host]];
    hosts->neighbours = make_team(comm, hosts->first[host + 1] - hosts->first[host], 0, members, true);
    hosts->neighbours.rank = team_rank_of(&hosts->neighbours, comm->rank);
    hosts->leaders = make_team(comm, host_count, host, leaders, false);
    return hosts;
}

static bool is_sorted(const int values[], int count)
{
    for (int i = 1; i < count; i++)
        if (values[i] < values[i - 1])
            return false;
    return true;
}

struct collective_state *collective_state_create(struct comm *comm)
{
    algorithm_prepare();
    struct collective_state *state = allocate(sizeof *state);
    bool known = group_is_within_job(comm->group) && !comm_is_inter(comm);
    bool one_host = known && is_on_one_host(comm->group);
    state->everyone = make_team(comm, comm->size, comm->rank, NULL, one_host);
    state->has_failed = false;
    state->orphans = NULL;
    for (struct series *series = state->series; series < state->series + SERIES_COUNT; series++) {
        series->next_number = 0;
        series->running = 0;
        board_init(&series->board);
    }
    state->hosts = known && !one_host ? find_hosts(comm) : NULL;
    if (state->hosts)
        state->everyone.traits |=
            CLUSTERED | (is_sorted(state->hosts->host_of, comm->size) ? HOSTS_IN_ORDER : 0);
    comm->collectives = state;
    return state;
}

void coll_forget(struct comm *comm)
{
    struct collective_state *state = comm->collectives;
    if (!state)
        return;
    for (int i = 0; i < SERIES_COUNT; i++)
        board_close(&state->series[i].board);
    scratch_free_blocks(state->orphans);
    free(state->hosts);
    free(state);
    comm->collectives = NULL;
}
