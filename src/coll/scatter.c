/* MPI_Scatter and MPI_Scatterv. Only the root knows the sizes of the v form, so that is always direct. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"

enum step scatter_direct(struct stage *stage)
{
    const struct goal *goal = stage->goal;
    if (!stage_is_root(stage)) {
        if (goal->root != TN_PROC_NULL)
            stage_receive(stage, goal->root, goal->out);
        return STEP_LAST;
    }
    for (int peer = 0; peer < stage_peer_count(stage); peer++)
        if (peer != goal->root)
            stage_send(stage, peer, data_block(goal->in, peer));
    if (goal->root != TN_ROOT)
        stage_copy(stage, goal->out, data_block(goal->in, goal->root));
    return STEP_LAST;
}

/* Each rank gets the packed blocks of its subtree, starting with its own. */
enum step scatter_tree(struct stage *stage)
{
    const struct team *team = stage->team;
    const struct goal *goal = stage->goal;
    struct tree tree = team_tree(team, goal->root);
    if (tree.extent == 1) {
        stage_receive(stage, tree.parent, goal->out);
        return STEP_LAST;
    }
    if (stage->round == 0) {
        stage->work = stage_blocks(stage, tree.extent, goal->bytes);
        if (tree.parent >= 0)
            stage_receive(stage, tree.parent, data_blocks(stage->work, 0, tree.extent));
        else
            for (int i = 1; i < team->size; i++)
                stage_copy(stage, data_block(stage->work, i),
                           data_block(goal->in, team_shift(team, team->rank, i)));
        return STEP_AGAIN;
    }
    for (int distance = tree_farthest_child(tree); distance > 0; distance /= 2)
        stage_send(stage, team_shift(team, team->rank, distance),
                   data_blocks(stage->work, distance, distance + tree_child_extent(tree, distance)));
    stage_copy(stage, goal->out,
               tree.parent >= 0 ? data_block(stage->work, 0) : data_block(goal->in, team->rank));
    return STEP_LAST;
}

static int scatter(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                   struct datatype *out_type, int root, struct comm *comm, enum collective_mode mode,
                   struct request **request)
{
    struct call call = call_of(COLLECTIVE_SCATTER, comm, root, mode);
    struct goal *goal = &call.goal;
    int error = call_is_root(&call) ? data_take(&goal->in, "send", in, in_count, in_type) : TN_SUCCESS;
    if (!error)
        error = call_take_rooted_block(&call, &goal->out, "receive", out, out_count, out_type, goal->in);
    if (error)
        return error;
    goal->bytes = data_bytes(call_is_root(&call) ? goal->in : goal->out);
    return collective_launch(&call, request);
}

static int scatterv(const void *in, struct counts in_counts, struct counts in_displacements,
                    struct datatype *in_type, void *out, int64_t out_count, struct datatype *out_type,
                    int root, struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_SCATTERV, comm, root, mode);
    struct goal *goal = &call.goal;
    struct spread spread = spread_of(in_counts, in_displacements, comm->peer_count);
    int error = call_is_root(&call) ? data_take_spread(&goal->in, "send", in, &spread, in_type) : TN_SUCCESS;
    if (!error)
        error = call_take_rooted_block(&call, &goal->out, "receive", out, out_count, out_type, goal->in);
    return error ? error : collective_launch(&call, request);
}

int api_scatter(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                struct datatype *out_type, int root, struct comm *comm)
{
    return scatter(in, in_count, in_type, out, out_count, out_type, root, comm, BLOCKING, NULL);
}

int api_iscatter(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                 struct datatype *out_type, int root, struct comm *comm, struct request **request)
{
    return scatter(in, in_count, in_type, out, out_count, out_type, root, comm, NONBLOCKING, request);
}

int api_scatter_init(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                     struct datatype *out_type, int root, struct comm *comm, UNUSED struct info *info,
                     struct request **request)
{
    return scatter(in, in_count, in_type, out, out_count, out_type, root, comm, PERSISTENT, request);
}

int api_scatterv(const void *in, struct counts in_counts, struct counts in_displacements,
                 struct datatype *in_type, void *out, int64_t out_count, struct datatype *out_type, int root,
                 struct comm *comm)
{
    return scatterv(in, in_counts, in_displacements, in_type, out, out_count, out_type, root, comm, BLOCKING,
                    NULL);
}

int api_iscatterv(const void *in, struct counts in_counts, struct counts in_displacements,
                  struct datatype *in_type, void *out, int64_t out_count, struct datatype *out_type, int root,
                  struct comm *comm, struct request **request)
{
    return scatterv(in, in_counts, in_displacements, in_type, out, out_count, out_type, root, comm,
                    NONBLOCKING, request);
}

int api_scatterv_init(const void *in, struct counts in_counts, struct counts in_displacements,
                      struct datatype *in_type, void *out, int64_t out_count, struct datatype *out_type,
                      int root, struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return scatterv(in, in_counts, in_displacements, in_type, out, out_count, out_type, root, comm,
                    PERSISTENT, request);
}
