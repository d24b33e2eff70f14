/* The neighbourhood collectives. */
#include "coll/neighbours.h"

#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"

enum step neighbours_direct(struct stage *stage)
{
    const struct topology *topology = stage->team->comm->topology;
    const struct goal *goal = stage->goal;
    bool same_for_all =
        goal->kind == COLLECTIVE_NEIGHBOUR_ALLGATHER || goal->kind == COLLECTIVE_NEIGHBOUR_ALLGATHERV;
    for (int i = 0; i < topology->destination_count; i++)
        if (topology->destinations[i] != TN_PROC_NULL)
            stage_send(stage, topology->destinations[i], same_for_all ? goal->in : data_block(goal->in, i));
    /* In a periodic dimension of one or two ranks both neighbours are the same rank, and what it sends first,
     * downwards, is what comes from above. */
    int swap = topology->kind == TOPOLOGY_CARTESIAN;
    for (int i = 0; i < topology->source_count; i++)
        if (topology->sources[i ^ swap] != TN_PROC_NULL)
            stage_receive(stage, topology->sources[i ^ swap], data_block(goal->out, i ^ swap));
    return STEP_LAST;
}

/* One side's buffer: with `count` elements for each neighbour, unless it is spread. */
struct side {
    struct spread_argument blocks;
    int64_t count;
    bool is_spread;
};

static struct side even_side(const void *buffer, int64_t count, struct datatype *type)
{
    return (struct side){.blocks = {.buffer = buffer, .type = type}, .count = count};
}

static struct side spread_side(const void *buffer, struct counts counts, struct counts displacements,
                               struct datatype *type, struct datatype *types[])
{
    return (struct side){.blocks = {buffer, {counts, displacements, types, 0}, type}, .is_spread = true};
}

static int take_side(struct data *data, const char *role, struct side *side, int neighbour_count)
{
    if (neighbour_count == 0)
        return TN_SUCCESS;
    side->blocks.spread.length = neighbour_count;
    return side->is_spread
               ? data_take_spread(data, role, side->blocks.buffer, &side->blocks.spread, side->blocks.type)
               : data_take(data, role, side->blocks.buffer, side->count, side->blocks.type);
}

static int launch(enum collective_kind kind, struct side in, struct side out, struct comm *comm,
                  enum collective_mode mode, struct request **request)
{
    if (!comm->topology)
        return fail(TN_ERR_TOPOLOGY, "the communicator has no topology; make one with MPI_Cart_create or "
                                     "MPI_Dist_graph_create_adjacent");
    struct call call = call_of(kind, comm, 0, mode);
    int error = take_side(&call.goal.in, "send", &in, comm->topology->destination_count);
    if (!error)
        error = take_side(&call.goal.out, "receive", &out, comm->topology->source_count);
    return error ? error : collective_launch(&call, request);
}

static int allgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                      struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                      struct comm *comm, enum collective_mode mode, struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLGATHERV, even_side(in, in_count, in_type),
                  spread_side(out, out_counts, out_displacements, out_type, NULL), comm, mode, request);
}

static int alltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                     struct datatype *in_type, void *out, struct counts out_counts,
                     struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                     enum collective_mode mode, struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLTOALLV, spread_side(in, in_counts, in_displacements, in_type, NULL),
                  spread_side(out, out_counts, out_displacements, out_type, NULL), comm, mode, request);
}

static int alltoallw(const void *in, struct counts in_counts, const int64_t in_displacements[],
                     struct datatype *in_types[], void *out, struct counts out_counts,
                     const int64_t out_displacements[], struct datatype *out_types[], struct comm *comm,
                     enum collective_mode mode, struct request **request)
{
    struct counts in_offsets = {in_displacements, sizeof(int64_t)},
                  out_offsets = {out_displacements, sizeof(int64_t)};
    return launch(COLLECTIVE_NEIGHBOUR_ALLTOALLW, spread_side(in, in_counts, in_offsets, NULL, in_types),
                  spread_side(out, out_counts, out_offsets, NULL, out_types), comm, mode, request);
}

int api_neighbor_allgather(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                           int64_t out_count, struct datatype *out_type, struct comm *comm)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLGATHER, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, BLOCKING, NULL);
}

int api_ineighbor_allgather(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                            int64_t out_count, struct datatype *out_type, struct comm *comm,
                            struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLGATHER, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, NONBLOCKING, request);
}

int api_neighbor_allgather_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                                int64_t out_count, struct datatype *out_type, struct comm *comm,
                                UNUSED struct info *info, struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLGATHER, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, PERSISTENT, request);
}

int api_neighbor_allgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                            struct counts out_counts, struct counts out_displacements,
                            struct datatype *out_type, struct comm *comm)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, BLOCKING,
                      NULL);
}

int api_ineighbor_allgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                             struct counts out_counts, struct counts out_displacements,
                             struct datatype *out_type, struct comm *comm, struct request **request)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, NONBLOCKING,
                      request);
}

int api_neighbor_allgatherv_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                                 struct counts out_counts, struct counts out_displacements,
                                 struct datatype *out_type, struct comm *comm, UNUSED struct info *info,
                                 struct request **request)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, PERSISTENT,
                      request);
}

int api_neighbor_alltoall(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                          int64_t out_count, struct datatype *out_type, struct comm *comm)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLTOALL, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, BLOCKING, NULL);
}

int api_ineighbor_alltoall(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                           int64_t out_count, struct datatype *out_type, struct comm *comm,
                           struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLTOALL, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, NONBLOCKING, request);
}

int api_neighbor_alltoall_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                               int64_t out_count, struct datatype *out_type, struct comm *comm,
                               UNUSED struct info *info, struct request **request)
{
    return launch(COLLECTIVE_NEIGHBOUR_ALLTOALL, even_side(in, in_count, in_type),
                  even_side(out, out_count, out_type), comm, PERSISTENT, request);
}

int api_neighbor_alltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                           struct datatype *in_type, void *out, struct counts out_counts,
                           struct counts out_displacements, struct datatype *out_type, struct comm *comm)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, BLOCKING, NULL);
}

int api_ineighbor_alltoallv(const void *in, struct counts in_counts, struct counts in_displacements,
                            struct datatype *in_type, void *out, struct counts out_counts,
                            struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                            struct request **request)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, NONBLOCKING, request);
}

int api_neighbor_alltoallv_init(const void *in, struct counts in_counts, struct counts in_displacements,
                                struct datatype *in_type, void *out, struct counts out_counts,
                                struct counts out_displacements, struct datatype *out_type, struct comm *comm,
                                UNUSED struct info *info, struct request **request)
{
    return alltoallv(in, in_counts, in_displacements, in_type, out, out_counts, out_displacements, out_type,
                     comm, PERSISTENT, request);
}

int api_neighbor_alltoallw(const void *in, struct counts in_counts, const int64_t in_displacements[],
                           struct datatype *in_types[], void *out, struct counts out_counts,
                           const int64_t out_displacements[], struct datatype *out_types[], struct comm *comm)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, BLOCKING, NULL);
}

int api_ineighbor_alltoallw(const void *in, struct counts in_counts, const int64_t in_displacements[],
                            struct datatype *in_types[], void *out, struct counts out_counts,
                            const int64_t out_displacements[], struct datatype *out_types[],
                            struct comm *comm, struct request **request)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, NONBLOCKING, request);
}

int api_neighbor_alltoallw_init(const void *in, struct counts in_counts, const int64_t in_displacements[],
                                struct datatype *in_types[], void *out, struct counts out_counts,
                                const int64_t out_displacements[], struct datatype *out_types[],
                                struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return alltoallw(in, in_counts, in_displacements, in_types, out, out_counts, out_displacements, out_types,
                     comm, PERSISTENT, request);
}
