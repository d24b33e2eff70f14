/* Threads of all ranks add to one counter, and no addition is lost. */
// ranks: 1 3
// env: ranks=4 TERN_FAKE_HOSTS=1,1
#include "windows.h"

#include <pthread.h>

enum {
    TURNS = 50,
    THREADS = 3
};

/* Adds 3 a turn, by three different calls. */
static void *add_in_every_way(void *argument)
{
    const struct window *window = argument;
    MPI_Win win = window->win;
    MPI_Aint at = window->start[0];
    static const long one = 1, ones[2] = {1, 1};
    for (int turn = 0; turn < TURNS; turn++) {
        long seen, expected, next;
        MPI_Accumulate(ones, 2, MPI_LONG, 0, at, 2, MPI_LONG, MPI_SUM, win);
        MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, at, MPI_SUM, win);
        MPI_Win_flush_local(0, win);
        do {
            expected = seen;
            next = seen + 1;
            MPI_Compare_and_swap(&next, &expected, &seen, MPI_LONG, 0, at, win);
            MPI_Win_flush(0, win);
        } while (seen != expected);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_open(kind, 2 * sizeof(long));
        pthread_t threads[THREADS];
        MPI_Win_lock_all(0, window.win);
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, add_in_every_way, &window);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        MPI_Win_unlock_all(window.win);

        MPI_Win_fence(0, window.win);
        if (window.rank == 0)
            CHECK_EQUAL(*(long *)window.memory, 3L * TURNS * THREADS * window.size);
        window_close(&window);
    }
    MPI_Finalize();
    return 0;
}
