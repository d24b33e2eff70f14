/* Nested stages, working buffers, and runs of blocks. */
#include "coll/stage.h"

#include "base/error.h"
#include "coll/mismatch.h"

#include <assert.h>
#include <inttypes.h>

struct stage *stage_begin(struct stage *stage, const struct team *team, step_function *step, struct goal goal)
{
    struct collective *collective = stage->collective;
    assert(collective->top == stage && stage + 1 < collective->stages + STAGE_DEPTH);
    struct stage *inner = ++collective->top;
    inner->step =
        step ? step : algorithm_select(team, &goal, collective->call->op, collective->inner_traits)->step;
    inner->collective = collective;
    inner->team = team;
    stage->inner_goal = goal;
    inner->goal = &stage->inner_goal;
    inner->round = 0;
    return inner;
}

void *stage_allocate(struct stage *stage, int64_t bytes)
{
    void *memory = scratch_take(&stage->collective->scratch, bytes);
    if (!memory)
        die("out of memory: a collective needs %" PRId64 " bytes for its bookkeeping", bytes);
    return memory;
}

struct data stage_buffer(struct stage *stage, struct datatype *type, int64_t count)
{
    if (count == 0 || stage->collective->error)
        return data_of(NULL, count, type);
    /* A user's operation may assign whole structures, padding and all. */
    int64_t last = (count - 1) * type->extent;
    int64_t low = (type->true_lower + smaller(last, 0)) & -(int64_t)SCRATCH_ALIGNMENT;
    int64_t high = type->true_lower + larger(last, 0) + larger(type->true_extent, type->extent);
    void *memory = scratch_take(&stage->collective->scratch, high - low);
    if (!memory)
        collective_fail(stage->collective, TN_ERR_NO_MEM,
                        "no memory for a working buffer of %" PRId64 " bytes; pass less data in each call",
                        high - low);
    return data_of(address_at(memory, -low), count, type);
}

struct spread *stage_spread(struct stage *stage, int length, int64_t **counts)
{
    struct spread *spread = stage_allocate(stage, sizeof *spread);
    *counts = stage_allocate(stage, 2 * (int64_t)sizeof(int64_t) * length);
    *spread = (struct spread){{*counts, sizeof(int64_t)}, {*counts + length, sizeof(int64_t)}, NULL, length};
    return spread;
}

void spread_settle(struct spread *spread)
{
    int64_t *displacements = (int64_t *)spread->displacements.values;
    int64_t end = 0;
    for (int i = 0; i < spread->length; i++) {
        displacements[i] = end;
        end += counts_at(spread->counts, i);
    }
}

struct data stage_split(struct stage *stage, struct data data)
{
    int size = stage->team->size;
    int64_t grain = larger(1, CACHE_LINE / larger(1, data.type->size));
    int64_t grains = (data.count + grain - 1) / grain;
    int64_t *counts;
    struct spread *spread = stage_spread(stage, size, &counts);
    int64_t left = data.count;
    for (int i = 0; i < size; i++) {
        counts[i] = smaller(left, (grains / size + (i < grains % size)) * grain);
        left -= counts[i];
    }
    spread_settle(spread);
    return data_with_spread(data, spread);
}

int run_unwrap(const struct team *team, struct run run, struct run parts[2])
{
    parts[0] = (struct run){run.first, (int)smaller(run.count, team->size - run.first)};
    parts[1] = (struct run){0, run.count - parts[0].count};
    return parts[1].count ? 2 : 1;
}

void stage_send_run(struct stage *stage, int peer, struct data blocks, struct run run)
{
    struct run parts[2];
    int count = run_unwrap(stage->team, run, parts);
    for (int i = 0; i < count; i++)
        stage_send(stage, peer, data_run(blocks, parts[i]));
}

void stage_receive_run(struct stage *stage, int peer, struct data blocks, struct run run)
{
    struct run parts[2];
    int count = run_unwrap(stage->team, run, parts);
    for (int i = 0; i < count; i++)
        stage_receive(stage, peer, data_run(blocks, parts[i]));
}
