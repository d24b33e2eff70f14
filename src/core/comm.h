/* Communicators as messages see them. src/comm makes and destroys them. */
#pragma once

#include "core/group.h"
#include "core/lane.h"

/* A context id is never reused. Its lowest bits are its lane, and the bits above those are zero, so that
 * each kind of traffic can add its own. A communicator with a member that is not local uses lane 0. */
enum traffic {
    TRAFFIC_USER = 0 * LANE_COUNT,
    TRAFFIC_COLLECTIVE = 1 * LANE_COUNT, /* and the next two: one for each series in coll/team.h */
    TRAFFIC_PARTITIONED = 4 * LANE_COUNT,
    TRAFFIC_SETUP = 5 * LANE_COUNT, /* making communicators from groups and leaders */
    CONTEXT_STEP = 8 * LANE_COUNT
};

struct session {
    struct scope scope;
    struct send_buffer *send_buffer; /* see p2p/buffered.h */
};

struct comm {
    struct scope scope;
    int rank, size;
    int peer_count; /* the size of `peers` */
    /* The user's handle and each pending request hold it once. Changed under the lane's lock. */
    int holds;
    int abandoned; /* operations that go on although their requests were released; under the same lock */
    uint64_t context;
    struct lane *lane;
    struct group *peers; /* whom ranks name: the remote group of an inter-communicator, or else `group` */
    struct group *group;
    struct comm
        *local; /* of an inter-communicator: a private one over `group`, on the same lane; else NULL */

    struct collective_state *collectives; /* see coll/coll.h */
    struct topology *topology;            /* see coll/neighbours.h */
    struct session *session;              /* NULL in the world model */
    struct send_buffer *send_buffer;      /* see p2p/buffered.h */
    char *name;
    _Atomic uint32_t trace_number; /* see tool/trace/tracer.h */

    /* Called when the last hold goes: maybe on the helper, and with the lane locked. Runs no user code. */
    void (*destroy)(struct comm *comm);
};

static inline int comm_peer_count(const struct comm *comm)
{
    return comm->peer_count;
}

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->local;
}

static inline void comm_release_locked(struct comm *comm)
{
    if (unlikely(--comm->holds == 0))
        comm->destroy(comm);
}

static inline void comm_release(struct comm *comm)
{
    struct lane *lane = comm->lane;
    lane_lock(lane);
    comm_release_locked(comm);
    lane_unlock(lane);
}

/* Whether the messages of this context are the program's own. */
static inline bool context_is_users(uint64_t context)
{
    return context % CONTEXT_STEP < TRAFFIC_COLLECTIVE;
}
