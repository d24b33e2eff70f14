/* MPI_Reduce. Only the root has an `out`. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"

/* Where a rank keeps its partial result. */
static struct data accumulator(struct stage *stage)
{
    return stage_is_root(stage) ? stage->goal->out : stage_buffer_like(stage, stage->goal->in);
}

/* The root takes the operands one by one, in a fixed order. */
enum step reduce_direct(struct stage *stage)
{
    const struct team *team = stage->team;
    const struct goal *goal = stage->goal;
    if (team->rank != goal->root) {
        stage_send(stage, goal->root, goal->in);
        return STEP_LAST;
    }
    stage_receive_reduce(stage, team_shift(team, team->rank, stage->round + 1), goal->out,
                         stage->round == 0 ? goal->in : goal->out, MINE_FIRST);
    return step_again_if(stage->round + 2 < team->size);
}

/* Only the tree of rank 0 keeps the ranks in order, so other roots may have the result passed on to them. */
enum step reduce_tree(struct stage *stage)
{
    const struct team *team = stage->team;
    const struct goal *goal = stage->goal;
    int top = stage->collective->call->op->commutative ? goal->root : 0;
    struct tree tree = team_tree(team, top);
    int child_count = doublings_to(tree.extent);
    if (stage->round == 0)
        stage->work = child_count ? accumulator(stage) : goal->in;
    if (stage->round < child_count) {
        stage_receive_reduce(stage, team_shift(team, team->rank, 1 << stage->round), stage->work,
                             stage->round == 0 ? goal->in : stage->work, MINE_FIRST);
        return STEP_AGAIN;
    }
    if (stage->round > child_count) {
        stage_receive(stage, top, goal->out);
        return STEP_LAST;
    }
    if (tree.parent >= 0 || top != goal->root)
        stage_send(stage, tree.parent >= 0 ? tree.parent : goal->root, stage->work);
    return step_again_if(top != goal->root && team->rank == goal->root);
}

/* Each rank reduces a piece, and the pieces are gathered up the tree. */
enum step reduce_split(struct stage *stage)
{
    const struct team *team = stage->team;
    struct tree tree = team_tree(team, stage->goal->root);
    if (stage->round == 0) {
        struct data pieces = stage_split(stage, stage->goal->in);
        stage->work = data_with_spread(accumulator(stage), pieces.spread);
        stage_reduce_scatter(stage, pieces, stage->work, data_block(stage->work, team->rank));
    } else if (stage->round == 1) {
        for (int distance = 1; distance < tree.extent; distance *= 2) {
            int child = team_shift(team, team->rank, distance);
            stage_receive_run(stage, child, stage->work,
                              (struct run){child, tree_child_extent(tree, distance)});
        }
    } else if (tree.parent >= 0) {
        stage_send_run(stage, tree.parent, stage->work, (struct run){team->rank, tree.extent});
    }
    return step_again_if(stage->round < 2);
}

/* To each host's leader, then to the leader of the root's host, then to the root. */
enum step reduce_hosts(struct stage *stage)
{
    const struct hosts *hosts = stage_hosts(stage);
    const struct team *neighbours = &hosts->neighbours;
    const struct goal *goal = stage->goal;
    int root_host = hosts->host_of[goal->root], root_leader = team_member(&hosts->leaders, root_host);
    if (stage->round == 0) {
        stage->work = neighbours->rank == 0 ? accumulator(stage) : data_empty();
        stage_reduce(stage, neighbours, goal->in, stage->work, 0);
    } else if (stage->round == 1) {
        if (neighbours->rank == 0)
            stage_reduce(stage, &hosts->leaders, stage->work, stage->work, root_host);
    } else if (root_leader != goal->root) {
        if (stage->team->rank == root_leader)
            stage_send(stage, goal->root, stage->work);
        else if (stage->team->rank == goal->root)
            stage_receive(stage, root_leader, goal->out);
    }
    return step_again_if(stage->round < 2);
}

void stage_reduce_locally(struct stage *stage, struct data in)
{
    const struct team *local = stage_local_group(stage);
    stage->work = local->rank == 0 ? stage_buffer_like(stage, in) : data_empty();
    stage_reduce(stage, local, in, stage->work, 0);
}

enum step reduce_across(struct stage *stage)
{
    if (stage->goal->root == TN_ROOT)
        stage_receive(stage, 0, stage->goal->out);
    if (stage->goal->root < 0)
        return STEP_LAST;
    if (stage->round == 0)
        stage_reduce_locally(stage, stage->goal->in);
    else if (stage->team->rank == 0)
        stage_send(stage, stage->goal->root, stage->work);
    return step_again_if(stage->round == 0);
}

static int take_one_buffer(struct call *call, const void *in, void *out, int64_t count, struct datatype *type,
                           struct op *op)
{
    bool receives = call->goal.root == TN_ROOT;
    struct data *data = receives ? &call->goal.out : &call->goal.in;
    int error = data_take(data, receives ? "receive" : "send", receives ? out : in, count, type);
    if (error)
        return error;
    call->goal.bytes = data_bytes(*data);
    return call_take_op(call, op, type);
}

static int reduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op, int root,
                  struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_REDUCE, comm, root, mode);
    int error = TN_SUCCESS;
    if (root == comm->rank && !comm_is_inter(comm))
        error = call_take_reduction(&call, in, out, count, type, op);
    else if (root != TN_PROC_NULL)
        error = take_one_buffer(&call, in, out, count, type, op);
    return error ? error : collective_launch(&call, request);
}

int api_reduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op, int root,
               struct comm *comm)
{
    return reduce(in, out, count, type, op, root, comm, BLOCKING, NULL);
}

int api_ireduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op, int root,
                struct comm *comm, struct request **request)
{
    return reduce(in, out, count, type, op, root, comm, NONBLOCKING, request);
}

int api_reduce_init(const void *in, void *out, int64_t count, struct datatype *type, struct op *op, int root,
                    struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return reduce(in, out, count, type, op, root, comm, PERSISTENT, request);
}
