/* Sizes and counts beyond what other libraries take. The argument names the case. */
#include <mpi.h>

#include "pattern.h"

static int rank, size;

static int64_t peak_bytes(void)
{
    char line[256];
    int64_t kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kilobytes = strtoll(line + 6, NULL, 10);
    fclose(status);
    return 1024 * kilobytes;
}

static void communicators(int64_t count)
{
    MPI_Comm *comms = malloc(count * sizeof *comms);
    for (int i = 0; i < count; i++) {
        if (i % 2)
            MPI_Comm_dup(comms[i - 1], &comms[i]);
        else
            MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comms[i]);
    }
    for (int i = 0; i < count; i++) {
        int sum;
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comms[i]);
        CHECK_EQUAL(sum, i * size);
    }
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
    free(comms);
}

/* Receives are posted in the opposite order to the sends, half before them and half after. */
static void requests(int64_t count)
{
    MPI_Request *all = malloc(count * sizeof *all);
    int *values = malloc(count * sizeof *values);
    for (int i = (int)count - 1; rank == 1 && i >= 0; i -= 2)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &all[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < count; i++) {
        values[i] = i;
        MPI_Issend(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &all[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = (int)count - 2; rank == 1 && i >= 0; i -= 2)
        MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &all[i]);
    MPI_Waitall((int)count, all, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(values[i], i);
    free(values);
    free(all);
}

/* The one message that is wanted comes after all the others. */
static void flood(int64_t count)
{
    unsigned char *data = pattern_make(3, 1024);
    for (int i = 0; rank == 0 && i < count; i++) {
        MPI_Request request;
        MPI_Isend(data, 1024, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank == 0)
        MPI_Ssend(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
    else
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; rank == 1 && i < count; i++) {
        data[1023] = 0;
        MPI_Recv(data, 1024, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(data[1023], pattern_byte(3, 1023));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    free(data);
}

/* Only one word in each MiB is written, so that the test spends its time on the transfer. */
static void fill_sparsely(int64_t *words, int64_t count, int seed)
{
    for (int64_t i = count - 1; i >= 0; i -= 1 << 17)
        words[i] = i + seed;
}

static void check_sparsely(const int64_t *words, int64_t count, int seed)
{
    for (int64_t i = count - 1; i >= 0; i -= 1 << 17)
        CHECK_EQUAL(words[i], i + seed);
}

static void message(int64_t bytes)
{
    int64_t *words = calloc(bytes, 1);
    MPI_Status status;
    MPI_Count received = bytes;
    if (rank == 0) {
        fill_sparsely(words, bytes / 8, 1);
        MPI_Send_c(words, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv_c(words, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &received);
    }
    CHECK_EQUAL(received, bytes);
    check_sparsely(words, bytes / 8, 1);
    free(words);
}

static void replace(int64_t count)
{
    int64_t *words = calloc(count, sizeof *words);
    fill_sparsely(words, count, rank);
    MPI_Sendrecv_replace(words, (int)count, MPI_DOUBLE, !rank, 0, !rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    check_sparsely(words, count, !rank);
    free(words);
}

static void neighbours(int64_t bytes)
{
    unsigned char *out = pattern_make(rank, bytes);
    unsigned char *in = malloc(bytes);
    for (int step = 0; step < 20; step++) {
        int way = step % 2 ? 1 : size - 1;
        int source = (rank + size - way) % size;
        MPI_Sendrecv(out, (int)bytes, MPI_BYTE, (rank + way) % size, 0, in, (int)bytes, MPI_BYTE, source, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pattern_check(in, source, bytes);
    }
    free(in);
    free(out);
}

static void alltoall(int64_t count)
{
    int *out = malloc(size * count * sizeof *out);
    int *in = malloc(size * count * sizeof *in);
    for (int i = 0; i < size * count; i++)
        out[i] = rank * size * (int)count + i;
    MPI_Alltoall(out, (int)count, MPI_INT, in, (int)count, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size * count; i++)
        CHECK_EQUAL(in[i], (i / count * size + rank) * count + i % count);
    free(in);
    free(out);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(int64_t amount);
    } cases[] = {{"communicators", communicators},
                 {"requests", requests},
                 {"flood", flood},
                 {"message", message},
                 {"replace", replace},
                 {"neighbours", neighbours},
                 {"alltoall", alltoall}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double start = MPI_Wtime();
    for (int i = 0; i < COUNT_OF(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].play(strtoll(argv[2], NULL, 10));
    printf("%s: %lld bytes at the peak, %.3f s\n", argv[1], (long long)peak_bytes(), MPI_Wtime() - start);
    return MPI_Finalize();
}
