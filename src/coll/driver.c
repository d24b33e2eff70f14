/* Runs a collective's stages: on the caller's stack for a blocking call, and as a task for the others. */
#include "base/error.h"
#include "base/memory.h"
#include "coll/meeting.h"
#include "core/errhandler.h"
#include "core/network.h"
#include "core/wait.h"

enum {
    POLLS_PER_STRAY_SEARCH = 16,
    LEFTOVERS_PER_CALL = 4
};

enum progress {
    FINISHED,
    WAITING,
    NEEDS_USER_CODE
};

/* The state of a collective that outlives its call. It holds the types and the operation. */
struct background {
    struct call call;
    struct collective collective;
    struct board board; /* of a persistent collective */
};

/* The last one that ended on each lane, for the next. */
static struct background *spare_backgrounds[LANE_COUNT];

/* What does not change between the starts of a persistent collective. */
ALWAYS_INLINE void plan(struct collective *collective, const struct call *call)
{
    struct comm *comm = call->comm;
    struct collective_state *state = collective_state_of(comm);
    struct series *series = collective->series = &state->series[call_series(call)];
    collective->call = call;
    collective->traffic = traffic_of_series(call_series(call));
    collective->check = check_of_call(call);
    collective->tag = series_take_number(series, collective->check);
    if (unlikely(comm_is_inter(comm)))
        collective->local_tag = series_take_number(
            &collective_state_of(comm->local)->series[call_series(call)], collective->check);
    collective->scratch.blocks = NULL;
    collective->request = NULL;
    collective->complaint = NULL;
    const struct algorithm *algorithm = algorithm_select(&state->everyone, &call->goal, call->op,
                                                         OUTERMOST | (call->kernel ? HAS_KERNEL : 0));
    collective->algorithm = algorithm->step;
    collective->board = algorithm->needs & FITS_BOARD ? &series->board : NULL;
}

ALWAYS_INLINE void begin(struct collective *collective, bool posted)
{
    struct collective_state *state = collective->call->comm->collectives;
    collective->series->running++;
    collective->inner_traits = 0;
    struct stage *stage = collective->top = collective->stages;
    stage->step = collective->board ? board_admit(collective) : collective->algorithm;
    stage->collective = collective;
    stage->team = &state->everyone;
    stage->goal = &collective->call->goal;
    stage->round = posted;
    collective->transfers = NULL;
    collective->pending = 0;
    collective->awaits = posted ? AWAITS_NOTES : AWAITS_NOTHING;
    collective->must_combine = false;
    collective->parked = false;
    collective->error = TN_SUCCESS;
    scratch_rewind(&collective->scratch);
}

ALWAYS_INLINE void end(struct collective *collective)
{
    struct collective_state *state = collective->call->comm->collectives;
    collective->series->running--;
    if (collective->board)
        board_leave(collective);
    if (unlikely(collective->error))
        scratch_move_blocks(&collective->scratch, &state->orphans);
}

/* Then the rank that knows the cause must be the first to speak, so it does not stop to tell the others. */
static COLD bool error_ends_job(const struct collective *collective)
{
    const struct errhandler *handler = collective->call->comm->scope.errhandler;
    return collective->call->mode != INTERNAL && handler &&
           (handler->object.handle == TN_ERRORS_ARE_FATAL || handler->object.handle == TN_ERRORS_ABORT);
}

ALWAYS_INLINE bool round_is_over(struct collective *collective, bool patient)
{
    return collective->awaits == AWAITS_NOTHING ? transfers_are_over(collective)
                                                : board_wait_is_over(collective, patient);
}

/* Runs rounds until one has to wait. */
ALWAYS_INLINE enum progress advance(struct collective *collective, bool patient)
{
    for (;;) {
        if (unlikely(collective->error) && error_ends_job(collective)) {
            collective->give_up_at = 0;
            return round_is_over(collective, false) ? FINISHED : WAITING;
        }
        if (!round_is_over(collective, patient))
            return WAITING;
        if (unlikely(collective->must_combine)) {
            if (collective->call->op->user.function)
                return NEEDS_USER_CODE;
            transfers_combine(collective);
        }
        while (!collective->top->step) {
            if (collective->top == collective->stages)
                return FINISHED;
            collective->top--;
        }
        struct stage *stage = collective->top;
        collective->unused_transfers = &collective->transfers;
        if (stage->step(stage) == STEP_LAST)
            stage->step = NULL;
        stage->round++;
        collective->call->comm->lane->counters.collective_rounds++;
    }
}

static int report(int error, char *complaint)
{
    return error ? fail(error, "%s", complaint) : TN_SUCCESS;
}

/* Blocking calls. */

struct round_wait {
    struct wait wait;
    struct collective *collective;
    int error; /* what the collective's was when the wait began */
    uint32_t polls;
};

static bool wait_is_over(struct wait *wait)
{
    struct round_wait *round = CONTAINER_OF(wait, struct round_wait, wait);
    if (unlikely(wait->comm->lane->unexpected.length) && ++round->polls % POLLS_PER_STRAY_SEARCH == 0)
        mismatch_look_for_strays(round->collective);
    return round_is_over(round->collective, false) || round->collective->error != round->error;
}

static OUT_OF_LINE void pause_unlocked(struct collective *collective, enum progress progress)
{
    struct comm *comm = collective->call->comm;
    struct round_wait round = {{.is_over = wait_is_over, .comm = comm}, collective, collective->error, 0};
    int error = TN_SUCCESS;
    lane_unlock(comm->lane);
    if (progress == NEEDS_USER_CODE)
        transfers_combine(collective);
    else
        error = wait_until(&round.wait);
    lane_lock(comm->lane);
    if (error) {
        const char *text = failure_text(error);
        collective_fail(collective, error, "%s", text ? text : "it can never end");
    }
}

static int run_blocking(const struct call *call, bool posted)
{
    struct collective collective;
    struct lane *lane = call->comm->lane;
    plan(&collective, call);
    begin(&collective, posted);
    network_attend();
    for (enum progress progress; (progress = advance(&collective, true)) != FINISHED; network_attend())
        pause_unlocked(&collective, progress);
    network_leave(lane);
    end(&collective);
    int error =
        unlikely(lane->unexpected.length) ? mismatch_look_for_leftovers(call->comm, LEFTOVERS_PER_CALL) : 0;
    lane_unlock(lane);
    if (unlikely(collective.scratch.blocks))
        scratch_free_blocks(collective.scratch.blocks);
    if (likely(!collective.error))
        return error;
    error = report(collective.error, collective.complaint);
    free(collective.complaint);
    return error;
}

/* Nonblocking and persistent calls. A persistent request's `owner` is its state. A nonblocking one's state
 * goes when it ends, and its `owner` is then the text of its error. */

/* Copies the arrays of a v or w form into one allocation. */
static struct spread *copy_spread(const struct spread *spread)
{
    int64_t length = spread->length;
    struct spread *copy = allocate((int64_t)sizeof *copy + 3 * length * (int64_t)sizeof(int64_t));
    int64_t *counts = (int64_t *)(copy + 1), *displacements = counts + length;
    struct datatype **types = spread->types ? (struct datatype **)(displacements + length) : NULL;
    *copy = (struct spread){{counts, sizeof *counts}, {displacements, sizeof *counts}, types, spread->length};
    for (int i = 0; i < length; i++) {
        counts[i] = counts_at(spread->counts, i);
        displacements[i] = counts_at(spread->displacements, i);
        if (types) {
            types[i] = counts[i] ? spread->types[i] : datatype_predefined(TN_BYTE);
            datatype_retain(types[i]);
        }
    }
    return copy;
}

ALWAYS_INLINE void hold_data(struct data *data)
{
    datatype_retain(data->type);
    if (unlikely(data->spread))
        data->spread = copy_spread(data->spread);
}

ALWAYS_INLINE void release_data(const struct data *data)
{
    datatype_release(data->type);
    if (likely(!data->spread))
        return;
    for (int i = 0; data->spread->types && i < data->spread->length; i++)
        datatype_release(data->spread->types[i]);
    free((void *)data->spread);
}

static void retire(struct background *background, const struct lane *lane)
{
    struct collective *collective = &background->collective;
    release_data(&collective->call->goal.in);
    release_data(&collective->call->goal.out);
    if (collective->call->op)
        op_release(collective->call->op);
    scratch_free_blocks(collective->scratch.blocks);
    struct background **spare = &spare_backgrounds[lane - lanes];
    if (*spare)
        free(background);
    else
        *spare = background;
}

static void finish(struct background *background)
{
    struct collective *collective = &background->collective;
    struct request *request = collective->request;
    const struct lane *lane = request->comm->lane;
    bool persistent = collective->call->mode == PERSISTENT;
    end(collective);
    request->error = (int16_t)collective->error;
    if (!persistent)
        request->owner = collective->complaint;
    request_complete(request);
    if (!persistent)
        retire(background, lane);
}

static enum task_result advance_task(struct task *task)
{
    struct background *background = CONTAINER_OF(task, struct background, collective.task);
    struct collective *collective = &background->collective;
    collective->parked = false;
    uint32_t turn = collective->awaits == AWAITS_NOTES ? collective->board->turn : 0;
    enum progress progress = advance(collective, false);
    if (progress == FINISHED) {
        finish(background);
        return TASK_FINISHED;
    }
    if (progress == NEEDS_USER_CODE)
        return TASK_USER_STEP;
    if (collective->awaits == AWAITS_NOTES)
        return collective->board->turn == turn ? TASK_POLLING : TASK_MOVED;
    if (collective->error)
        return TASK_POLLING;
    collective->parked = true;
    return TASK_PARKED;
}

static void run_user_code(struct task *task)
{
    transfers_combine(CONTAINER_OF(task, struct collective, task));
}

static void start(struct background *background, bool posted)
{
    struct collective *collective = &background->collective;
    begin(collective, posted);
    collective->task.advance = advance_task;
    collective->task.user_step = run_user_code;
    task_start(collective->call->comm->lane, &collective->task);
}

static int start_persistent(struct request *request)
{
    struct lane *lane = request->comm->lane;
    struct background *background = request->owner;
    lane_lock(lane);
    free(background->collective.complaint);
    background->collective.complaint = NULL;
    start(background, false);
    lane_unlock(lane);
    return TN_SUCCESS;
}

static int nonblocking_result(struct request *request, UNUSED struct status *status)
{
    return report(request->error, request->owner);
}

static int persistent_result(struct request *request, UNUSED struct status *status)
{
    return report(request->error, ((struct background *)request->owner)->collective.complaint);
}

static void destroy_nonblocking(struct request *request)
{
    if (unlikely(request->owner))
        free(request->owner);
}

static void destroy_persistent(struct request *request)
{
    struct background *background = request->owner;
    free(background->collective.complaint);
    board_close(&background->board);
    retire(background, request->comm->lane);
}

const struct request_class nonblocking_class = {.name = "a nonblocking collective",
                                                .ends_plainly = true,
                                                .result = nonblocking_result,
                                                .destroy = destroy_nonblocking,
                                                .must_complete = true};

static const struct request_class persistent_class = {.name = "a persistent collective",
                                                      .start = start_persistent,
                                                      .result = persistent_result,
                                                      .destroy = destroy_persistent,
                                                      .must_complete = true};

static void run_in_background(const struct call *call, bool posted, struct request **request)
{
    struct lane *lane = call->comm->lane;
    struct background **spare = &spare_backgrounds[lane - lanes];
    struct background *background = *spare ? *spare : allocate(sizeof *background);
    *spare = NULL;
    struct collective *collective = &background->collective;
    background->call = *call;
    hold_data(&background->call.goal.in);
    hold_data(&background->call.goal.out);
    plan(collective, &background->call);
    if (call->op)
        op_retain(call->op);
    bool persistent = call->mode == PERSISTENT;
    if (persistent) {
        board_init(&background->board);
        collective->board = collective->board ? &background->board : NULL;
    }
    collective->request =
        request_create(call->comm, persistent ? &persistent_class : &nonblocking_class, background);

    *request = collective->request;
    if (!persistent)
        start(background, posted);
    lane_unlock(lane);
}

int collective_launch_locked(const struct call *call, bool posted, struct request **request)
{
    if (!request)
        return run_blocking(call, posted);
    run_in_background(call, posted, request);
    return TN_SUCCESS;
}
