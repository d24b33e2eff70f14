/* What the three kinds of topology share. */
#include "comm/topology.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "comm/communicator.h"
#include "comm/context.h"

#include <string.h>

static const struct {
    int constant;
    const char *name;
} kinds[] = {
    [TOPOLOGY_CARTESIAN] = {TN_CART, "Cartesian"},
    [TOPOLOGY_GRAPH] = {TN_GRAPH, "graph"},
    [TOPOLOGY_DISTRIBUTED_GRAPH] = {TN_DIST_GRAPH, "distributed graph"},
};

struct topology *topology_retain(struct topology *topology)
{
    if (topology)
        atomic_fetch_add(&((struct arrangement *)topology)->references, 1);
    return topology;
}

void topology_release(struct topology *topology)
{
    struct arrangement *arrangement = (struct arrangement *)topology;
    if (!arrangement || atomic_fetch_sub(&arrangement->references, 1) > 1)
        return;
    free(topology->sources);
    free(topology->destinations);
    /* These stand for the two arrays of any kind. */
    free(arrangement->ends);
    free(arrangement->edges);
    free(arrangement);
}

struct arrangement *topology_attach(struct comm *comm, enum topology_kind kind, int source_count,
                                    int destination_count)
{
    struct arrangement *arrangement = NEW(struct arrangement);
    arrangement->topology = (struct topology){.kind = kind,
                                              .source_count = source_count,
                                              .destination_count = destination_count,
                                              .sources = NEW_ARRAY(int, source_count),
                                              .destinations = NEW_ARRAY(int, destination_count)};
    atomic_init(&arrangement->references, 1);
    comm->topology = &arrangement->topology;
    return arrangement;
}

const struct arrangement *topology_of(const struct comm *comm, enum topology_kind kind)
{
    if (comm->topology && comm->topology->kind == kind)
        return (const struct arrangement *)comm->topology;
    fail(TN_ERR_TOPOLOGY, "the communicator has no %s topology", kinds[kind].name);
    return NULL;
}

struct comm *topology_leading_ranks(struct comm *comm, int size)
{
    uint64_t context = context_next_child(comm);
    struct group *whole = comm->group;
    if (comm->rank >= size)
        return NULL;
    if (size == whole->size)
        return comm_create_child(comm, group_retain(whole), NULL, context);
    struct group *part = whole->processes ? group_from_list(size, whole->processes)
                                          : group_from_stride(size, whole->first, whole->stride);
    return comm_create_child(comm, group_in_session(part, whole->session), NULL, context);
}

int topology_copy_out(int to[], int capacity, const int from[], int count)
{
    if (capacity < 0)
        return fail(TN_ERR_ARG, "an array's length is given as %d", capacity);
    int64_t copied = smaller(capacity, count);
    if (copied == 0)
        return 0;
    if (!to)
        return fail(TN_ERR_ARG, "an array of length %d is NULL", capacity);
    memcpy(to, from, copied * sizeof *to);
    return 0;
}

int api_topo_test(struct comm *comm, int *status)
{
    *status = comm->topology ? kinds[comm->topology->kind].constant : TN_UNDEFINED;
    return 0;
}
