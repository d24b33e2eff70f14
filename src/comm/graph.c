/* Graph topologies, in which every process holds the whole graph. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "comm/communicator.h"
#include "comm/topology.h"

static int start_of(const int ends[], int node)
{
    return node > 0 ? ends[node - 1] : 0;
}

static int check_graph(const struct comm *comm, int nnodes, const int index[], const int edges[])
{
    if (nnodes < 0 || nnodes > comm->size)
        return fail(TN_ERR_ARG, "the graph has %d nodes and the communicator has %d processes", nnodes,
                    comm->size);
    for (int node = 0; node < nnodes; node++)
        if (index[node] < start_of(index, node))
            return fail(TN_ERR_ARG, "index[%d] is %d; it must count the edges of nodes 0 to %d", node,
                        index[node], node);
    for (int i = 0; i < start_of(index, nnodes); i++) {
        if (!edges)
            return fail(TN_ERR_ARG, "edges is NULL");
        if (edges[i] < 0 || edges[i] >= nnodes)
            return fail(TN_ERR_RANK, "edges[%d] is %d, which is not one of the %d nodes", i, edges[i],
                        nnodes);
    }
    return comm_require_intra(comm);
}

int api_graph_create(struct comm *comm_old, int nnodes, const int *index, const int *edges,
                     UNUSED int reorder, struct comm **comm_graph)
{
    int error = check_graph(comm_old, nnodes, index, edges);
    struct comm *comm = error ? NULL : topology_leading_ranks(comm_old, nnodes);
    *comm_graph = comm;
    if (!comm)
        return error;
    int start = start_of(index, comm->rank), degree = index[comm->rank] - start;
    struct arrangement *graph = topology_attach(comm, TOPOLOGY_GRAPH, degree, degree);
    graph->count = nnodes;
    graph->ends = copy_of(index, nnodes * sizeof(int));
    graph->edges = copy_of(edges, start_of(index, nnodes) * sizeof(int));
    for (int i = 0; i < degree; i++) {
        graph->topology.sources[i] = edges[start + i];
        graph->topology.destinations[i] = edges[start + i];
    }
    return 0;
}

int api_graph_map(struct comm *comm, int nnodes, const int *index, const int *edges, int *newrank)
{
    *newrank = comm->rank < nnodes ? comm->rank : TN_UNDEFINED;
    return check_graph(comm, nnodes, index, edges);
}

int api_graphdims_get(struct comm *comm, int *nnodes, int *nedges)
{
    const struct arrangement *graph = topology_of(comm, TOPOLOGY_GRAPH);
    if (!graph)
        return TN_ERR_TOPOLOGY;
    *nnodes = graph->count;
    *nedges = start_of(graph->ends, graph->count);
    return 0;
}

int api_graph_get(struct comm *comm, int maxindex, int maxedges, int *index, int *edges)
{
    const struct arrangement *graph = topology_of(comm, TOPOLOGY_GRAPH);
    if (!graph)
        return TN_ERR_TOPOLOGY;
    int error = topology_copy_out(index, maxindex, graph->ends, graph->count);
    return error ? error
                 : topology_copy_out(edges, maxedges, graph->edges, start_of(graph->ends, graph->count));
}

int api_graph_neighbors_count(struct comm *comm, int rank, int *nneighbors)
{
    const struct arrangement *graph = topology_of(comm, TOPOLOGY_GRAPH);
    if (!graph)
        return TN_ERR_TOPOLOGY;
    if (rank < 0 || rank >= graph->count)
        return fail(TN_ERR_RANK, "rank %d is not in a graph of %d nodes", rank, graph->count);
    *nneighbors = graph->ends[rank] - start_of(graph->ends, rank);
    return 0;
}

int api_graph_neighbors(struct comm *comm, int rank, int maxneighbors, int *neighbors)
{
    int degree = 0;
    int error = api_graph_neighbors_count(comm, rank, &degree);
    if (error)
        return error;
    const struct arrangement *graph = (const struct arrangement *)comm->topology;
    return topology_copy_out(neighbors, maxneighbors, graph->edges + start_of(graph->ends, rank), degree);
}
