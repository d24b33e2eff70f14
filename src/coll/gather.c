/* MPI_Gather and MPI_Gatherv. Only the root knows the sizes of the v form, so that is always direct. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"

enum step gather_direct(struct stage *stage)
{
    const struct goal *goal = stage->goal;
    if (!stage_is_root(stage)) {
        if (goal->root != TN_PROC_NULL)
            stage_send(stage, goal->root, goal->in);
        return STEP_LAST;
    }
    if (goal->root != TN_ROOT)
        stage_copy(stage, data_block(goal->out, goal->root), goal->in);
    for (int peer = 0; peer < stage_peer_count(stage); peer++)
        if (peer != goal->root)
            stage_receive(stage, peer, data_block(goal->out, peer));
    return STEP_LAST;
}

/* Each rank collects the packed blocks of its subtree, starting with its own. */
enum step gather_tree(struct stage *stage)
{
    const struct team *team = stage->team;
    const struct goal *goal = stage->goal;
    struct tree tree = team_tree(team, goal->root);
    if (tree.extent == 1) {
        stage_send(stage, tree.parent, goal->in);
    } else if (stage->round == 0) {
        stage->work = stage_blocks(stage, tree.extent, goal->bytes);
        stage_copy(stage, data_block(stage->work, 0), goal->in);
        for (int distance = 1; distance < tree.extent; distance *= 2)
            stage_receive(stage, team_shift(team, team->rank, distance),
                          data_blocks(stage->work, distance, distance + tree_child_extent(tree, distance)));
        return STEP_AGAIN;
    } else if (tree.parent >= 0) {
        stage_send(stage, tree.parent, data_blocks(stage->work, 0, tree.extent));
    } else {
        for (int i = 0; i < team->size; i++)
            stage_copy(stage, data_block(goal->out, team_shift(team, team->rank, i)),
                       data_block(stage->work, i));
    }
    return STEP_LAST;
}

static int gather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                  struct datatype *out_type, int root, struct comm *comm, enum collective_mode mode,
                  struct request **request)
{
    struct call call = call_of(COLLECTIVE_GATHER, comm, root, mode);
    struct goal *goal = &call.goal;
    int error = call_is_root(&call) ? data_take(&goal->out, "receive", out, out_count, out_type) : TN_SUCCESS;
    if (!error)
        error = call_take_rooted_block(&call, &goal->in, "send", in, in_count, in_type, goal->out);
    if (error)
        return error;
    goal->bytes = data_bytes(root == TN_ROOT ? goal->out : goal->in);
    return collective_launch(&call, request);
}

static int gatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                   struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                   int root, struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_GATHERV, comm, root, mode);
    struct goal *goal = &call.goal;
    struct spread spread = spread_of(out_counts, out_displacements, comm->peer_count);
    int error =
        call_is_root(&call) ? data_take_spread(&goal->out, "receive", out, &spread, out_type) : TN_SUCCESS;
    if (!error)
        error = call_take_rooted_block(&call, &goal->in, "send", in, in_count, in_type, goal->out);
    return error ? error : collective_launch(&call, request);
}

int api_gather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
               struct datatype *out_type, int root, struct comm *comm)
{
    return gather(in, in_count, in_type, out, out_count, out_type, root, comm, BLOCKING, NULL);
}

int api_igather(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                struct datatype *out_type, int root, struct comm *comm, struct request **request)
{
    return gather(in, in_count, in_type, out, out_count, out_type, root, comm, NONBLOCKING, request);
}

int api_gather_init(const void *in, int64_t in_count, struct datatype *in_type, void *out, int64_t out_count,
                    struct datatype *out_type, int root, struct comm *comm, UNUSED struct info *info,
                    struct request **request)
{
    return gather(in, in_count, in_type, out, out_count, out_type, root, comm, PERSISTENT, request);
}

int api_gatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                int root, struct comm *comm)
{
    return gatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, root, comm, BLOCKING,
                   NULL);
}

int api_igatherv(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                 struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                 int root, struct comm *comm, struct request **request)
{
    return gatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, root, comm,
                   NONBLOCKING, request);
}

int api_gatherv_init(const void *in, int64_t in_count, struct datatype *in_type, void *out,
                     struct counts out_counts, struct counts out_displacements, struct datatype *out_type,
                     int root, struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return gatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, root, comm,
                   PERSISTENT, request);
}
