/* growth FOLDER: each rank writes what collectives cost it to FOLDER/RANK, for counts.py. The lines are
 *
 *     host HOST                         the lowest rank that shares its segment
 *     memory STAGE BYTES                what MPI has added to the process so far
 *     call NAME MESSAGES BYTES ROUNDS   of one call, by the library's counters
 *     wrote PAGE LINES                  shared lines that it changed in the watched calls of the last NAME
 */
#include "baton.h"
#include "counter.h"
#include "writes.h"

#include <mpi.h>
#include <sys/prctl.h>

enum {
    SMALL_BYTES = 8,
    LARGE_BYTES = 256 << 10,
    /* Boards and mailboxes change hands from one call to the next. */
    WATCHED_CALLS = 2
};

static uint64_t in[LARGE_BYTES / sizeof(uint64_t)], out[LARGE_BYTES / sizeof(uint64_t)];
static int rank, size;
static FILE *output;

static void barrier(int bytes)
{
    (void)bytes;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void bcast(int bytes)
{
    MPI_Bcast(in, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void reduce(int bytes)
{
    MPI_Reduce(in, out, bytes, MPI_BYTE, MPI_BXOR, 0, MPI_COMM_WORLD);
}

static void allreduce(int bytes)
{
    MPI_Allreduce(in, out, bytes, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
}

static void gather(int bytes)
{
    MPI_Gather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void allgather(int bytes)
{
    MPI_Allgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void alltoall(int bytes)
{
    MPI_Alltoall(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void scan(int bytes)
{
    MPI_Scan(in, out, bytes, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
}

/* In order of the memory that they need, because a stage's memory includes that of the stages before it. */
static const struct collective {
    const char *name;
    void (*call)(int bytes);
    int bytes;
    const char *ends_stage;
} collectives[] = {
    {"barrier", barrier, 0, NULL},
    {"bcast", bcast, SMALL_BYTES, NULL},
    {"reduce", reduce, SMALL_BYTES, NULL},
    {"allreduce", allreduce, SMALL_BYTES, NULL},
    {"gather", gather, SMALL_BYTES, NULL},
    {"allgather", allgather, SMALL_BYTES, NULL},
    {"scan", scan, SMALL_BYTES, "small"},
    {"alltoall", alltoall, SMALL_BYTES, "alltoall"},
    {"large_bcast", bcast, LARGE_BYTES, NULL},
    {"large_allreduce", allreduce, LARGE_BYTES, "large"},
};

static long long bytes_in(const char *path, const char *field)
{
    long long kibibytes = -1;
    FILE *file = fopen(path, "r");
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, field, strlen(field)) == 0)
            kibibytes = strtoll(line + strlen(field), NULL, 10);
    fclose(file);
    CHECK(kibibytes >= 0);
    return 1024 * kibibytes;
}

/* Private pages, page tables, and this process's share of the shared pages that it maps. */
static long long memory_in_use(void)
{
    return bytes_in("/proc/self/smaps_rollup", "Anonymous:") + bytes_in("/proc/self/status", "VmPTE:") +
           bytes_in("/proc/self/smaps_rollup", "Pss_Shmem:");
}

struct cost {
    long long messages, bytes, rounds;
};

static struct cost cost_so_far(void)
{
    return (struct cost){counter("messages_sent", MPI_T_PVAR_CLASS_COUNTER),
                         counter("eager_bytes", MPI_T_PVAR_CLASS_AGGREGATE) +
                             counter("rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE),
                         counter("collective_rounds", MPI_T_PVAR_CLASS_COUNTER)};
}

/* With new data each time, so that a store changes its line. */
static void call(const struct collective *collective)
{
    static uint64_t calls;
    uint64_t seed = ++calls * size + rank;
    int words = collective->bytes == SMALL_BYTES ? size : collective->bytes / (int)sizeof *in;
    for (int i = 0; i < words; i++)
        in[i] = random_next(&seed);
    collective->call(collective->bytes);
    baton_meet();
}

static void count_call(const struct collective *collective, const char *prefix)
{
    struct cost before = cost_so_far();
    call(collective);
    struct cost after = cost_so_far();
    fprintf(output, "call %s%s %lld %lld %lld\n", prefix, collective->name, after.messages - before.messages,
            after.bytes - before.bytes, after.rounds - before.rounds);
}

static void end_turn(void)
{
    writes_end_turn(output);
}

static void report_memory(const char *stage, long long before_init)
{
    fprintf(output, "memory %s %lld\n", stage, memory_in_use() - before_init);
    baton_meet();
}

static void open_files(const char *folder)
{
    char path[PAGE];
    snprintf(path, sizeof path, "%s/%d", folder, rank);
    output = fopen(path, "w");
    CHECK(output);
    snprintf(path, sizeof path, "%s/baton", folder);
    baton_open(path, rank, size, end_turn);
}

static int first_rank_of_host(void)
{
    MPI_Comm host;
    int first = rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Bcast(&first, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    return first;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    memset(in, 1, sizeof in);
    memset(out, 1, sizeof out);
    long long before_init = memory_in_use();
    int provided;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    open_files(argv[1]);
    baton_start();
    baton_meet();
    report_memory("init", before_init);
    for (const struct collective *each = collectives; each < collectives + COUNT_OF(collectives); each++) {
        count_call(each, "first_");
        if (each->ends_stage)
            report_memory(each->ends_stage, before_init);
    }
    /* The large calls have earned the communicator its board. */
    for (const struct collective *each = collectives; each < collectives + COUNT_OF(collectives); each++) {
        count_call(each, "");
        writes_watch();
        for (int calls = 0; calls < WATCHED_CALLS; calls++)
            call(each);
        writes_unwatch(output);
    }
    fprintf(output, "host %d\n", first_rank_of_host());
    CHECK(fclose(output) == 0);
    baton_stop();
    MPI_T_finalize();
    return MPI_Finalize();
}
