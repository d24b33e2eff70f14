/* One-sided operations on the rank to the right, each with the call that completes it. In an operation for a
 * pair only rank 0 is an origin, and its target waits in MPI. */
#include "sweep.h"

#include <string.h>

#define TARGET(point) (point)->right, 0, (point)->trial.count, (point)->trial.type

static struct window {
    MPI_Win handle;
    struct buffer memory;
} allocated, created;
static MPI_Group left_group, right_group;
static const int64_t comparand;

static struct window *window_of(const struct point *point)
{
    return point->variant == CREATED ? &created : &allocated;
}

static bool is_origin(const struct point *point, int rank)
{
    return rank == 0 || !(point->operation->flags & PAIR);
}

static void open_window(struct point *point)
{
    struct window *window = window_of(point);
    struct buffer *memory = &window->memory;
    if (!memory->start && window == &created) {
        memory->start = reserve(capacity);
        MPI_Win_create(memory->start, (MPI_Aint)capacity, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window->handle);
    } else if (!memory->start) {
        MPI_Win_allocate((MPI_Aint)capacity, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory->start,
                         &window->handle);
    }
    if (point->is_check)
        memory->element = NULL;
    fill(memory, point->element, point->trial.rank, point->span);
    point->trial.window = window->handle;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* For a check of an operation that fetches nothing, copies the window to `in`. */
static void close_window(struct point *point)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (!point->is_check || point->operation->flags & FETCHES)
        return;
    MPI_Win_lock(MPI_LOCK_SHARED, point->trial.rank, 0, point->trial.window);
    memcpy(point->trial.in, window_of(point)->memory.start, point->span);
    MPI_Win_unlock(point->trial.rank, point->trial.window);
}

void free_windows(void)
{
    if (allocated.memory.start)
        MPI_Win_free(&allocated.handle);
    if (created.memory.start)
        MPI_Win_free(&created.handle);
}

static void open_locked(struct point *point)
{
    open_window(point);
    MPI_Win_lock_all(0, point->trial.window);
}

static void close_locked(struct point *point)
{
    MPI_Win_unlock_all(point->trial.window);
    close_window(point);
}

static void open_fenced(struct point *point)
{
    open_window(point);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, point->trial.window);
}

static void close_fenced(struct point *point)
{
    MPI_Win_fence(MPI_MODE_NOSUCCEED, point->trial.window);
    close_window(point);
}

static void open_with_groups(struct point *point)
{
    open_window(point);
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &point->left, &left_group);
    MPI_Group_incl(world, 1, &point->right, &right_group);
    MPI_Group_free(&world);
}

static void close_with_groups(struct point *point)
{
    MPI_Group_free(&left_group);
    MPI_Group_free(&right_group);
    close_window(point);
}

static void flush(struct point *point)
{
    MPI_Win_flush(point->right, point->trial.window);
}

static void fence(struct point *point)
{
    MPI_Win_fence(0, point->trial.window);
}

static void wait_and_flush(struct point *point)
{
    MPI_Wait(point->request, MPI_STATUS_IGNORE);
    flush(point);
}

#define CALL(name, complete, function, ...)                                                                  \
    static void call_##name(struct point *point)                                                             \
    {                                                                                                        \
        MPI_Win window = point->trial.window;                                                                \
        if (is_origin(point, point->trial.rank)) {                                                           \
            function(__VA_ARGS__);                                                                           \
            complete(point);                                                                                 \
        }                                                                                                    \
    }

CALL(put, flush, MPI_Put, OUT(point), TARGET(point), window)
CALL(get, flush, MPI_Get, IN(point), TARGET(point), window)
CALL(accumulate, flush, MPI_Accumulate, OUT(point), TARGET(point), point->op, window)
CALL(get_accumulate, flush, MPI_Get_accumulate, OUT(point), IN(point), TARGET(point), point->op, window)
CALL(rput, wait_and_flush, MPI_Rput, OUT(point), TARGET(point), window, point->request)
CALL(rget, wait_and_flush, MPI_Rget, IN(point), TARGET(point), window, point->request)
CALL(raccumulate, wait_and_flush, MPI_Raccumulate, OUT(point), TARGET(point), point->op, window,
     point->request)
CALL(rget_accumulate, wait_and_flush, MPI_Rget_accumulate, OUT(point), IN(point), TARGET(point), point->op,
     window, point->request)
CALL(fetch_and_op, flush, MPI_Fetch_and_op, point->trial.out, point->trial.in, point->trial.type,
     point->right, 0, point->op, window)
CALL(compare_and_swap, flush, MPI_Compare_and_swap, point->trial.out, &comparand, point->trial.in,
     point->trial.type, point->right, 0, window)
CALL(put_fence, fence, MPI_Put, OUT(point), TARGET(point), window)
CALL(get_fence, fence, MPI_Get, IN(point), TARGET(point), window)
CALL(accumulate_fence, fence, MPI_Accumulate, OUT(point), TARGET(point), point->op, window)

static void call_put_lock(struct point *point)
{
    MPI_Win window = point->trial.window;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, point->right, 0, window);
    MPI_Put(OUT(point), TARGET(point), window);
    MPI_Win_unlock(point->right, window);
}

static void call_put_pscw(struct point *point)
{
    MPI_Win window = point->trial.window;
    MPI_Win_post(left_group, 0, window);
    MPI_Win_start(right_group, 0, window);
    MPI_Put(OUT(point), TARGET(point), window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
}

static double expect_put(const struct point *point, long index)
{
    return datum(is_origin(point, point->left) ? point->left : point->trial.rank, index);
}

static double expect_added(const struct point *point, long index)
{
    return datum(point->trial.rank, index) + (is_origin(point, point->left) ? datum(point->left, index) : 0);
}

static double expect_fetched(const struct point *point, long index)
{
    return is_origin(point, point->trial.rank) ? datum(point->right, index) : ANYTHING;
}

#define LOCKED .prepare = open_locked, .finish = close_locked
#define FENCED .prepare = open_fenced, .finish = close_fenced
#define DOUBLES(operation) .element = &double_element, .op = operation
#define COUNTER .element = &int64_element, .op = MPI_SUM

const struct operation window_operations[] = {
    {"put", call_put, expect_put, PAIR | CREATED | UNALIGNED, LOCKED},
    {"get", call_get, expect_fetched, PAIR | FETCHES | CREATED | UNALIGNED, LOCKED},
    {"accumulate", call_accumulate, expect_added, PAIR | CREATED, DOUBLES(MPI_SUM), LOCKED},
    {"accumulate_replace", call_accumulate, expect_put, PAIR | CREATED, DOUBLES(MPI_REPLACE), LOCKED},
    {"get_accumulate", call_get_accumulate, expect_fetched, PAIR | FETCHES | CREATED, DOUBLES(MPI_SUM),
     LOCKED},
    {"rput", call_rput, expect_put, PAIR, LOCKED},
    {"rget", call_rget, expect_fetched, PAIR | FETCHES, LOCKED},
    {"raccumulate", call_raccumulate, expect_added, PAIR, DOUBLES(MPI_SUM), LOCKED},
    {"rget_accumulate", call_rget_accumulate, expect_fetched, PAIR | FETCHES, DOUBLES(MPI_SUM), LOCKED},
    {"fetch_and_op", call_fetch_and_op, expect_fetched, FETCHES | CREATED | ONE_SIZE, COUNTER, LOCKED},
    {"compare_and_swap", call_compare_and_swap, expect_fetched, FETCHES | CREATED | ONE_SIZE, COUNTER,
     LOCKED},
    {"put_lock", call_put_lock, expect_put, CREATED, .prepare = open_window, .finish = close_window},
    {"put_fence", call_put_fence, expect_put, CREATED, FENCED},
    {"get_fence", call_get_fence, expect_fetched, FETCHES | CREATED, FENCED},
    {"accumulate_fence", call_accumulate_fence, expect_added, CREATED, DOUBLES(MPI_SUM), FENCED},
    {"put_pscw", call_put_pscw, expect_put, CREATED, .prepare = open_with_groups,
     .finish = close_with_groups},
    {0},
};
