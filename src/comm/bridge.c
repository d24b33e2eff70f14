/* Two leaders swap their groups and a proposed context id each, and tell their own groups what they heard. */
#include "comm/bridge.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "comm/dynamic/dynamic.h"
#include "core/errhandler.h"
#include "core/process.h"
#include "core/wait.h"

#include <stdio.h>

/* What a leader sends. Its group travels as names, because each job has its own numbers for other jobs'
 * ranks. */
struct greeting {
    uint64_t context;
    uint64_t threaded;
    struct process_name members[];
};

/* What a leader tells its group. The other leader's greeting follows. */
struct outcome {
    int error;
    char cause[300];
    uint64_t context;
    int64_t bytes;
};

static int swap_bytes(const struct route *route, const void *out, int64_t out_bytes, void *in,
                      int64_t in_bytes)
{
    struct datatype *bytes = datatype_predefined(TN_BYTE);
    struct request *receive = receive_start(route, in, bytes, in_bytes);
    int send_error = send_and_wait(route, out, bytes, out_bytes, SEND_STANDARD);
    int error = wait_and_release(receive, NULL);
    return error ? error : send_error;
}

int bridge_exchange_messages(struct bridge *bridge, const void *out, int64_t out_bytes, void **in,
                             int64_t *in_bytes)
{
    const struct route *route = &((struct message_bridge *)bridge)->route;
    if (!route->comm)
        return fail(TN_ERR_COMM, "the leader's peer communicator is null or invalid");
    if (route->rank < 0 || route->rank >= route->comm->peer_count)
        return fail(TN_ERR_RANK, "remote leader %d is not a rank from 0 to %d", route->rank,
                    route->comm->peer_count - 1);
    if (route->tag < 0)
        return fail(TN_ERR_TAG, "tag %d is negative", route->tag);
    int error = swap_bytes(route, &out_bytes, sizeof out_bytes, in_bytes, sizeof *in_bytes);
    if (error)
        return error;
    *in = allocate(*in_bytes);
    return swap_bytes(route, out, out_bytes, *in, *in_bytes);
}

static int swap_greetings(struct comm *local, struct bridge *bridge, struct outcome *outcome, void **theirs)
{
    int64_t bytes = (int64_t)(sizeof(struct greeting) + local->size * sizeof(struct process_name));
    struct greeting *mine = allocate(bytes);
    mine->context = context_fresh();
    mine->threaded = communicator_of(local)->threaded;
    for (int rank = 0; rank < local->size; rank++)
        mine->members[rank] = process_name_of(group_process(local->group, rank));
    int error = bridge->exchange(bridge, mine, bytes, theirs, &outcome->bytes);
    if (!error && outcome->bytes <= (int64_t)sizeof *mine)
        error = fail(TN_ERR_OTHER, "the remote leader did not send its group");
    if (!error)
        outcome->context =
            (uint64_t)larger((int64_t)mine->context, (int64_t)((struct greeting *)*theirs)->context);
    free(mine);
    return error;
}

static struct group *group_of(const struct greeting *greeting, int64_t bytes)
{
    int size = (int)((bytes - sizeof *greeting) / sizeof *greeting->members);
    int *processes = NEW_ARRAY(int, size);
    for (int rank = 0; rank < size; rank++)
        processes[rank] = process_from_name(greeting->members[rank]);
    struct group *group = group_from_list(size, processes);
    free(processes);
    return group;
}

static int build(struct comm *local, const struct outcome *outcome, const struct greeting *theirs,
                 struct comm **inter)
{
    struct group *remote = group_in_session(group_of(theirs, outcome->bytes), local->group->session);
    for (int rank = 0; rank < remote->size; rank++) {
        if (group_rank_of(local->group, group_process(remote, rank)) != TN_UNDEFINED) {
            group_release(remote);
            return fail(TN_ERR_COMM, "the groups overlap: rank %d of the remote one is also in the local one",
                        rank);
        }
    }
    bool threaded = theirs->threaded || communicator_of(local)->threaded;
    *inter = comm_publish(comm_create(group_retain(local->group), remote, outcome->context, threaded),
                          errhandler_of(&local->scope));
    return 0;
}

int bridge_groups(struct comm *local, int leader, struct bridge *bridge, struct comm **inter)
{
    struct outcome outcome = {0};
    void *theirs = NULL;
    *inter = NULL;
    if (local->rank == leader) {
        outcome.error = swap_greetings(local, bridge, &outcome, &theirs);
        const char *cause = failure_text(outcome.error);
        snprintf(outcome.cause, sizeof outcome.cause, "%s", cause ? cause : "the leaders could not meet");
    }
    int error = coll_broadcast(local, &outcome, sizeof outcome, leader, NULL);
    if (!error && outcome.error)
        error = fail(outcome.error, "%s", outcome.cause);
    if (!error) {
        if (!theirs)
            theirs = allocate(outcome.bytes);
        error = coll_broadcast(local, theirs, outcome.bytes, leader, NULL);
    }
    if (!error)
        error = build(local, &outcome, theirs, inter);
    if (!error && (error = dynamic_introduce(local, leader, bridge, *inter)))
        comm_free(inter);
    free(theirs);
    return error;
}
