/* Cartesian topologies. Ranks are in row-major order: the last coordinate changes fastest. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "comm/topology.h"

/* How far apart the ranks of neighbours in this dimension are. */
static int stride_of(const struct arrangement *grid, int dimension)
{
    int stride = 1;
    for (int later = dimension + 1; later < grid->count; later++)
        stride *= grid->extents[later];
    return stride;
}

/* A coordinate brought into the grid, or -1 if it is beyond an end that does not wrap. */
static int wrap(const struct arrangement *grid, int dimension, int64_t coordinate)
{
    int extent = grid->extents[dimension];
    if (grid->periodic[dimension])
        return (int)((coordinate % extent + extent) % extent);
    return coordinate >= 0 && coordinate < extent ? (int)coordinate : -1;
}

static int shifted(const struct arrangement *grid, int rank, int dimension, int64_t distance)
{
    int stride = stride_of(grid, dimension);
    int from = rank / stride % grid->extents[dimension];
    int to = wrap(grid, dimension, from + distance);
    return to < 0 ? TN_PROC_NULL : rank + (to - from) * stride;
}

static void attach_grid(struct comm *comm, int count, const int extents[], const int periodic[])
{
    struct arrangement *grid = topology_attach(comm, TOPOLOGY_CARTESIAN, 2 * count, 2 * count);
    grid->count = count;
    grid->extents = copy_of(extents, count * sizeof(int));
    grid->periodic = NEW_ARRAY(int, count);
    for (int dimension = 0; dimension < count; dimension++)
        grid->periodic[dimension] = periodic[dimension] != 0;
    for (int i = 0; i < 2 * count; i++) {
        grid->topology.sources[i] = shifted(grid, comm->rank, i / 2, i % 2 ? 1 : -1);
        grid->topology.destinations[i] = grid->topology.sources[i];
    }
}

static int measure_grid(const struct comm *comm, int ndims, const int dims[], int *size)
{
    if (ndims < 0)
        return fail(TN_ERR_DIMS, "ndims is %d, which is negative", ndims);
    int64_t product = 1;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] <= 0)
            return fail(TN_ERR_DIMS, "dims[%d] is %d; MPI_Dims_create fills in zeros", i, dims[i]);
        product *= dims[i];
        if (product > comm->size)
            return fail(TN_ERR_ARG, "the grid needs at least %lld processes and the communicator has %d",
                        (long long)product, comm->size);
    }
    *size = (int)product;
    return comm_require_intra(comm);
}

int api_cart_create(struct comm *comm_old, int ndims, const int *dims, const int *periods, UNUSED int reorder,
                    struct comm **comm_cart)
{
    int size = 0;
    int error = measure_grid(comm_old, ndims, dims, &size);
    *comm_cart = error ? NULL : topology_leading_ranks(comm_old, size);
    if (*comm_cart)
        attach_grid(*comm_cart, ndims, dims, periods);
    return error;
}

int api_cart_map(struct comm *comm, int ndims, const int *dims, UNUSED const int *periods, int *newrank)
{
    int size = 0;
    int error = measure_grid(comm, ndims, dims, &size);
    *newrank = comm->rank < size ? comm->rank : TN_UNDEFINED;
    return error;
}

int api_cartdim_get(struct comm *comm, int *ndims)
{
    const struct arrangement *grid = topology_of(comm, TOPOLOGY_CARTESIAN);
    if (!grid)
        return TN_ERR_TOPOLOGY;
    *ndims = grid->count;
    return 0;
}

int api_cart_coords(struct comm *comm, int rank, int maxdims, int *coords)
{
    const struct arrangement *grid = topology_of(comm, TOPOLOGY_CARTESIAN);
    if (!grid)
        return TN_ERR_TOPOLOGY;
    if (rank < 0 || rank >= comm->size)
        return fail(TN_ERR_RANK, "rank %d is not in a grid of %d", rank, comm->size);
    if (maxdims < grid->count || (grid->count > 0 && !coords))
        return fail(TN_ERR_ARG, "the grid has %d dimensions and there is room for %d", grid->count,
                    coords ? maxdims : 0);
    for (int dimension = grid->count - 1; dimension >= 0; dimension--) {
        coords[dimension] = rank % grid->extents[dimension];
        rank /= grid->extents[dimension];
    }
    return 0;
}

int api_cart_get(struct comm *comm, int maxdims, int *dims, int *periods, int *coords)
{
    const struct arrangement *grid = (const struct arrangement *)comm->topology;
    int error = api_cart_coords(comm, comm->rank, maxdims, coords);
    if (!error)
        error = topology_copy_out(dims, maxdims, grid->extents, grid->count);
    return error ? error : topology_copy_out(periods, maxdims, grid->periodic, grid->count);
}

int api_cart_rank(struct comm *comm, const int *coords, int *rank)
{
    const struct arrangement *grid = topology_of(comm, TOPOLOGY_CARTESIAN);
    if (!grid)
        return TN_ERR_TOPOLOGY;
    if (grid->count > 0 && !coords)
        return fail(TN_ERR_ARG, "coords is NULL");
    *rank = 0;
    for (int dimension = 0; dimension < grid->count; dimension++) {
        int coordinate = wrap(grid, dimension, coords[dimension]);
        if (coordinate < 0)
            return fail(TN_ERR_ARG, "coords[%d] is %d, and that dimension has %d and is not periodic",
                        dimension, coords[dimension], grid->extents[dimension]);
        *rank = *rank * grid->extents[dimension] + coordinate;
    }
    return 0;
}

int api_cart_shift(struct comm *comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    const struct arrangement *grid = topology_of(comm, TOPOLOGY_CARTESIAN);
    if (!grid)
        return TN_ERR_TOPOLOGY;
    if (direction < 0 || direction >= grid->count)
        return fail(TN_ERR_ARG, "direction %d is not one of the grid's %d dimensions", direction,
                    grid->count);
    *rank_source = shifted(grid, comm->rank, direction, -(int64_t)disp);
    *rank_dest = shifted(grid, comm->rank, direction, disp);
    return 0;
}

/* The rank in `grid` of a member of the subgrid that holds `rank`. */
static int rank_in_whole(const struct arrangement *grid, const int remain[], int rank, int member)
{
    int whole = 0, stride = 1;
    for (int dimension = grid->count - 1; dimension >= 0; dimension--) {
        int extent = grid->extents[dimension];
        whole += (remain[dimension] ? member : rank / stride) % extent * stride;
        member /= remain[dimension] ? extent : 1;
        stride *= extent;
    }
    return whole;
}

int api_cart_sub(struct comm *comm, const int *remain_dims, struct comm **newcomm)
{
    const struct arrangement *grid = topology_of(comm, TOPOLOGY_CARTESIAN);
    if (!grid)
        return TN_ERR_TOPOLOGY;
    if (grid->count > 0 && !remain_dims)
        return fail(TN_ERR_ARG, "remain_dims is NULL");
    int *extents = NEW_ARRAY(int, grid->count), *periodic = NEW_ARRAY(int, grid->count);
    int count = 0, size = 1;
    for (int dimension = 0; dimension < grid->count; dimension++) {
        if (remain_dims[dimension]) {
            size *= grid->extents[dimension];
            extents[count] = grid->extents[dimension];
            periodic[count++] = grid->periodic[dimension];
        }
    }
    int *processes = NEW_ARRAY(int, size);
    for (int member = 0; member < size; member++)
        processes[member] = group_process(comm->group, rank_in_whole(grid, remain_dims, comm->rank, member));
    struct group *group = group_in_session(group_from_list(size, processes), comm->group->session);
    uint64_t context =
        context_variant(context_next_child(comm), rank_in_whole(grid, remain_dims, comm->rank, 0));
    *newcomm = comm_create_child(comm, group, NULL, context);
    attach_grid(*newcomm, count, extents, periodic);
    free(processes);
    free(periodic);
    free(extents);
    return 0;
}
