/* MPI_Reduce_scatter and MPI_Reduce_scatter_block. `in` is adjacent blocks, and `out` is this rank's. */
#include "api/bodies.h"
#include "base/memory.h"
#include "coll/algorithms.h"
#include "coll/arguments.h"

/* An allgather by doubling, run backwards: a rank hands the far half of the blocks that it still holds to the
 * rank at which that half starts. That is the least data in the fewest rounds, for any number of ranks. */
static enum step halve_blocks(struct stage *stage)
{
    const struct team *team = stage->team;
    int distance = 1 << (doublings_to(team->size) - 1 - stage->round);
    int count = (int)smaller(distance, team->size - distance);
    int above = team_shift(team, team->rank, distance), below = team_shift(team, team->rank, -distance);
    struct data held = stage->round == 0 ? stage->goal->in : stage->work;
    stage_send_run(stage, above, held, (struct run){above, count});

    struct run parts[2], untouched = {team_shift(team, team->rank, count), distance - count};
    for (int i = untouched.count ? run_unwrap(team, untouched, parts) : 0; i-- > 0;)
        stage_copy(stage, data_run(stage->work, parts[i]), data_run(held, parts[i]));
    int part_count = run_unwrap(team, (struct run){team->rank, count}, parts);
    for (int i = 0; i < part_count; i++)
        stage_receive_reduce(stage, below, distance == 1 ? stage->goal->out : data_run(stage->work, parts[i]),
                             data_run(held, parts[i]), below < team->rank ? THEIRS_FIRST : MINE_FIRST);
    return step_again_if(distance > 1);
}

void stage_reduce_scatter(struct stage *stage, struct data in, struct data work, struct data out)
{
    stage_begin(stage, stage->team, halve_blocks, (struct goal){.in = in, .out = out})->work = work;
}

/* With MPI_IN_PLACE the result would overwrite operands that are still needed. */
static struct data safe_result(struct stage *stage)
{
    return stage->collective->call->in_place ? stage_buffer_like(stage, stage->goal->out) : stage->goal->out;
}

static struct data whole_operand(const struct stage *stage)
{
    return data_blocks(stage->goal->in, 0, stage->team->size);
}

/* Memory that starts at `whole`, in the blocks of the operand. */
static struct data as_blocks(const struct stage *stage, struct data whole)
{
    struct data blocks = stage->goal->in;
    blocks.address = whole.address;
    return blocks;
}

enum step reduce_scatter_doubling(struct stage *stage)
{
    if (stage->round == 1) {
        stage_copy(stage, stage->goal->out, stage->spare);
        return STEP_LAST;
    }
    struct data work = as_blocks(stage, stage_buffer_like(stage, whole_operand(stage)));
    stage->spare = safe_result(stage);
    stage_reduce_scatter(stage, stage->goal->in, work, stage->spare);
    return STEP_AGAIN;
}

/* One peer a round, with no working memory. */
enum step reduce_scatter_direct(struct stage *stage)
{
    const struct team *team = stage->team;
    int distance = stage->round + 1;
    if (distance == team->size) {
        stage_copy(stage, stage->goal->out, stage->work);
        return STEP_LAST;
    }
    if (stage->round == 0)
        stage->work = safe_result(stage);
    int above = team_shift(team, team->rank, distance), below = team_shift(team, team->rank, -distance);
    stage_send(stage, above, data_block(stage->goal->in, above));
    stage_receive_reduce(stage, below, stage->work,
                         stage->round == 0 ? data_block(stage->goal->in, team->rank) : stage->work,
                         below < team->rank ? THEIRS_FIRST : MINE_FIRST);
    return STEP_AGAIN;
}

static enum step scatter_from_first(struct stage *stage, const struct team *team, struct data whole)
{
    enum collective_kind kind = stage->goal->in.spread ? COLLECTIVE_SCATTERV : COLLECTIVE_SCATTER;
    struct data out = stage->goal->out;
    stage_begin(stage, team, NULL, (struct goal){kind, 0, data_bytes(out), as_blocks(stage, whole), out});
    return STEP_LAST;
}

enum step reduce_scatter_root(struct stage *stage)
{
    if (stage->round == 1)
        return scatter_from_first(stage, stage->team, stage->work);
    stage->work = stage->team->rank == 0 ? stage_buffer_like(stage, whole_operand(stage)) : data_empty();
    stage_reduce(stage, stage->team, whole_operand(stage), stage->work, 0);
    return STEP_AGAIN;
}

enum step reduce_scatter_across(struct stage *stage)
{
    if (stage->round == 2)
        return scatter_from_first(stage, stage_local_group(stage), stage->spare);
    if (stage->round == 0) {
        stage_reduce_locally(stage, whole_operand(stage));
        stage->spare = stage_buffer_like(stage, stage->work);
    } else if (stage->team->rank == 0) {
        stage_send(stage, 0, stage->work);
        stage_receive(stage, 0, stage->spare);
    }
    return STEP_AGAIN;
}

/* `call->goal.in` gives the blocks' counts, of which there are `total`. */
static int launch(struct call *call, const void *in, void *out, int64_t total, struct datatype *type,
                  struct op *op, struct request **request)
{
    struct goal *goal = &call->goal;
    int64_t own_count =
        goal->in.spread ? counts_at(goal->in.spread->counts, call->comm->rank) : goal->in.count;
    struct data whole;
    int error = data_take(&goal->out, "receive", out, own_count, type);
    if (!error)
        error = data_take_own(call, &whole, "send", in, total, type, goal->out);
    if (!error && call->in_place)
        error = data_take(&whole, "receive", out, total, type);
    if (!error)
        error = call_take_op(call, op, type);
    if (error)
        return error;
    goal->in.address = whole.address;
    goal->in.type = type;
    goal->bytes = data_bytes(whole);
    if (goal->in.spread)
        call_agree_on_blocks(call, goal->in);
    return collective_launch(call, request);
}

static int reduce_scatter_block(const void *in, void *out, int64_t count, struct datatype *type,
                                struct op *op, struct comm *comm, enum collective_mode mode,
                                struct request **request)
{
    struct call call = call_of(COLLECTIVE_REDUCE_SCATTER_BLOCK, comm, 0, mode);
    int64_t total;
    if (__builtin_mul_overflow(count, comm->size, &total))
        return fail(TN_ERR_COUNT, "the count is too large: that of all blocks does not fit 64 bits");
    call.goal.in.count = count;
    return launch(&call, in, out, total, type, op, request);
}

static int add_up(struct counts counts, int length, int64_t starts[], int64_t *total)
{
    if (!counts.values)
        return fail(TN_ERR_ARG, "the array of receive counts is a null pointer");
    for (int i = 0; i < length; i++) {
        starts[i] = *total;
        if (counts_at(counts, i) < 0 || __builtin_add_overflow(*total, counts_at(counts, i), total))
            return fail(TN_ERR_COUNT, "the receive count of rank %d is negative or too large", i);
    }
    return TN_SUCCESS;
}

static int reduce_scatter(const void *in, void *out, struct counts counts, struct datatype *type,
                          struct op *op, struct comm *comm, enum collective_mode mode,
                          struct request **request)
{
    int64_t few_starts[64], total = 0;
    int64_t *starts = comm->size <= LENGTH_OF(few_starts) ? few_starts : NEW_ARRAY(int64_t, comm->size);
    struct spread spread = spread_of(counts, (struct counts){starts, sizeof *starts}, comm->size);
    struct call call = call_of(COLLECTIVE_REDUCE_SCATTER, comm, 0, mode);
    call.goal.in.spread = &spread;
    int error = add_up(counts, comm->size, starts, &total);
    if (!error)
        error = launch(&call, in, out, total, type, op, request);
    if (starts != few_starts)
        free(starts);
    return error;
}

int api_reduce_scatter(const void *in, void *out, struct counts counts, struct datatype *type, struct op *op,
                       struct comm *comm)
{
    return reduce_scatter(in, out, counts, type, op, comm, BLOCKING, NULL);
}

int api_ireduce_scatter(const void *in, void *out, struct counts counts, struct datatype *type, struct op *op,
                        struct comm *comm, struct request **request)
{
    return reduce_scatter(in, out, counts, type, op, comm, NONBLOCKING, request);
}

int api_reduce_scatter_init(const void *in, void *out, struct counts counts, struct datatype *type,
                            struct op *op, struct comm *comm, UNUSED struct info *info,
                            struct request **request)
{
    return reduce_scatter(in, out, counts, type, op, comm, PERSISTENT, request);
}

int api_reduce_scatter_block(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                             struct comm *comm)
{
    return reduce_scatter_block(in, out, count, type, op, comm, BLOCKING, NULL);
}

int api_ireduce_scatter_block(const void *in, void *out, int64_t count, struct datatype *type, struct op *op,
                              struct comm *comm, struct request **request)
{
    return reduce_scatter_block(in, out, count, type, op, comm, NONBLOCKING, request);
}

int api_reduce_scatter_block_init(const void *in, void *out, int64_t count, struct datatype *type,
                                  struct op *op, struct comm *comm, UNUSED struct info *info,
                                  struct request **request)
{
    return reduce_scatter_block(in, out, count, type, op, comm, PERSISTENT, request);
}
