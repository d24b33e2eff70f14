/* Random traffic, collectives, one-sided operations and threads, all checked, for as many seconds as the
 * argument says (or one). Each thread has its own seeded plan, which all ranks share. Rank 0 prints the most
 * memory that any rank holds, ten times over the run. soak.py runs it across hosts, with stops and outages.
 */
// ranks: 4
#include <mpi.h>

#include "../p2p/pattern.h"

#include <pthread.h>

enum {
    THREADS = 2,
    WINDOW_WORDS = 4096,
    REPORTS = 10
};

struct player {
    MPI_Comm comm;
    MPI_Win win;
    int64_t *window, counted;
    uint64_t seed;
    int thread;
};

static int rank, size;
static double seconds = 1;

static int draw(struct player *player, int limit)
{
    return random_below(&player->seed, limit);
}

static int draw_bytes(struct player *player)
{
    static const int limits[] = {40, 40, 2000, 2000, 20000, 100000, 600000};
    return draw(player, limits[draw(player, COUNT_OF(limits))]);
}

static void exchange(struct player *player)
{
    enum {
        BURST = 6
    };
    MPI_Request requests[2 * BURST];
    unsigned char *in[BURST];
    unsigned char *out[BURST];
    int bytes[BURST];
    int sources[BURST];
    int salt = draw(player, 1000);
    for (int i = 0; i < BURST; i++) {
        int shift = draw(player, size);
        bytes[i] = draw_bytes(player);
        sources[i] = (rank + size - shift) % size;
        out[i] = pattern_make(rank + i + salt, bytes[i]);
        in[i] = malloc(bytes[i] + 1);
        (draw(player, 4) ? MPI_Isend : MPI_Issend)(out[i], bytes[i], MPI_BYTE, (rank + shift) % size, i,
                                                   player->comm, &requests[i]);
    }
    for (int i = BURST - 1; i >= 0; i--)
        MPI_Irecv(in[i], bytes[i], MPI_BYTE, sources[i], i, player->comm, &requests[BURST + i]);
    MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < BURST; i++) {
        pattern_check(in[i], sources[i] + i + salt, bytes[i]);
        free(in[i]);
        free(out[i]);
    }
}

static void reduce_and_broadcast(struct player *player)
{
    int count = draw_bytes(player) / 8;
    int root = draw(player, size);
    int64_t *values = malloc((count + 1) * sizeof *values);
    unsigned char *data = pattern_make(rank, count);
    for (int i = 0; i < count; i++)
        values[i] = i + rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, player->comm, &request);
    MPI_Bcast(data, count, MPI_BYTE, root, player->comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pattern_check(data, root, count);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(values[i], (int64_t)i * size + size * (size - 1) / 2);
    free(data);
    free(values);
}

static void split_and_transpose(struct player *player)
{
    MPI_Comm part;
    int part_rank;
    int part_size;
    MPI_Comm_split(player->comm, rank % (1 + draw(player, 3)), -rank, &part);
    MPI_Comm_rank(part, &part_rank);
    MPI_Comm_size(part, &part_size);
    int count = 1 + draw(player, 600);
    int *values = malloc(sizeof *values * count * part_size);
    for (int i = 0; i < count * part_size; i++)
        values[i] = i + 1000000 * part_rank;
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, values, count, MPI_INT, part);
    for (int i = 0; i < count * part_size; i++)
        CHECK_EQUAL(values[i], part_rank * count + i % count + 1000000 * (i / count));
    MPI_Comm_free(&part);
    free(values);
}

/* Word 0 of rank 0's window counts; the rest of each window is one neighbour's to write in a round. */
static void access_windows(struct player *player)
{
    static const int64_t one = 1;
    int target = (rank + draw(player, size)) % size;
    int bytes = draw(player, 8 * (WINDOW_WORDS - 1));
    unsigned char *data = pattern_make(rank, bytes);
    int64_t before;
    MPI_Win_lock_all(0, player->win);
    MPI_Put(data, bytes, MPI_BYTE, target, 1, bytes, MPI_BYTE, player->win);
    MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 0, 0, MPI_SUM, player->win);
    MPI_Win_flush_all(player->win);
    free(data);
    data = pattern_make(-1, bytes);
    MPI_Get(data, bytes, MPI_BYTE, target, 1, bytes, MPI_BYTE, player->win);
    MPI_Win_unlock_all(player->win);
    pattern_check(data, rank, bytes);
    CHECK(before >= player->counted && before < player->counted + size);
    player->counted += size;
    MPI_Barrier(player->comm);
    free(data);
}

static int64_t resident_kilobytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoll(strchr(text, ' '), NULL, 10) * 4;
}

static void *play(void *argument)
{
    static void (*const moves[])(struct player *) = {exchange, reduce_and_broadcast, split_and_transpose,
                                                     access_windows};
    struct player *player = argument;
    double start = MPI_Wtime();
    for (int64_t round = 1, reports = 0; reports < REPORTS; round++) {
        moves[draw(player, COUNT_OF(moves))](player);
        int64_t state[2] = {(int64_t)((MPI_Wtime() - start) / seconds * REPORTS), resident_kilobytes()};
        MPI_Allreduce(MPI_IN_PLACE, state, 2, MPI_INT64_T, MPI_MAX, player->comm);
        if (state[0] > reports && rank == 0 && player->thread == 0) {
            printf("%lld rounds, %lld KiB\n", (long long)round, (long long)state[1]);
            fflush(stdout);
        }
        reports = state[0];
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    seconds = argc > 1 ? strtod(argv[1], NULL) : seconds;
    struct player players[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        struct player *player = &players[i];
        *player = (struct player){.window = calloc(WINDOW_WORDS, 8), .seed = 77 + i, .thread = i};
        MPI_Comm_dup(MPI_COMM_WORLD, &player->comm);
        MPI_Win_create(player->window, WINDOW_WORDS * 8, 8, MPI_INFO_NULL, player->comm, &player->win);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, play, &players[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        MPI_Win_free(&players[i].win);
        MPI_Comm_free(&players[i].comm);
        free(players[i].window);
    }
    return MPI_Finalize();
}
