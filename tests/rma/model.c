/* Random operations, layouts and epochs on every kind of window, against plain arrays. All ranks draw the
 * same numbers, so each can follow what the others do to its memory. Each origin has its own part of each
 * window, which makes the outcome certain. */
// ranks: 1 2 3
// env: ranks=2 TERN_TRANSPORTS=tcp
// env: ranks=4 TERN_FAKE_HOSTS=2
// env: ranks=2 TERN_ONE_COPY=off TERN_HELPER=off
#include "windows.h"

#include <stdbool.h>

enum {
    PART = 60000, /* ints; the longest operations span several packets */
    ROUNDS = 25,
    OPERATIONS = 6 /* of each origin in a round */
};

enum action {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    ACTIONS
};

enum epoch {
    FENCE,
    POST_AND_START,
    LOCK,
    LOCK_ALL,
    EPOCHS
};

/* Blocks of ints at a constant distance, described to MPI in one of two ways. */
struct layout {
    int blocks, block, stride;
    bool listed;
};

struct operation {
    enum action action;
    MPI_Op op;
    int target, first, value;
    bool by_request;
    struct layout here, there;
    int *operand, *result, *expected;
};

static uint64_t seed = 20250605;
static int *model; /* every rank's window */

static int index_in(struct layout layout, int element)
{
    CHECK(layout.block > 0);
    return element / layout.block * layout.stride + element % layout.block;
}

static int span_of(struct layout layout)
{
    return index_in(layout, layout.blocks * layout.block - 1) + 1;
}

static struct layout draw_layout(int blocks, int block)
{
    int gap = random_below(&seed, 2) ? 0 : 1;
    return (struct layout){blocks, block, block + gap, random_below(&seed, 3) == 0};
}

static MPI_Datatype type_of(struct layout layout)
{
    MPI_Datatype type;
    if (layout.listed) {
        int *starts = malloc(layout.blocks * sizeof(int));
        for (int i = 0; i < layout.blocks; i++)
            starts[i] = i * layout.stride;
        MPI_Type_create_indexed_block(layout.blocks, layout.block, starts, MPI_INT, &type);
        free(starts);
    } else {
        MPI_Type_vector(layout.blocks, layout.block, layout.stride, MPI_INT, &type);
    }
    MPI_Type_commit(&type);
    return type;
}

/* Accumulates may overlap each other, since they keep their order; all else gets a range of its own. */
static struct operation draw_operation(int ranks, int origin, int number, bool only_accumulates)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
    int room = only_accumulates ? PART / 2 : PART / OPERATIONS;
    int limit = random_below(&seed, 2) ? 4 : only_accumulates ? 120 : 90;
    int blocks = 1 + random_below(&seed, limit);
    int block = 1 + random_below(&seed, limit);

    struct operation operation = {.here = draw_layout(block, blocks)};
    operation.there = draw_layout(blocks, block);
    operation.action = only_accumulates ? ACCUMULATE + random_below(&seed, 2) : random_below(&seed, ACTIONS);
    operation.op = ops[random_below(&seed, COUNT_OF(ops) - (operation.action != GET_ACCUMULATE))];
    operation.target = random_below(&seed, ranks);
    operation.first = origin * PART + (only_accumulates ? 0 : number * room) + random_below(&seed, 5);
    operation.value = random_below(&seed, 1000);
    operation.by_request = random_below(&seed, 2);
    return operation;
}

static int combined(const struct operation *operation, int old, int operand)
{
    if (operation->action == GET || (operation->action != PUT && operation->op == MPI_NO_OP))
        return old;
    if (operation->action == PUT || operation->op == MPI_REPLACE)
        return operand;
    if (operation->op == MPI_MAX)
        return old > operand ? old : operand;
    return operation->op == MPI_SUM ? old + operand : old ^ operand;
}

static void apply_to_model(struct operation *operation, int ranks)
{
    int span = span_of(operation->here);
    operation->operand = calloc(3 * (size_t)span, sizeof(int));
    operation->result = operation->operand + span;
    operation->expected = operation->result + span;
    int *memory = model + (size_t)operation->target * ranks * PART + operation->first;
    for (int i = 0; i < operation->here.blocks * operation->here.block; i++) {
        int here = index_in(operation->here, i);
        int *there = &memory[index_in(operation->there, i)];
        operation->operand[here] = operation->value + i;
        if (operation->action == GET || operation->action == GET_ACCUMULATE)
            operation->expected[here] = *there;
        *there = combined(operation, *there, operation->operand[here]);
    }
}

static void check_result(const struct operation *operation)
{
    for (int i = 0; i < span_of(operation->here); i++)
        CHECK_EQUAL(operation->result[i], operation->expected[i]);
}

static void issue(const struct operation *it, const struct window *window, bool passive)
{
    MPI_Datatype here = type_of(it->here);
    MPI_Datatype there = type_of(it->there);
    MPI_Aint at = window->start[it->target] + it->first * (MPI_Aint)sizeof(int);
    MPI_Win win = window->win;
    MPI_Request request;
    bool by_request = passive && it->by_request;
    if (it->action == PUT && by_request)
        MPI_Rput(it->operand, 1, here, it->target, at, 1, there, win, &request);
    else if (it->action == PUT)
        MPI_Put(it->operand, 1, here, it->target, at, 1, there, win);
    else if (it->action == GET && by_request)
        MPI_Rget(it->result, 1, here, it->target, at, 1, there, win, &request);
    else if (it->action == GET)
        MPI_Get(it->result, 1, here, it->target, at, 1, there, win);
    else if (it->action == ACCUMULATE && by_request)
        MPI_Raccumulate(it->operand, 1, here, it->target, at, 1, there, it->op, win, &request);
    else if (it->action == ACCUMULATE)
        MPI_Accumulate(it->operand, 1, here, it->target, at, 1, there, it->op, win);
    else if (by_request)
        MPI_Rget_accumulate(it->operand, 1, here, it->result, 1, here, it->target, at, 1, there, it->op, win,
                            &request);
    else
        MPI_Get_accumulate(it->operand, 1, here, it->result, 1, here, it->target, at, 1, there, it->op, win);
    MPI_Type_free(&here);
    MPI_Type_free(&there);
    if (by_request) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_result(it);
        memset(it->operand, -1, span_of(it->here) * sizeof(int));
    }
}

static void open_epoch(enum epoch epoch, const struct window *window)
{
    if (epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    } else if (epoch == POST_AND_START) {
        MPI_Group group;
        MPI_Win_get_group(window->win, &group);
        MPI_Win_post(group, 0, window->win);
        MPI_Win_start(group, 0, window->win);
        MPI_Group_free(&group);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
        if (epoch == LOCK_ALL)
            MPI_Win_lock_all(0, window->win);
        for (int rank = 0; epoch == LOCK && rank < window->size; rank++)
            MPI_Win_lock((rank + window->rank) % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, rank, 0,
                         window->win);
    }
}

static void close_epoch(enum epoch epoch, const struct window *window)
{
    if (epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    } else if (epoch == POST_AND_START) {
        MPI_Win_complete(window->win);
        MPI_Win_wait(window->win);
    } else {
        if (epoch == LOCK_ALL)
            MPI_Win_unlock_all(window->win);
        for (int rank = 0; epoch == LOCK && rank < window->size; rank++)
            MPI_Win_unlock(rank, window->win);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void play_round(const struct window *window)
{
    enum epoch epoch = random_below(&seed, EPOCHS);
    bool only_accumulates = random_below(&seed, 2);
    struct operation mine[OPERATIONS] = {0};
    open_epoch(epoch, window);
    for (int origin = 0; origin < window->size; origin++) {
        for (int i = 0; i < OPERATIONS; i++) {
            struct operation operation = draw_operation(window->size, origin, i, only_accumulates);
            apply_to_model(&operation, window->size);
            if (origin == window->rank) {
                mine[i] = operation;
                issue(&mine[i], window, epoch >= LOCK);
            } else {
                free(operation.operand);
            }
        }
    }
    close_epoch(epoch, window);

    for (int i = 0; i < OPERATIONS; i++) {
        check_result(&mine[i]);
        free(mine[i].operand);
    }
    size_t count = (size_t)window->size * PART;
    CHECK(memcmp(window->memory, model + window->rank * count, count * sizeof(int)) == 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1)
        seed = strtoull(argv[1], NULL, 10);
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_open(kind, (MPI_Aint)sizeof(int) * ranks * PART);
        model = calloc((size_t)ranks * ranks * PART, sizeof(int));
        for (int round = 0; round < ROUNDS; round++)
            play_round(&window);
        free(model);
        window_close(&window);
    }
    MPI_Finalize();
    return 0;
}
