/* Ranks that contend for the same memory, poll it, or leave it to be served while they compute.
 */
// ranks: 2 5
// env: ranks=4 TERN_FAKE_HOSTS=1,1
// env: ranks=2 TERN_ONE_COPY=off
#include "windows.h"

#include <sched.h>

enum {
    TURNS = 50,
    LONG_COUNT = 40000,
    WINDOW_BYTES = LONG_COUNT * sizeof(long)
};

static long read_first(const struct window *window, int rank, int lock_type)
{
    long value;
    MPI_Win_lock(lock_type, rank, 0, window->win);
    MPI_Get(&value, 1, MPI_LONG, rank, window->start[rank], 1, MPI_LONG, window->win);
    MPI_Win_unlock(rank, window->win);
    return value;
}

static void write_first(const struct window *window, int rank, long value)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win);
    MPI_Put(&value, 1, MPI_LONG, rank, window->start[rank], 1, MPI_LONG, window->win);
    MPI_Win_unlock(rank, window->win);
}

static void expect_first(const struct window *window, long expected)
{
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(read_first(window, 0, MPI_LOCK_SHARED), expected);
}

static void exclusive_locks_exclude(const struct window *window)
{
    for (int turn = 0; turn < TURNS; turn++) {
        long value;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        MPI_Get(&value, 1, MPI_LONG, 0, window->start[0], 1, MPI_LONG, window->win);
        MPI_Win_flush(0, window->win);
        if (turn % 16 == 0)
            usleep(3000); /* long enough for the others to queue */
        value++;
        MPI_Put(&value, 1, MPI_LONG, 0, window->start[0], 1, MPI_LONG, window->win);
        MPI_Win_unlock(0, window->win);
    }
    expect_first(window, (long)TURNS * window->size);
}

/* Rank 0 polls its own window, and so do all but rank 1, whose request and then exclusive lock must get in.
 */
static void pollers_let_others_in(const struct window *window)
{
    if (window->rank == 1) {
        long value = -1;
        MPI_Request request;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
        MPI_Rget(&value, 1, MPI_LONG, 0, window->start[0], 1, MPI_LONG, window->win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, window->win);
        CHECK_EQUAL(value, 0);
        write_first(window, 0, 7);
    }
    while (read_first(window, 0, MPI_LOCK_SHARED) != 7)
        continue;
}

/* Polling window memory races with its update by design. */
__attribute__((no_sanitize("thread"), noinline)) static void await_change(const volatile long *memory)
{
    while (*memory == 0)
        sched_yield();
}

static void a_computing_target_answers(const struct window *window)
{
    long *memory = window->memory;
    if (window->rank == 0) {
        await_change(memory);
    } else if (window->rank == 1) {
        long *values = malloc(WINDOW_BYTES);
        for (int i = 0; i < LONG_COUNT; i++)
            values[i] = i;
        int count = LONG_COUNT - 1;
        MPI_Aint at = window->start[0] + (MPI_Aint)sizeof(long);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        MPI_Put(values, count, MPI_LONG, 0, at, count, MPI_LONG, window->win);
        MPI_Win_flush(0, window->win);
        MPI_Accumulate(values, count, MPI_LONG, 0, at, count, MPI_LONG, MPI_SUM, window->win);
        MPI_Win_flush(0, window->win);
        for (int turn = 0; turn < TURNS; turn++) {
            long value = -1;
            MPI_Get(&value, 1, MPI_LONG, 0, at + turn * (MPI_Aint)sizeof value, 1, MPI_LONG, window->win);
            MPI_Win_flush(0, window->win);
            CHECK_EQUAL(value, 2 * turn);
        }
        MPI_Get(values, count, MPI_LONG, 0, at, count, MPI_LONG, window->win);
        MPI_Win_unlock(0, window->win);
        for (int i = 0; i < count; i++)
            CHECK_EQUAL(values[i], 2 * i);
        free(values);
        write_first(window, 0, 1);
    }
}

/* Far more is issued than may be outstanding. */
static void floods_keep_their_order(const struct window *window)
{
    enum {
        FLOOD = 3000
    };
    static long values[FLOOD], seen[FLOOD];
    int target = (window->rank + 1) % window->size;
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < FLOOD; i++) {
        values[i] = i + 1;
        MPI_Fetch_and_op(&values[i], &seen[i], MPI_LONG, target, window->start[target], MPI_REPLACE,
                         window->win);
    }
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < FLOOD; i++)
        CHECK_EQUAL(seen[i], i);
}

/* Ranks 0 and 1 each hold one shared lock and want the other's, while 2 and 3 queue for exclusive ones. */
static void readers_pass_queued_writers(const struct window *window)
{
    int rank = window->rank;
    if (window->size < 4)
        return;
    if (rank < 2)
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank < 2) {
        usleep(20000);
        CHECK(read_first(window, 1 - rank, MPI_LOCK_SHARED) <= 9);
        MPI_Win_unlock(rank, window->win);
    } else if (rank < 4) {
        write_first(window, rank - 2, 9);
    }
    expect_first(window, 9);
}

int main(int argc, char **argv)
{
    void (*const scenes[])(const struct window *) = {exclusive_locks_exclude, pollers_let_others_in,
                                                     a_computing_target_answers, floods_keep_their_order,
                                                     readers_pass_queued_writers};
    const enum window_kind kinds[] = {ON_MALLOC, ALLOCATED, DYNAMIC};
    MPI_Init(&argc, &argv);
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (int scene = 0; scene < COUNT_OF(scenes); scene++) {
            struct window window = window_open(kinds[kind], WINDOW_BYTES);
            scenes[scene](&window);
            window_close(&window);
        }
    }
    MPI_Finalize();
    return 0;
}
