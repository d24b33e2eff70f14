/* Shared windows, the allocator, pair types, what a window says about itself, and every error's class. */
// ranks: 1 3
// env: TERN_TRANSPORTS=tcp
#include "windows.h"

static void shared_parts_are_contiguous(void)
{
    MPI_Comm host;
    int rank, ranks, unit;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank);
    MPI_Comm_size(host, &ranks);
    for (int empty = 0; empty < 2; empty++) { /* sizes 0, 8, 0 and then 8, 0, 8 */
        char *mine, *first, *part;
        MPI_Aint size;
        MPI_Win win;
        MPI_Win_allocate_shared(rank % 2 == empty ? 0 : 8, 1 + rank, MPI_INFO_NULL, host, &mine, &win);
        MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
        CHECK_EQUAL(size, empty || ranks > 1 ? 8 : 0);
        CHECK_EQUAL(unit, empty || ranks == 1 ? 1 : 2);
        if (rank % 2 != empty)
            memset(mine, 'a' + rank, 8);
        MPI_Win_fence(0, win);
        for (int other = 1 - empty; other < ranks; other += 2) {
            MPI_Win_shared_query(win, other, &size, &unit, &part);
            CHECK_EQUAL(part - first, other / 2 * 8);
            CHECK_EQUAL(size, 8);
            CHECK_EQUAL(part[7], 'a' + other);
        }
        MPI_Win_free(&win);
    }
    MPI_Comm_free(&host);
}

static int count_mappings(void)
{
    int lines = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    for (int letter; (letter = getc(maps)) != EOF;)
        lines += letter == '\n';
    fclose(maps);
    return lines;
}

static void small_allocations_share_mappings(void)
{
    static int *pieces[20000];
    int before = count_mappings();
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        MPI_Alloc_mem(sizeof(int) + i % 200, MPI_INFO_NULL, &pieces[i]);
        *pieces[i] = i;
    }
    CHECK(count_mappings() - before < 50);
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        CHECK_EQUAL(*pieces[i], i);
        MPI_Free_mem(pieces[i]);
    }
    CHECK_CLASS(MPI_Free_mem(pieces[0]), MPI_ERR_BASE);
    CHECK_CLASS(MPI_Free_mem(&before), MPI_ERR_BASE);
    CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, pieces), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Alloc_mem(INTPTR_MAX, MPI_INFO_NULL, pieces), MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Alloc_mem((MPI_Aint)1 << 55, MPI_INFO_NULL, pieces), MPI_ERR_NO_MEM);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Alloc_mem(24, info, pieces);
    CHECK_EQUAL((uintptr_t)pieces[0] % 1048576, 0);
    MPI_Free_mem(pieces[0]);
    MPI_Info_free(&info);
}

/* A pair has padding that is not sent, and a packet's worth of them is not a whole number. */
static void pairs_find_their_maximum(enum window_kind kind)
{
    enum {
        PAIRS = 5000
    };
    static struct pair {
        short value;
        int index;
    } mine[PAIRS];
    struct window window = window_open(kind, sizeof mine);
    for (int i = 0; i < PAIRS; i++)
        mine[i] = (struct pair){(short)(1 + (i + window.rank) % window.size), window.rank};
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(mine, PAIRS, MPI_SHORT_INT, 0, window.start[0], PAIRS, MPI_SHORT_INT, MPI_MAXLOC,
                   window.win);
    MPI_Win_fence(0, window.win);
    const struct pair *best = window.memory;
    for (int i = 0; window.rank == 0 && i < PAIRS; i++) {
        CHECK_EQUAL(best[i].value, window.size);
        CHECK_EQUAL(best[i].index, window.size - 1 - i % window.size);
    }
    window_close(&window);
}

/* The numbers are not aligned, and the origin has fewer than are fetched. */
static void a_short_operand_fetches_all(enum window_kind kind)
{
    struct window window = window_open(kind, 64);
    int next = (window.rank + 1) % window.size;
    double operand[3] = {1.5, 2.5, 3.5}, result[3];
    MPI_Aint at = window.start[next] + 3;
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(operand, 3, MPI_DOUBLE, next, at, 3, MPI_DOUBLE, MPI_SUM, window.win);
    MPI_Get_accumulate(operand, 2, MPI_DOUBLE, result, 3, MPI_DOUBLE, next, at, 3, MPI_DOUBLE, MPI_SUM,
                       window.win);
    MPI_Win_fence(0, window.win);
    CHECK(result[0] == 1.5 && result[1] == 2.5 && result[2] == 3.5);
    memcpy(result, (char *)window.memory + 3, sizeof result);
    CHECK(result[0] == 3 && result[1] == 5 && result[2] == 3.5);
    window_close(&window);
}

static void a_window_describes_itself(void)
{
    MPI_Info info;
    MPI_Win win;
    void *base, *attribute;
    char text[MPI_MAX_OBJECT_NAME];
    int found, length = sizeof text;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_allocate(40, 4, info, MPI_COMM_WORLD, &base, &win);
    MPI_Info_free(&info);

    MPI_Win_get_attr(win, MPI_WIN_BASE, &attribute, &found);
    CHECK_EQUAL(attribute, base);
    MPI_Win_get_attr(win, MPI_WIN_SIZE, &attribute, &found);
    CHECK_EQUAL(*(MPI_Aint *)attribute, 40);
    const int keys[] = {MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL};
    const int values[] = {4, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_UNIFIED};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        MPI_Win_get_attr(win, keys[i], &attribute, &found);
        CHECK_EQUAL(*(int *)attribute, values[i]);
    }
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, "accumulate_ordering", &length, text, &found);
    CHECK_STRING(text, "none");
    MPI_Info_free(&info);
    MPI_Win_set_name(win, " halo  ");
    MPI_Win_get_name(win, text, &length);
    CHECK_STRING(text, " halo");
    MPI_Win_free(&win);
}

static void misplaced_calls_are_refused(MPI_Win win)
{
    int value = 0;
    CHECK_CLASS(MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock(-5, 0, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_CLASS(MPI_Win_fence(1 << 30, win), MPI_ERR_ASSERT);
    CHECK_CLASS(MPI_Win_attach(win, &value, 4), MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(0, win);
}

static void bad_operations_are_refused(MPI_Win win, int ranks)
{
    int values[3] = {0};
    float number = 0;
    MPI_Request request;
    MPI_Datatype backwards;
    MPI_Type_create_resized(MPI_INT, 0, -4, &backwards);
    MPI_Type_commit(&backwards);
    MPI_Win_lock_all(0, win);
    CHECK_CLASS(MPI_Put(values, 1, MPI_INT, ranks, 0, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(values, 1, MPI_INT, 0, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Put(values, 1, MPI_INT, 0, 5, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Put(values, 1, MPI_INT, 0, INTPTR_MAX, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Rget(values, 3, MPI_INT, 0, 0, 3, MPI_INT, win, &request), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Get(values, 2, MPI_INT, 0, 0, 2, backwards, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Get(values, 2, MPI_INT, 0, 4, 2, backwards, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Put(values, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Put(values, 0, MPI_INT, 0, 99, 0, MPI_INT, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Put(values, 1, MPI_INT, MPI_PROC_NULL, 99, 1, MPI_INT, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Accumulate(&number, 1, MPI_FLOAT, 0, 0, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Accumulate(&number, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Fetch_and_op(NULL, values, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Fetch_and_op(MPI_IN_PLACE, values, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Compare_and_swap(&number, &number, values, MPI_FLOAT, 0, 0, win), MPI_ERR_TYPE);
    MPI_Win_unlock_all(win);
    MPI_Type_free(&backwards);
}

static void unattached_memory_is_refused(void)
{
    static char data[100000];
    struct window window = window_open(DYNAMIC, 8);
    MPI_Win win = window.win;
    MPI_Aint at = window.start[0];
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_attach(win, (char *)window.memory + 4, 4), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_detach(win, data), MPI_ERR_RMA_ATTACH);
    MPI_Win_lock_all(0, win);
    const int sizes[] = {9, sizeof data};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        MPI_Put(data, sizes[i], MPI_BYTE, 0, at, sizes[i], MPI_BYTE, win);
        CHECK_CLASS(MPI_Win_flush(0, win), MPI_ERR_RMA_RANGE);
        MPI_Get(data, sizes[i], MPI_BYTE, 0, at, sizes[i], MPI_BYTE, win);
        CHECK_CLASS(MPI_Win_flush(0, win), MPI_ERR_RMA_RANGE);
    }
    MPI_Get(data, 8, MPI_BYTE, 0, at, 8, MPI_BYTE, win);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_SUCCESS);
    window_close(&window);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    shared_parts_are_contiguous();
    small_allocations_share_mappings();
    for (int kind = 0; kind < WINDOW_KINDS; kind++) {
        pairs_find_their_maximum(kind);
        a_short_operand_fetches_all(kind);
    }
    a_window_describes_itself();
    unattached_memory_is_refused();

    struct window window = window_open(ON_EITHER, 8);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    misplaced_calls_are_refused(window.win);
    bad_operations_are_refused(window.win, window.size);
    window_close(&window);

    /* One rank's mistake fails the call on all. */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_create(&argc, window.rank ? 4 : -4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win),
                MPI_ERR_SIZE);
    MPI_Finalize();
    return 0;
}
