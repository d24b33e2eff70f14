/* Two leaders swap their groups and half a context id each, and tell their own groups what they heard. */
#include "comm/bridge.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "comm/dynamic/dynamic.h"
#include "core/errhandler.h"

#include <stdio.h>

/* What a leader sends. The description of its group follows. */
struct greeting {
    uint64_t context;
    uint64_t threaded;
};

/* What a leader tells its group. The other leader's greeting follows. */
struct outcome {
    int error;
    char cause[300];
    uint64_t context;
    int64_t bytes;
};

static int swap_greetings(struct comm *local, struct bridge *bridge, struct outcome *outcome, void **theirs)
{
    int64_t bytes;
    void *description = group_describe(local->group, &bytes);
    struct greeting *mine = allocate((int64_t)sizeof *mine + bytes);
    *mine = (struct greeting){context_fresh(), communicator_of(local)->threaded};
    memcpy(mine + 1, description, bytes);
    int error = bridge->exchange(bridge, mine, (int64_t)sizeof *mine + bytes, theirs, &outcome->bytes);
    if (!error && outcome->bytes <= (int64_t)sizeof *mine)
        error = fail(TN_ERR_OTHER, "the remote leader did not send its group");
    if (!error)
        outcome->context =
            (uint64_t)larger((int64_t)mine->context, (int64_t)((struct greeting *)*theirs)->context);
    free(mine);
    free(description);
    return error;
}

static int build(struct comm *local, const struct outcome *outcome, const struct greeting *theirs,
                 struct comm **inter)
{
    struct group *remote;
    int error = group_from_description(theirs + 1, outcome->bytes - (int64_t)sizeof *theirs, &remote);
    if (error)
        return error;
    group_in_session(remote, local->group->session);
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
