/* MPI_Allreduce. Every rank gets the same bits: each element is either reduced once and passed on, or reduced
 * by all with the same operands in the same order. */
#include "api/bodies.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"
#include "coll/coll.h"
#include "coll/shortcut.h"

/* Recursive doubling among a power of two of the ranks. To leave that many, the first ranks pair up, and the
 * odd one of each pair stands in for both. */
enum step allreduce_doubling(struct stage *stage)
{
    const struct goal *goal = stage->goal;
    int rank = stage->team->rank, levels = doublings_to(stage->team->size + 1) - 1;
    int pairs = stage->team->size - (1 << levels);
    bool paired = rank < 2 * pairs;
    int level = stage->round - paired;
    if (paired && rank % 2 == 0) {
        if (stage->round == 0)
            stage_send(stage, rank + 1, goal->in);
        else
            stage_receive(stage, rank + 1, goal->out);
        return step_again_if(stage->round == 0);
    }
    if (level == levels) {
        stage_send(stage, rank - 1, goal->out);
        return STEP_LAST;
    }
    struct data mine = stage->round == 0 ? goal->in : goal->out;
    int partner = rank - 1;
    if (level >= 0) {
        int place = (paired ? rank / 2 : rank - pairs) ^ 1 << level;
        partner = place < pairs ? 2 * place + 1 : place + pairs;
        stage_send(stage, partner, mine);
    }
    stage_receive_reduce(stage, partner, goal->out, mine, partner < rank ? THEIRS_FIRST : MINE_FIRST);
    return step_again_if(paired || level + 1 < levels);
}

enum step allreduce_root(struct stage *stage)
{
    if (stage->round == 0)
        stage_reduce(stage, stage->team, stage->goal->in, stage->goal->out, 0);
    else
        stage_broadcast(stage, stage->team, stage->goal->out, 0);
    return step_again_if(stage->round == 0);
}

/* Each rank reduces a piece, then all gather the pieces: a rank moves at most twice the data. */
enum step allreduce_split(struct stage *stage)
{
    if (stage->round == 1) {
        stage_allgather(stage, stage->team, stage->work);
        return STEP_LAST;
    }
    struct data pieces = stage_split(stage, stage->goal->in);
    stage->work = data_with_spread(stage->goal->out, pieces.spread);
    stage_reduce_scatter(stage, pieces, stage->work, data_block(stage->work, stage->team->rank));
    return STEP_AGAIN;
}

enum step allreduce_hosts(struct stage *stage)
{
    const struct hosts *hosts = stage_hosts(stage);
    struct goal goal = *stage->goal;
    if (stage->round == 0) {
        stage_reduce(stage, &hosts->neighbours, goal.in, goal.out, 0);
    } else if (stage->round == 2) {
        stage_broadcast(stage, &hosts->neighbours, goal.out, 0);
    } else if (hosts->neighbours.rank == 0) {
        goal.in = goal.out;
        stage_begin(stage, &hosts->leaders, NULL, goal);
    }
    return step_again_if(stage->round < 2);
}

enum step allreduce_across(struct stage *stage)
{
    if (stage->round == 0) {
        stage_reduce_locally(stage, stage->goal->in);
    } else if (stage->round == 2) {
        stage_broadcast(stage, stage_local_group(stage), stage->goal->out, 0);
    } else if (stage->team->rank == 0) {
        stage_send(stage, 0, stage->work);
        stage_receive(stage, 0, stage->goal->out);
    }
    return step_again_if(stage->round < 2);
}

INLINE_ACROSS_FILES(api_allreduce);
INLINE_ACROSS_FILES(api_iallreduce);

ALWAYS_INLINE int allreduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                            struct comm *comm, enum collective_mode mode, struct request **request)
{
    struct call call = call_of(COLLECTIVE_ALLREDUCE, comm, 0, mode);
    int error = call_take_reduction(&call, in, out, count, type, op);
    return error ? error : shortcut_launch(&call, request);
}

int coll_allreduce(struct comm *comm, const void *in, void *out, int64_t count, int type, int op,
                   struct request **request)
{
    return allreduce(in, out, count, datatype_predefined(type), op_predefined(op), comm, INTERNAL, request);
}

int api_allreduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                  struct comm *comm)
{
    return allreduce(in, out, count, type, op, comm, BLOCKING, NULL);
}

int api_iallreduce(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                   struct comm *comm, struct request **request)
{
    return allreduce(in, out, count, type, op, comm, NONBLOCKING, request);
}

int api_allreduce_init(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                       struct comm *comm, UNUSED struct info *info, struct request **request)
{
    return allreduce(in, out, count, type, op, comm, PERSISTENT, request);
}
