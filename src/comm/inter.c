/* Inter-communicators: making them from two groups, asking about them and merging them. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/bridge.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "core/errhandler.h"
#include "core/message.h"
#include "core/process.h"

static int check_leader(const char *which, int leader, const struct group *group)
{
    if (leader < 0 || leader >= group->size)
        return fail(TN_ERR_RANK, "%s leader %d is not in its group of %d", which, leader, group->size);
    return 0;
}

int api_intercomm_create(struct comm *local_comm, int local_leader, struct comm *peer_comm, int remote_leader,
                         int tag, struct comm **newintercomm)
{
    struct message_bridge messages = {
        {bridge_exchange_messages},
        {.comm = peer_comm, .traffic = TRAFFIC_SETUP, .rank = remote_leader, .tag = tag}};
    int error = comm_require_intra(local_comm);
    if (!error)
        error = check_leader("local", local_leader, local_comm->group);
    return error ? error : bridge_groups(local_comm, local_leader, &messages.bridge, newintercomm);
}

/* With no peer communicator, the leaders make one of their own from the string tag. */
struct tagged_bridge {
    struct bridge bridge;
    uint64_t label;
    struct group *remote_group;
    int remote_leader;
};

static int exchange_by_tag(struct bridge *bridge, const void *out, int64_t out_bytes, void **in,
                           int64_t *in_bytes)
{
    struct tagged_bridge *tagged = (struct tagged_bridge *)bridge;
    if (!tagged->remote_group)
        return fail(TN_ERR_GROUP, "the leader's remote group is null or invalid");
    int error = check_leader("remote", tagged->remote_leader, tagged->remote_group);
    if (error)
        return error;
    int other = group_process(tagged->remote_group, tagged->remote_leader);
    uint64_t context =
        context_hash_process(tagged->label, job.rank) ^ context_hash_process(tagged->label, other);
    struct comm *pair =
        comm_create(group_from_stride(1, job.rank, 1), group_from_stride(1, other, 1), context, false);
    struct message_bridge messages = {.route = {.comm = pair, .traffic = TRAFFIC_SETUP}};
    error = bridge_exchange_messages(&messages.bridge, out, out_bytes, in, in_bytes);
    comm_release(pair);
    return error;
}

int api_intercomm_create_from_groups(struct group *local_group, int local_leader, struct group *remote_group,
                                     int remote_leader, const char *stringtag, struct info *info,
                                     struct errhandler *errhandler, struct comm **newintercomm)
{
    *newintercomm = NULL;
    int error = comm_check_string_tag(stringtag, errhandler);
    if (error || local_group->size == 0)
        return error;
    if (local_group->rank == TN_UNDEFINED)
        return fail(TN_ERR_GROUP, "this process is not in the local group");
    struct tagged_bridge tagged = {
        {exchange_by_tag}, context_hash_text(1, stringtag), remote_group, remote_leader};
    struct comm *local;
    error = check_leader("local", local_leader, local_group);
    if (!error)
        error = comm_create_agreed(local_group, tagged.label, &local);
    if (error)
        return error;
    local->scope.errhandler = errhandler_retain(errhandler);
    error = bridge_groups(local, local_leader, &tagged.bridge, newintercomm);
    comm_release(local);
    comm_take_hints(*newintercomm, info);
    return error;
}

static int require_inter(const struct comm *comm)
{
    return comm_is_inter(comm) ? 0 : fail(TN_ERR_COMM, "this call takes an inter-communicator");
}

static bool comes_before(const struct group *first, const struct group *second)
{
    struct process_name a = process_name_of(group_process(first, 0)),
                        b = process_name_of(group_process(second, 0));
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

static struct group *concatenate(const struct group *first, const struct group *second)
{
    int size = first->size + second->size;
    int *processes = NEW_ARRAY(int, size);
    for (int rank = 0; rank < size; rank++)
        processes[rank] =
            rank < first->size ? group_process(first, rank) : group_process(second, rank - first->size);
    struct group *group = group_from_list(size, processes);
    free(processes);
    return group_in_session(group, first->session);
}

int api_intercomm_merge(struct comm *intercomm, int high, struct comm **newintracomm)
{
    int mine = high != 0, theirs;
    int error = require_inter(intercomm);
    if (!error)
        error = coll_allreduce(intercomm, &mine, &theirs, 1, TN_INT, TN_MAX, NULL);
    if (error)
        return error;
    struct group *local = intercomm->group, *remote = intercomm->peers;
    bool first = mine != theirs ? theirs : comes_before(local, remote);
    struct group *group = first ? concatenate(local, remote) : concatenate(remote, local);
    *newintracomm = comm_create_child(intercomm, group, NULL, context_next_child(intercomm));
    return 0;
}

int api_comm_test_inter(struct comm *comm, int *flag)
{
    *flag = comm_is_inter(comm);
    return 0;
}

int api_comm_remote_size(struct comm *comm, int *size)
{
    *size = comm->peer_count;
    return require_inter(comm);
}

int api_comm_remote_group(struct comm *comm, struct group **group)
{
    int error = require_inter(comm);
    *group = error ? NULL : group_retain(comm->peers);
    return error;
}
