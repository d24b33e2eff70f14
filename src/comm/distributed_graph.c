/* Distributed graph topologies, in which a process holds only its own edges. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/topology.h"
#include "core/message.h"
#include "core/wait.h"

static int check_ranks(const struct comm *comm, const char *name, int64_t count, const int ranks[],
                       bool may_be_null)
{
    if (count < 0)
        return fail(TN_ERR_ARG, "the number of %s is %lld", name, (long long)count);
    if (count > 0 && !ranks)
        return fail(TN_ERR_ARG, "%s is NULL", name);
    for (int64_t i = 0; i < count; i++)
        if ((ranks[i] < 0 || ranks[i] >= comm->size) && !(may_be_null && ranks[i] == TN_PROC_NULL))
            return fail(TN_ERR_RANK, "%s[%lld] is %d, which is not a rank from 0 to %d", name, (long long)i,
                        ranks[i], comm->size - 1);
    return 0;
}

static int check_weights(int64_t count, const int weights[])
{
    if (count == 0 || weights == TN_UNWEIGHTED)
        return 0;
    if (!weights || weights == TN_WEIGHTS_EMPTY)
        return fail(TN_ERR_ARG, "%lld edges have no weights; pass MPI_UNWEIGHTED if there are none",
                    (long long)count);
    for (int64_t i = 0; i < count; i++)
        if (weights[i] < 0)
            return fail(TN_ERR_ARG, "weight %lld is %d, which is negative", (long long)i, weights[i]);
    return 0;
}

static struct arrangement *attach_graph(struct comm *comm, int indegree, int outdegree, bool weighted)
{
    struct arrangement *graph = topology_attach(comm, TOPOLOGY_DISTRIBUTED_GRAPH, indegree, outdegree);
    if (weighted) {
        graph->source_weights = NEW_ARRAY(int, indegree);
        graph->destination_weights = NEW_ARRAY(int, outdegree);
    }
    return graph;
}

int api_dist_graph_create_adjacent(struct comm *comm_old, int indegree, const int *sources,
                                   const int *sourceweights, int outdegree, const int *destinations,
                                   const int *destweights, struct info *info, UNUSED int reorder,
                                   struct comm **comm_dist_graph)
{
    int error;
    if ((error = comm_require_intra(comm_old)) ||
        (error = check_ranks(comm_old, "sources", indegree, sources, true)) ||
        (error = check_ranks(comm_old, "destinations", outdegree, destinations, true)) ||
        (error = check_weights(indegree, sourceweights)) || (error = check_weights(outdegree, destweights)))
        return error;
    bool weighted = sourceweights != TN_UNWEIGHTED && destweights != TN_UNWEIGHTED;
    *comm_dist_graph = topology_leading_ranks(comm_old, comm_old->size);
    comm_take_hints(*comm_dist_graph, info);
    struct arrangement *graph = attach_graph(*comm_dist_graph, indegree, outdegree, weighted);
    topology_copy_out(graph->topology.sources, indegree, sources, indegree);
    topology_copy_out(graph->topology.destinations, outdegree, destinations, outdegree);
    if (weighted) {
        topology_copy_out(graph->source_weights, indegree, sourceweights, indegree);
        topology_copy_out(graph->destination_weights, outdegree, destweights, outdegree);
    }
    return 0;
}

/* An edge as one of its two ends sees it. */
struct edge_end {
    int neighbour, weight;
    int outgoing;
};

/* Edge ends grouped by rank: those from starts[r] to starts[r + 1] go to, or came from, rank r. */
struct mail {
    int64_t *counts, *starts;
    struct edge_end *ends;
};

static void mail_make_room(struct mail *mail, int size)
{
    mail->starts = NEW_ARRAY(int64_t, size + 1);
    for (int rank = 0; rank < size; rank++)
        mail->starts[rank + 1] = mail->starts[rank] + mail->counts[rank];
    mail->ends = NEW_ARRAY(struct edge_end, mail->starts[size]);
}

static void mail_free(struct mail *mail)
{
    free(mail->counts);
    free(mail->starts);
    free(mail->ends);
}

static struct mail address_edges(int size, int n, const int sources[], const int degrees[],
                                 const int destinations[], const int weights[])
{
    struct mail mail = {.counts = NEW_ARRAY(int64_t, size)};
    for (int64_t i = 0, edge = 0; i < n; i++) {
        mail.counts[sources[i]] += degrees[i];
        for (int j = 0; j < degrees[i]; j++)
            mail.counts[destinations[edge++]]++;
    }
    mail_make_room(&mail, size);
    int64_t *next = copy_of(mail.starts, size * sizeof *next);
    for (int64_t i = 0, edge = 0; i < n; i++) {
        for (int j = 0; j < degrees[i]; j++, edge++) {
            int weight = weights == TN_UNWEIGHTED ? 0 : weights[edge];
            mail.ends[next[sources[i]]++] = (struct edge_end){destinations[edge], weight, true};
            mail.ends[next[destinations[edge]]++] = (struct edge_end){sources[i], weight, false};
        }
    }
    free(next);
    return mail;
}

static int deliver(struct comm *comm, const struct mail *out, struct mail *in)
{
    int error = coll_alltoall(comm, out->counts, in->counts, sizeof *in->counts, NULL);
    if (error)
        return error;
    mail_make_room(in, comm->size);
    struct request **requests = NEW_ARRAY(struct request *, 2 * (int64_t)comm->size);
    struct datatype *bytes = datatype_predefined(TN_BYTE);
    const int64_t each = sizeof(struct edge_end);
    int count = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        struct route route = {.comm = comm, .traffic = TRAFFIC_SETUP, .rank = rank};
        if (in->counts[rank])
            requests[count++] =
                receive_start(&route, in->ends + in->starts[rank], bytes, in->counts[rank] * each);
        if (out->counts[rank])
            requests[count++] = send_start(&route, out->ends + out->starts[rank], bytes,
                                           out->counts[rank] * each, SEND_STANDARD);
    }
    for (int i = 0; i < count; i++) {
        int result = wait_and_release(requests[i], NULL);
        error = error ? error : result;
    }
    free(requests);
    return error;
}

static void attach_ends(struct comm *comm, const struct edge_end ends[], int count, bool weighted)
{
    int outdegree = 0;
    for (int i = 0; i < count; i++)
        outdegree += ends[i].outgoing;
    struct arrangement *graph = attach_graph(comm, count - outdegree, outdegree, weighted);
    int *neighbours[] = {graph->topology.sources, graph->topology.destinations};
    int *weights[] = {graph->source_weights, graph->destination_weights};
    for (int i = 0; i < count; i++) {
        *neighbours[ends[i].outgoing]++ = ends[i].neighbour;
        if (weighted)
            *weights[ends[i].outgoing]++ = ends[i].weight;
    }
}

static int check_edges(const struct comm *comm, int n, const int sources[], const int degrees[],
                       const int destinations[], const int weights[])
{
    int64_t edges = 0;
    for (int i = 0; i < n; i++) {
        if (degrees[i] < 0)
            return fail(TN_ERR_ARG, "degrees[%d] is %d, which is negative", i, degrees[i]);
        edges += degrees[i];
    }
    int error = check_ranks(comm, "sources", n, sources, false);
    if (!error)
        error = check_ranks(comm, "destinations", edges, destinations, false);
    if (!error)
        error = check_weights(edges, weights);
    return error ? error : comm_require_intra(comm);
}

int api_dist_graph_create(struct comm *comm_old, int n, const int *sources, const int *degrees,
                          const int *destinations, const int *weights, struct info *info, UNUSED int reorder,
                          struct comm **comm_dist_graph)
{
    int error = check_edges(comm_old, n, sources, degrees, destinations, weights);
    if (error)
        return error;
    struct comm *comm = topology_leading_ranks(comm_old, comm_old->size);
    struct mail out = address_edges(comm->size, n, sources, degrees, destinations, weights);
    struct mail in = {.counts = NEW_ARRAY(int64_t, comm->size)};
    error = deliver(comm, &out, &in);
    if (error)
        comm_free(&comm);
    else
        attach_ends(comm, in.ends, (int)in.starts[comm->size], weights != TN_UNWEIGHTED);
    mail_free(&out);
    mail_free(&in);
    comm_take_hints(comm, info);
    *comm_dist_graph = comm;
    return error;
}

int api_dist_graph_neighbors_count(struct comm *comm, int *indegree, int *outdegree, int *weighted)
{
    const struct arrangement *graph = topology_of(comm, TOPOLOGY_DISTRIBUTED_GRAPH);
    if (!graph)
        return TN_ERR_TOPOLOGY;
    *indegree = graph->topology.source_count;
    *outdegree = graph->topology.destination_count;
    *weighted = graph->source_weights != NULL;
    return 0;
}

static int copy_side(int capacity, int to_ranks[], int to_weights[], int count, const int ranks[],
                     const int weights[])
{
    int error = topology_copy_out(to_ranks, capacity, ranks, count);
    if (error || !weights || to_weights == TN_UNWEIGHTED || to_weights == TN_WEIGHTS_EMPTY)
        return error;
    return topology_copy_out(to_weights, capacity, weights, count);
}

int api_dist_graph_neighbors(struct comm *comm, int maxindegree, int *sources, int *sourceweights,
                             int maxoutdegree, int *destinations, int *destweights)
{
    const struct arrangement *graph = topology_of(comm, TOPOLOGY_DISTRIBUTED_GRAPH);
    if (!graph)
        return TN_ERR_TOPOLOGY;
    const struct topology *own = &graph->topology;
    int error = copy_side(maxindegree, sources, sourceweights, own->source_count, own->sources,
                          graph->source_weights);
    return error ? error
                 : copy_side(maxoutdegree, destinations, destweights, own->destination_count,
                             own->destinations, graph->destination_weights);
}
