/* MPI_Allgather and MPI_Allgatherv. Algorithms that send several blocks as one message work on a flat form
 * of the result, which is the user's own buffer if its blocks are adjacent. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"

static bool lies_flat(struct data blocks, const int order[], int count, void **start)
{
    void *end = NULL;
    *start = NULL;
    for (int i = 0; i < count; i++) {
        struct data block = data_block(blocks, order ? order[i] : i);
        if (block.count == 0)
            continue;
        if (!*start)
            *start = end = data_start(block);
        if (!block.type->contiguous || data_start(block) != end)
            return false;
        end = address_at(end, data_bytes(block));
    }
    return true;
}

/* Adjacent blocks for the result: by rank, or as bytes for the ranks in `order`. */
static struct data flatten(struct stage *stage, const int order[])
{
    struct data blocks = stage->goal->out;
    if (!blocks.spread && !order)
        return blocks;
    int size = stage->team->size;
    int64_t *counts;
    struct spread *spread = stage_spread(stage, size, &counts);
    for (int i = 0; i < size; i++)
        counts[i] = data_bytes(data_block(blocks, order ? order[i] : i));
    spread_settle(spread);
    void *start;
    bool flat = lies_flat(blocks, order, size, &start);
    return data_with_spread(flat ? data_of_bytes(start, 0) : stage_bytes(stage, stage->goal->bytes), spread);
}

static enum step unflatten(struct stage *stage, const int order[])
{
    for (int i = 0; stage->work.spread && i < stage->team->size; i++)
        stage_copy(stage, data_block(stage->goal->out, order ? order[i] : i), data_block(stage->work, i));
    return STEP_LAST;
}

void double_blocks(struct stage *stage, struct data blocks, int distance, int has_all)
{
    const struct team *team = stage->team;
    int below = team_shift(team, team->rank, -distance), above = team_shift(team, team->rank, distance);
    int count = (int)smaller(distance, team->size - distance);
    if (below != has_all)
        stage_send_run(stage, below, blocks, (struct run){team->rank, count});
    if (team->rank != has_all)
        stage_receive_run(stage, above, blocks, (struct run){above, count});
}

/* Bruck's algorithm, without its rotations. */
enum step allgather_doubling(struct stage *stage)
{
    if (stage->round == 0) {
        stage->work = flatten(stage, NULL);
        stage_copy(stage, data_block(stage->work, stage->team->rank), stage->goal->in);
    }
    if (stage->round == doublings_to(stage->team->size))
        return unflatten(stage, NULL);
    double_blocks(stage, stage->work, 1 << stage->round, -1);
    return STEP_AGAIN;
}

enum step allgather_ring(struct stage *stage)
{
    const struct team *team = stage->team;
    int passed_on = team_shift(team, team->rank, -stage->round);
    struct data block = data_block(stage->goal->out, passed_on);
    stage_send(stage, team_shift(team, team->rank, 1), stage->round == 0 ? stage->goal->in : block);
    if (stage->round == 0)
        stage_copy(stage, block, stage->goal->in);
    stage_receive(stage, team_shift(team, team->rank, -1),
                  data_block(stage->goal->out, team_shift(team, passed_on, -1)));
    return step_again_if(stage->round + 2 < team->size);
}

enum step allgather_direct(struct stage *stage)
{
    return exchange_window(stage, true, INT64_MAX);
}

static void gather_to_first(struct stage *stage, const struct team *team, struct data blocks)
{
    enum collective_kind kind = blocks.spread ? COLLECTIVE_GATHERV : COLLECTIVE_GATHER;
    stage_begin(stage, team, NULL,
                (struct goal){kind, 0, data_bytes(stage->goal->in), stage->goal->in, blocks});
}

enum step allgather_root(struct stage *stage)
{
    if (stage->round == 2)
        return unflatten(stage, NULL);
    if (stage->round == 0) {
        stage->work = flatten(stage, NULL);
        gather_to_first(stage, stage->team, stage->work);
    } else {
        stage_broadcast(stage, stage->team, data_blocks(stage->work, 0, stage->team->size), 0);
    }
    return STEP_AGAIN;
}

/* `count` blocks of bytes, each of which joins the flat blocks from `bounds[i]`, or is block `first + i`. */
static struct data regroup(struct stage *stage, int first, const int bounds[], int count)
{
    int64_t *counts;
    struct spread *spread = stage_spread(stage, count, &counts);
    for (int i = 0; i < count; i++)
        counts[i] =
            (bounds ? data_blocks(stage->work, bounds[i], bounds[i + 1]) : data_block(stage->work, first + i))
                .count;
    spread_settle(spread);
    return data_with_spread(data_blocks(stage->work, first, first + 1), spread);
}

enum step allgather_hosts(struct stage *stage)
{
    const struct hosts *hosts = stage_hosts(stage);
    const struct team *neighbours = &hosts->neighbours, *leaders = &hosts->leaders;
    if (stage->round == 0) {
        stage->work = flatten(stage, hosts->order);
        gather_to_first(stage, neighbours,
                        regroup(stage, hosts->first[leaders->rank], NULL, neighbours->size));
    } else if (stage->round == 1) {
        if (neighbours->rank == 0)
            stage_allgather(stage, leaders, regroup(stage, 0, hosts->first, leaders->size));
    } else if (stage->round == 2) {
        stage_broadcast(stage, neighbours, data_blocks(stage->work, 0, stage->team->size), 0);
    } else {
        return unflatten(stage, hosts->order);
    }
    return STEP_AGAIN;
}

enum step allgather_across(struct stage *stage)
{
    const struct team *local = stage_local_group(stage);
    struct data result = data_blocks(stage->goal->out, 0, stage_peer_count(stage));
    if (stage->round == 0) {
        stage->work = stage_blocks(stage, local->rank == 0 ? local->size : 0, data_bytes(stage->goal->in));
        gather_to_first(stage, local, stage->work);
    } else if (stage->round == 2) {
        stage_broadcast(stage, local, result, 0);
    } else if (local->rank == 0) {
        stage_send(stage, 0, data_blocks(stage->work, 0, local->size));
        stage_receive(stage, 0, result);
    }
    return step_again_if(stage->round < 2);
}

/* Takes this rank's own block, once the result is taken. */
static int launch(struct call *call, const void *in, int64_t in_count, struct datatype *in_type,
                  struct request **request)
{
    struct goal *goal = &call->goal;
    bool inter = comm_is_inter(call->comm);
    struct data place = inter ? data_empty() : data_block(goal->out, call->comm->rank);
    int error = data_take_own(call, &goal->in, "send", in, in_count, in_type, place);
    goal->bytes = inter ? 0 : data_total_bytes(goal->out, call->comm->size);
    return error ? error : collective_launch(call, request);
}

static int allgather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                     struct datatype *out_type, struct comm *comm, enum collective_mode mode,
                     struct request **request)
{
    struct call call = call_of(COLLECTIVE_ALLGATHER, comm, 0, mode);
    int error = data_take(&call.goal.out, "receive", out, out_count, out_type);
    return error ? error : launch(&call, in, in_count, in_type, request);
}

static int allgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                      struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                      struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_ALLGATHERV, comm, 0, mode);
    struct spread spread = spread_of(out_counts, out_displacements, comm->peer_count);
    int error = data_take_spread(&call.goal.out, "receive", out, &spread, out_type);
    if (!error)
        call_agree_on_blocks(&call, call.goal.out);
    return error ? error : launch(&call, in, in_count, in_type, request);
}

int coll_allgather(struct comm *comm, const void *mine, void *all, int64_t bytes_each,
                   struct request **request)
{
    struct datatype *byte = datatype_predefined(TN_BYTE);
    return allgather(mine, bytes_each, byte, all, bytes_each, byte, comm, INTERNAL, request);
}

int api_allgather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                  struct datatype *out_type, struct comm *comm)
{
    return allgather(in, in_count, in_type, out, out_count, out_type, comm, BLOCKING, NULL);
}

int api_iallgather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                   struct datatype *out_type, struct comm *comm, struct request **request)
{
    return allgather(in, in_count, in_type, out, out_count, out_type, comm, NONBLOCKING, request);
}

int api_allgather_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                       int64_t out_count, struct datatype *out_type, struct comm *comm,
                       UNUSED struct info *info, struct request **request)
{
    return allgather(in, in_count, in_type, out, out_count, out_type, comm, PERSISTENT, request);
}

int api_allgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                   struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                   struct comm *comm)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, BLOCKING,
                      NULL);
}

int api_iallgatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                    struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                    struct comm *comm, struct request **request)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, NONBLOCKING,
                      request);
}

int api_allgatherv_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                        struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                        struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return allgatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, comm, PERSISTENT,
                      request);
}
