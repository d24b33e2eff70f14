/* MPI_Barrier. Where its own algorithm does not suit, it is an allreduce of nothing. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"
#include "coll/shortcut.h"

INLINE_ACROSS_FILES(api_barrier);

/* Dissemination: after round r, a rank has heard from the 2^(r+1) - 1 ranks before it. */
enum step barrier_doubling(struct stage *stage)
{
    const struct team *team = stage->team;
    int distance = 1 << stage->round;
    stage_send(stage, team_shift(team, team->rank, distance), stage->goal->in);
    stage_receive(stage, team_shift(team, team->rank, -distance), stage->goal->out);
    return step_again_if(distance < team->size - distance);
}

ALWAYS_INLINE int barrier(struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_BARRIER, comm, 0, mode);
    call.op = op_predefined(TN_BOR);
    return shortcut_launch(&call, request);
}

int coll_barrier(struct comm *comm, struct request **request)
{
    return barrier(comm, INTERNAL, request);
}

int api_barrier(struct comm *comm)
{
    return barrier(comm, BLOCKING, NULL);
}

int api_ibarrier(struct comm *comm, struct request **request)
{
    return barrier(comm, NONBLOCKING, request);
}

int api_barrier_init(struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return barrier(comm, PERSISTENT, request);
}
