/* Converts the arguments that may be special variables, and finds the lengths of arrays. */
#include "front/fortran/arguments.h"

AT_LOAD static void publish_status_sentinels(void)
{
    MPI_F_STATUS_IGNORE = sentinels.status_ignore.old;
    MPI_F_STATUSES_IGNORE = sentinels.statuses_ignore.old;
    MPI_F08_STATUS_IGNORE = sentinels.status_ignore.f08;
    MPI_F08_STATUSES_IGNORE = sentinels.statuses_ignore.f08;
}

void detached_to(void **buffer)
{
    if (*buffer == MPI_BUFFER_AUTOMATIC)
        *buffer = sentinels.buffer_automatic.f08;
}

int *weights_from(int *weights)
{
    if (is_sentinel(weights, sentinels.unweighted))
        return MPI_UNWEIGHTED;
    return is_sentinel(weights, sentinels.weights_empty) ? MPI_WEIGHTS_EMPTY : weights;
}

int *errcodes_from(int *errcodes)
{
    return is_sentinel(errcodes, sentinels.errcodes_ignore) ? MPI_ERRCODES_IGNORE : errcodes;
}

int peers_of(MPI_Comm comm)
{
    int is_inter = false, count = 0;
    if (PMPI_Comm_test_inter(comm, &is_inter) == MPI_SUCCESS)
        (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &count);
    return count;
}

static int rank_within(MPI_Comm comm)
{
    int rank = MPI_UNDEFINED;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

bool is_root(MPI_Comm comm, int root)
{
    return rank_within(comm) == root;
}

struct degrees degrees_of(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED, in = 0, out = 0, unused;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &in);
        return (struct degrees){2 * in, 2 * in};
    }
    if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, rank_within(comm), &in);
        return (struct degrees){in, in};
    }
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(comm, &in, &out, &unused);
    return (struct degrees){in, out};
}
