/* MPI_Bcast. No algorithm writes to the root's buffer, which may be constant. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"
#include "coll/shortcut.h"
#include "core/fast.h"

INLINE_ACROSS_FILES(api_bcast);

enum step broadcast_direct(struct stage *stage)
{
    const struct team *team = stage->team;
    if (team->rank != stage->goal->root)
        stage_receive(stage, stage->goal->root, stage->goal->out);
    else
        for (int distance = 1; distance < team->size; distance++)
            stage_send(stage, team_shift(team, team->rank, distance), stage->goal->out);
    return STEP_LAST;
}

enum step broadcast_tree(struct stage *stage)
{
    const struct team *team = stage->team;
    struct tree tree = team_tree(team, stage->goal->root);
    if (stage->round == 0 && tree.parent >= 0) {
        stage_receive(stage, tree.parent, stage->goal->out);
        return step_again_if(tree.extent > 1);
    }
    for (int distance = tree_farthest_child(tree); distance > 0; distance /= 2)
        stage_send(stage, team_shift(team, team->rank, distance), stage->goal->out);
    return STEP_LAST;
}

/* Scatters the bytes down the tree, then gathers them everywhere: each rank moves at most twice the data.
 * Ranks may use different types, so the pieces are cut from the packed form. */
enum step broadcast_split(struct stage *stage)
{
    const struct team *team = stage->team;
    struct data data = stage->goal->out;
    struct tree tree = team_tree(team, stage->goal->root);
    int doubling = stage->round - 2;
    if (stage->round == 0) {
        int64_t bytes = data_bytes(data);
        stage->spare =
            data.type->contiguous ? data_of_bytes(data_start(data), bytes) : stage_bytes(stage, bytes);
        stage->work = stage_split(stage, stage->spare);
        if (tree.parent < 0)
            stage_copy(stage, stage->spare, data);
        else
            stage_receive_run(stage, tree.parent, stage->work, (struct run){team->rank, tree.extent});
    } else if (stage->round == 1) {
        for (int distance = tree_farthest_child(tree); distance > 0; distance /= 2) {
            int child = team_shift(team, team->rank, distance);
            stage_send_run(stage, child, stage->work, (struct run){child, tree_child_extent(tree, distance)});
        }
    } else if (doubling < doublings_to(team->size)) {
        double_blocks(stage, stage->work, 1 << doubling, stage->goal->root);
    } else {
        if (tree.parent >= 0)
            stage_copy(stage, data, stage->spare);
        return STEP_LAST;
    }
    return STEP_AGAIN;
}

/* On the root's host, then between the leaders, then on the other hosts. */
enum step broadcast_hosts(struct stage *stage)
{
    const struct hosts *hosts = stage_hosts(stage);
    const struct team *neighbours = &hosts->neighbours;
    int root_host = hosts->host_of[stage->goal->root];
    bool with_root = root_host == hosts->leaders.rank;
    if (stage->round == 1) {
        if (neighbours->rank == 0)
            stage_broadcast(stage, &hosts->leaders, stage->goal->out, root_host);
    } else if (stage->round == (with_root ? 0 : 2)) {
        int root = with_root ? team_rank_of(neighbours, stage->goal->root) : 0;
        stage_broadcast(stage, neighbours, stage->goal->out, root);
    }
    return step_again_if(stage->round < 2);
}

enum step broadcast_across(struct stage *stage)
{
    if (stage->goal->root == TN_ROOT)
        stage_send(stage, 0, stage->goal->out);
    if (stage->goal->root < 0)
        return STEP_LAST;
    if (stage->round == 1)
        stage_broadcast(stage, stage_local_group(stage), stage->goal->out, 0);
    else if (stage->team->rank == 0)
        stage_receive(stage, stage->goal->root, stage->goal->out);
    return step_again_if(stage->round == 0);
}

/* The fast path of a pair's broadcast, which is one message. Like those of sends and receives, it
 * finishes or declines having changed nothing. The lane must be locked. */
ALWAYS_INLINE bool broadcast_at_once(const struct call *call)
{
    struct comm *comm = call->comm;
    struct data data = call->goal.out;
    if (!comm->collectives || comm->size != 2 || comm_is_inter(comm) || comm->lane->unexpected.length ||
        !algorithm_is_left_to_table(COLLECTIVE_BROADCAST))
        return false;
    struct series *series = &comm->collectives->series[call_series(call)];
    struct route route = {comm, traffic_of_series(call_series(call)), 1 - comm->rank, series_next_tag(series),
                          check_of_call(call)};
    struct channel *channel = route_channel(&route);
    if (comm->rank == call->goal.root) {
        if (!send_eager(channel, &route, data.address, data.type, call->goal.bytes))
            return false;
    } else {
        const struct packet *packet =
            receive_peek_exactly(channel, &route, call->goal.bytes, call->mode == BLOCKING);
        if (!packet)
            return false;
        receive_eager(channel, packet, data.address, data.type);
    }
    series_take_number(series, route.check);
    comm->lane->counters.collective_rounds++;
    return true;
}

ALWAYS_INLINE int broadcast(void *buffer, int64_t count, struct datatype *type, int root, struct comm *comm,
                            enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_BROADCAST, comm, root, mode);
    int error =
        root == TN_PROC_NULL ? TN_SUCCESS : data_take(&call.goal.out, "broadcast", buffer, count, type);
    if (error)
        return error;
    call.goal.in = data_of(buffer, call.goal.out.count, call.goal.out.type);
    call.goal.bytes = data_bytes(call.goal.out);
    lane_lock(comm->lane);
    if ((mode != BLOCKING && mode != NONBLOCKING) || !broadcast_at_once(&call))
        return shortcut_decline(&call, false, request);
    if (request)
        *request = request_take_complete(comm, &nonblocking_class);
    lane_unlock(comm->lane);
    return TN_SUCCESS;
}

int coll_broadcast(struct comm *comm, void *buffer, int64_t bytes, int root, struct request **request)
{
    return broadcast(buffer, bytes, datatype_predefined(TN_BYTE), root, comm, INTERNAL, request);
}

int api_bcast(void *buffer, int64_t count, struct datatype *type, int root, struct comm *comm)
{
    return broadcast(buffer, count, type, root, comm, BLOCKING, NULL);
}

int api_ibcast(void *buffer, int64_t count, struct datatype *type, int root, struct comm *comm,
               struct request **request)
{
    return broadcast(buffer, count, type, root, comm, NONBLOCKING, request);
}

int api_bcast_init(void *buffer, int64_t count, struct datatype *type, int root, struct comm *comm,
                   UNUSED struct info *info, struct request **request)
{
    return broadcast(buffer, count, type, root, comm, PERSISTENT, request);
}
