/* Collectives, and the same results built from other calls. The size is that of one rank's block. */
#include "sweep.h"

#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define OUT_BLOCKS(point) (point)->trial.out, counts, starts, (point)->trial.type
#define IN_BLOCKS(point) (point)->trial.in, counts, starts, (point)->trial.type
#define REDUCING(point) (point)->trial.out, IN(point), (point)->op

/* One block for each rank. */
static int *counts, *starts;
static MPI_Aint *wide_starts;
static MPI_Datatype *types;
static MPI_Request *requests;

static MPI_Comm ring;
static int degree;

/* Divides `total` elements among the ranks. */
static void lay_out(const struct trial *trial, long total)
{
    size_t ranks = trial->ranks;
    if (!counts) {
        counts = calloc(ranks, sizeof *counts);
        starts = calloc(ranks, sizeof *starts);
        wide_starts = calloc(ranks, sizeof *wide_starts);
        types = calloc(ranks, sizeof *types);
        requests = calloc(2 * ranks, sizeof *requests);
        require(counts && starts && wide_starts && types && requests, "out of memory");
    }
    for (int i = 0; i < trial->ranks; i++) {
        wide_starts[i] = starts[i] = (int)(total * i / trial->ranks);
        counts[i] = (int)(total * (i + 1) / trial->ranks) - starts[i];
        types[i] = trial->type;
    }
}

static void prepare_blocks(struct point *point)
{
    lay_out(&point->trial, (long)point->trial.count * point->trial.ranks);
}

static void prepare_pieces(struct point *point)
{
    lay_out(&point->trial, point->trial.count);
}

/* Two ranks have one neighbour each: libraries disagree on the order of two edges to one rank. */
static void prepare_ring(struct point *point)
{
    prepare_blocks(point);
    if (degree)
        return;
    degree = point->trial.ranks > 2 ? 2 : 1;
    const int weights[] = {1, 1};
    MPI_Dist_graph_create_adjacent(WORLD, degree, (int[]){point->left, point->right}, weights, degree,
                                   (int[]){point->right, point->left}, weights, MPI_INFO_NULL, 0, &ring);
}

static char *broadcast_buffer(const struct point *point)
{
    return is_root(point) ? point->trial.out : point->trial.in;
}

#define CALL(name, blocking, nonblocking, ...)                                                               \
    void call_##name(struct point *point)                                                                    \
    {                                                                                                        \
        IN_FORM(point, blocking, nonblocking, __VA_ARGS__);                                                  \
    }

// clang-format off
CALL(allreduce, Allreduce, Iallreduce, REDUCING(point), WORLD)
static CALL(barrier, Barrier, Ibarrier, WORLD)
static CALL(bcast, Bcast, Ibcast, broadcast_buffer(point), point->trial.count, point->trial.type, point->root, WORLD)
static CALL(gather, Gather, Igather, OUT(point), IN(point), point->root, WORLD)
static CALL(gatherv, Gatherv, Igatherv, OUT(point), IN_BLOCKS(point), point->root, WORLD)
static CALL(scatter, Scatter, Iscatter, OUT(point), IN(point), point->root, WORLD)
static CALL(scatterv, Scatterv, Iscatterv, OUT_BLOCKS(point), IN(point), point->root, WORLD)
static CALL(allgather, Allgather, Iallgather, OUT(point), IN(point), WORLD)
static CALL(allgatherv, Allgatherv, Iallgatherv, OUT(point), IN_BLOCKS(point), WORLD)
static CALL(alltoall, Alltoall, Ialltoall, OUT(point), IN(point), WORLD)
static CALL(alltoallv, Alltoallv, Ialltoallv, OUT_BLOCKS(point), IN_BLOCKS(point), WORLD)
static CALL(alltoallw, Alltoallw, Ialltoallw,
            point->trial.out, counts, starts, types, point->trial.in, counts, starts, types, WORLD)
static CALL(reduce, Reduce, Ireduce, REDUCING(point), point->root, WORLD)
static CALL(reduce_scatter, Reduce_scatter, Ireduce_scatter,
            point->trial.out, point->trial.in, counts, point->trial.type, point->op, WORLD)
static CALL(reduce_scatter_block, Reduce_scatter_block, Ireduce_scatter_block, REDUCING(point), WORLD)
static CALL(scan, Scan, Iscan, REDUCING(point), WORLD)
static CALL(exscan, Exscan, Iexscan, REDUCING(point), WORLD)
static CALL(allreduce_in_place, Allreduce, Iallreduce, MPI_IN_PLACE, IN(point), point->op, WORLD)
static CALL(alltoall_in_place, Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_BYTE, IN(point), WORLD)
static CALL(neighbor_allgather, Neighbor_allgather, Ineighbor_allgather, OUT(point), IN(point), ring)
static CALL(neighbor_allgatherv, Neighbor_allgatherv, Ineighbor_allgatherv, OUT(point), IN_BLOCKS(point), ring)
static CALL(neighbor_alltoall, Neighbor_alltoall, Ineighbor_alltoall, OUT(point), IN(point), ring)
static CALL(neighbor_alltoallv, Neighbor_alltoallv, Ineighbor_alltoallv, OUT_BLOCKS(point), IN_BLOCKS(point), ring)
static CALL(neighbor_alltoallw, Neighbor_alltoallw, Ineighbor_alltoallw,
            point->trial.out, counts, wide_starts, types, point->trial.in, counts, wide_starts, types, ring)

static void bcast_by_pieces(struct point *point)
// clang-format on
{
    struct trial *trial = &point->trial;
    MPI_Scatterv(OUT_BLOCKS(point), trial->in + starts[trial->rank], counts[trial->rank], trial->type,
                 point->root, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, trial->type, IN_BLOCKS(point), WORLD);
}

static void reduce_and_bcast(struct point *point)
{
    call_reduce(point);
    MPI_Bcast(IN(point), 0, WORLD);
}

static void allreduce_by_pieces(struct point *point)
{
    struct trial *trial = &point->trial;
    MPI_Reduce_scatter(trial->out, (double *)trial->in + starts[trial->rank], counts, trial->type, point->op,
                       WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, trial->type, IN_BLOCKS(point), WORLD);
}

static void gather_and_bcast(struct point *point)
{
    call_gather(point);
    MPI_Bcast(point->trial.in, (int)point->span, point->trial.type, 0, WORLD);
}

static void reduce_and_scatter(struct point *point)
{
    struct trial *trial = &point->trial;
    MPI_Reduce(trial->out, scratch, trial->count * trial->ranks, trial->type, point->op, 0, WORLD);
    MPI_Scatter(scratch, trial->count, trial->type, IN(point), 0, WORLD);
}

static void exscan_and_combine(struct point *point)
{
    call_exscan(point);
    if (point->trial.rank > 0)
        MPI_Reduce_local(REDUCING(point));
    else
        memcpy(point->trial.in, point->trial.out, point->span);
}

static void receive_block(struct point *point, int block, int from, MPI_Request *request)
{
    MPI_Irecv(starts[block] + IN(point), from, 0, WORLD, request);
}

static void send_block(struct point *point, int block, int to, MPI_Request *request)
{
    MPI_Isend(starts[block] + OUT(point), to, 0, WORLD, request);
}

static void gather_by_messages(struct point *point)
{
    int count = 0;
    for (; is_root(point) && count < point->trial.ranks; count++)
        receive_block(point, count, count, &requests[count]);
    send_block(point, 0, point->root, &requests[count]);
    wait_for_all(count + 1, requests);
}

static void scatter_by_messages(struct point *point)
{
    receive_block(point, 0, point->root, &requests[0]);
    int count = 0;
    for (; is_root(point) && count < point->trial.ranks; count++)
        send_block(point, count, count, &requests[count + 1]);
    wait_for_all(count + 1, requests);
}

static void alltoall_by_messages(struct point *point)
{
    int ranks = point->trial.ranks;
    for (int i = 0; i < ranks; i++)
        receive_block(point, i, i, &requests[i]);
    for (int i = 0; i < ranks; i++) {
        int to = (point->trial.rank + 1 + i) % ranks;
        send_block(point, to, to, &requests[ranks + i]);
    }
    wait_for_all(2 * ranks, requests);
}

static void neighbours_by_messages(struct point *point)
{
    for (int i = 0; i < degree; i++)
        receive_block(point, i, i ? point->right : point->left, &requests[i]);
    for (int i = 0; i < degree; i++)
        send_block(point, i, i ? point->left : point->right, &requests[degree + i]);
    wait_for_all(2 * degree, requests);
}

static double expect_allgathered(const struct point *point, long index)
{
    return datum((int)(index / point->trial.count), index % point->trial.count);
}

static double expect_gathered(const struct point *point, long index)
{
    return is_root(point) ? expect_allgathered(point, index) : ANYTHING;
}

static double expect_transposed(const struct point *point, long index)
{
    long count = point->trial.count;
    return datum((int)(index / count), point->trial.rank * count + index % count);
}

static double expect_scattered(const struct point *point, long index)
{
    return index < point->trial.count ? expect_transposed(point, index) : ANYTHING;
}

double expect_reduced(const struct point *point, long index)
{
    return fold(point->operation->op, point->trial.ranks, index);
}

static double expect_at_root(const struct point *point, long index)
{
    return is_root(point) ? expect_reduced(point, index) : ANYTHING;
}

static double expect_share(const struct point *point, long index)
{
    long count = point->trial.count;
    return index < count ? expect_reduced(point, point->trial.rank * count + index) : ANYTHING;
}

static double expect_scanned(const struct point *point, long index)
{
    return fold(point->op, point->trial.rank + 1, index);
}

static double expect_exscanned(const struct point *point, long index)
{
    return fold(point->op, point->trial.rank, index);
}

static double expect_own_blocks(const struct point *point, long index)
{
    long block = index / point->trial.count;
    return block < degree ? datum(block ? point->right : point->left, index) : ANYTHING;
}

static double expect_first_blocks(const struct point *point, long index)
{
    long block = index / point->trial.count;
    return block < degree ? datum(block ? point->right : point->left, index % point->trial.count) : ANYTHING;
}

#define BLOCKS .spread = PER_RANK, .prepare = prepare_blocks
#define SUM .element = &double_element, .op = MPI_SUM
#define RING .spread = 2, .prepare = prepare_ring

const struct operation collective_operations[] = {
    {"barrier", call_barrier, NULL, .flags = FORMS | ONE_SIZE},
    {"barrier.as_allreduce", call_allreduce, expect_reduced, ONE_SIZE, SUM},
    {"bcast", call_bcast, expect_from_root, .flags = ROOTED | FORMS | UNALIGNED},
    {"bcast.as_scatter_allgather", bcast_by_pieces, expect_from_root, ROOTED, .prepare = prepare_pieces},
    {"gather", call_gather, expect_gathered, ROOTED | FORMS, BLOCKS},
    {"gather.as_messages", gather_by_messages, expect_gathered, ROOTED, BLOCKS},
    {"gatherv", call_gatherv, expect_gathered, ROOTED | FORMS, BLOCKS},
    {"scatter", call_scatter, expect_scattered, ROOTED | FORMS, BLOCKS},
    {"scatter.as_messages", scatter_by_messages, expect_scattered, ROOTED, BLOCKS},
    {"scatterv", call_scatterv, expect_scattered, ROOTED | FORMS, BLOCKS},
    {"allgather", call_allgather, expect_allgathered, FORMS | UNALIGNED, BLOCKS},
    {"allgather.as_gather_bcast", gather_and_bcast, expect_allgathered, BLOCKS},
    {"allgatherv", call_allgatherv, expect_allgathered, FORMS, BLOCKS},
    {"alltoall", call_alltoall, expect_transposed, FORMS | UNALIGNED, BLOCKS},
    {"alltoall.as_messages", alltoall_by_messages, expect_transposed, BLOCKS},
    {"alltoall_in_place", call_alltoall_in_place, expect_transposed, IN_PLACE, BLOCKS},
    {"alltoallv", call_alltoallv, expect_transposed, FORMS, BLOCKS},
    {"alltoallw", call_alltoallw, expect_transposed, FORMS, BLOCKS},
    {"reduce", call_reduce, expect_at_root, ROOTED | FORMS, SUM},
    {"reduce.as_allreduce", call_allreduce, expect_at_root, SUM},
    {"allreduce", call_allreduce, expect_reduced, FORMS | UNALIGNED, SUM},
    {"allreduce.as_reduce_bcast", reduce_and_bcast, expect_reduced, SUM},
    {"allreduce.as_reduce_scatter_allgather", allreduce_by_pieces, expect_reduced, SUM,
     .prepare = prepare_pieces},
    {"allreduce_in_place", call_allreduce_in_place, expect_reduced, IN_PLACE, SUM},
    {"reduce_scatter", call_reduce_scatter, expect_share, FORMS, SUM, BLOCKS},
    {"reduce_scatter.as_reduce_then_scatter", reduce_and_scatter, expect_share, SUM, BLOCKS},
    {"reduce_scatter_block", call_reduce_scatter_block, expect_share, FORMS, SUM, BLOCKS},
    {"reduce_scatter_block.as_reduce_then_scatter", reduce_and_scatter, expect_share, SUM, BLOCKS},
    {"scan", call_scan, expect_scanned, FORMS, SUM},
    {"scan.as_exscan", exscan_and_combine, expect_scanned, SUM},
    {"exscan", call_exscan, expect_exscanned, FORMS, SUM},
    {0},
};

const struct operation neighbour_operations[] = {
    {"neighbor_allgather", call_neighbor_allgather, expect_first_blocks, FORMS, RING},
    {"neighbor_allgatherv", call_neighbor_allgatherv, expect_first_blocks, FORMS, RING},
    {"neighbor_alltoall", call_neighbor_alltoall, expect_own_blocks, FORMS, RING},
    {"neighbor_alltoall.as_messages", neighbours_by_messages, expect_own_blocks, RING},
    {"neighbor_alltoallv", call_neighbor_alltoallv, expect_own_blocks, FORMS, RING},
    {"neighbor_alltoallw", call_neighbor_alltoallw, expect_own_blocks, FORMS, RING},
    {0},
};
