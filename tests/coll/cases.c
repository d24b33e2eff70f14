// Collectives in the corners where other libraries went wrong, and the neighbourhood collectives.
// ranks: 1 2 3 8
// env: ranks=5 TERN_ALGORITHMS=split,doubling
// env: ranks=3 TERN_ALGORITHMS=reduce=shared
#include "check.h"
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static int rank, size;

static void broadcast_with_other_counts(void)
{
    enum {
        COUNT = 20000,
        WIDTH = 10
    };
    MPI_Datatype row;
    MPI_Type_contiguous(WIDTH, MPI_INT, &row);
    MPI_Type_commit(&row);
    int *values = malloc(sizeof(int) * COUNT * WIDTH);
    for (int root_has_rows = 0; root_has_rows < 2; root_has_rows++) {
        for (int i = 0; i < COUNT * WIDTH; i++)
            values[i] = rank == 0 ? i + root_has_rows : -1;
        int rows = (rank == 0) == root_has_rows;
        MPI_Bcast(values, rows ? COUNT : COUNT * WIDTH, rows ? row : MPI_INT, 0, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT * WIDTH; i++)
            CHECK_EQUAL(values[i], i + root_has_rows);
    }
    free(values);
    MPI_Type_free(&row);
}

static void broadcast_from_constant_memory(void)
{
    enum {
        BYTES = 300000
    };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == size - 1) {
        memset(memory, 7, BYTES);
        mprotect(memory, BYTES, PROT_READ);
    }
    MPI_Bcast(memory, BYTES, MPI_CHAR, size - 1, MPI_COMM_WORLD);
    for (int i = 0; i < BYTES; i++)
        CHECK_EQUAL(memory[i], 7);
    munmap(memory, BYTES);
}

/* The same bits on every rank, at every call and in every mode, before and after they earn a board. */
static void sums_round_alike(int count)
{
    float *in = calloc(count, 3 * sizeof(float)), *out = in + count, *first = out + count;
    for (int i = 0; i < count; i++)
        in[i] = (float[]){1e8F, 1, -1e8F}[(rank + i) % 3];
    MPI_Allreduce(in, first, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(first, count, MPI_FLOAT, 0, MPI_COMM_WORLD);
    MPI_Request persistent, request;
    MPI_Allreduce_init(in, out, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
    for (int call = 0; call < 90; call++) {
        request = call % 3 == 2 ? persistent : MPI_REQUEST_NULL;
        if (call % 3 == 0)
            MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        else if (call % 3 == 1)
            MPI_Iallreduce(in, out, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
        else
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(memcmp((char *)out, (char *)first, count * sizeof(float)) == 0);
    }
    MPI_Request_free(&persistent);
    free(in);
}

static void rooted_sums_round_alike(int count)
{
    float *in = calloc(count, 3 * sizeof(float)), *out = in + count, *first = out + count;
    for (int i = 0; i < count; i++)
        in[i] = (float[]){1e8F, 1, -1e8F}[(rank + i) % 3];
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int call = 0; call < 70; call++) {
        MPI_Reduce(in, call ? out : first, count, MPI_FLOAT, MPI_SUM, size - 1, comm);
        CHECK(!call || memcmp((char *)out, (char *)first, count * sizeof(float)) == 0);
    }
    MPI_Comm_free(&comm);
    free(in);
}

static void narrow_and_paired_types(void)
{
    unsigned long extreme = rank == 0 ? 0 : ULONG_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &extreme, 1, MPI_UNSIGNED_LONG, MPI_MIN, MPI_COMM_WORLD);
    CHECK_EQUAL(extreme, 0);

    uint8_t bytes[67];
    memset(bytes, 200, sizeof bytes);
    MPI_Allreduce(MPI_IN_PLACE, bytes, sizeof bytes, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < sizeof bytes; i++)
        CHECK_EQUAL(bytes[i], 200 * size % 256);

    static struct {
        double value;
        int place;
    } pairs[3000];
    for (int i = 0; i < (int)COUNT_OF(pairs); i++) {
        pairs[i].value = i % size == rank ? 9 : rank % 2;
        pairs[i].place = rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, pairs, COUNT_OF(pairs), MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    for (int i = 0; i < (int)COUNT_OF(pairs); i++)
        CHECK(pairs[i].value == 9 && pairs[i].place == i % size);
}

static pthread_t main_thread;

static void add_every_second(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    CHECK(pthread_equal(pthread_self(), main_thread));
    for (int i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void everything_freed_while_pending(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_every_second, 1, &op);
    int in[4] = {rank, -1, 1, -1}, out[2][4] = {{0, -2, 0, -2}, {0, -2, 0, -2}};
    MPI_Request requests[2];
    MPI_Iallreduce(in, out[0], 2, type, op, comm, &requests[0]);
    MPI_Allreduce_init(in, out[1], 2, type, op, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    for (int i = 0; i < 2; i++)
        CHECK(out[i][0] == size * (size - 1) / 2 && out[i][1] == -2 && out[i][2] == size && out[i][3] == -2);
}

/* Ranks wait for them in opposite orders, with blocking calls in between. */
static void many_pending(void)
{
    enum {
        COUNT = 300
    };
    int values[COUNT];
    MPI_Request requests[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = i % 2 || rank == i % size ? i : -1;
        if (i % 2)
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Ibcast(&values[i], 1, MPI_INT, i % size, MPI_COMM_WORLD, &requests[i]);
        if (i % 100 == 50)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Wait(&requests[rank % 2 ? i : COUNT - 1 - i], MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQUAL(values[i], i % 2 ? i * size : i);
}

/* The standard forbids it, but other libraries run it and mpi4py's own tests do it. */
static void blocking_and_nonblocking_in_either_order(void)
{
    int sum = 1;
    MPI_Request request;
    if (rank != 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, size);
}

/* There are not enough boards for all of them, and freeing one makes room for another. */
static void many_busy_communicators(void)
{
    enum {
        COUNT = 70,
        WORDS = 64 << 10
    };
    static int values[WORDS];
    MPI_Comm comms[COUNT];
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        values[WORDS - 1] = i;
        MPI_Allreduce(MPI_IN_PLACE, values, WORDS, MPI_INT, MPI_SUM, comms[i]);
        CHECK_EQUAL(values[WORDS - 1], i * size);
        if (i == COUNT - 2)
            MPI_Comm_free(&comms[0]);
    }
    for (int i = 1; i < COUNT; i++) {
        int sum = i;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comms[i]);
        CHECK_EQUAL(sum, i * size);
        MPI_Comm_free(&comms[i]);
    }
}

/* The first rank stays outside MPI until another on its host says that it has the result. */
static void progress_while_computing(int count)
{
    MPI_Comm host;
    MPI_Win window;
    atomic_int *finished;
    int local_rank, local_size, *values = calloc(count, sizeof(int));
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_size(host, &local_size);
    MPI_Win_allocate_shared(local_rank ? 0 : sizeof *finished, 1, MPI_INFO_NULL, host, &finished, &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &finished);
    *finished = 0;
    MPI_Barrier(host);
    MPI_Request request;
    values[count - 1] = 1;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    while (rank == 0 && local_size > 1 && !*finished)
        usleep(100);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *finished = 1;
    CHECK_EQUAL(values[count - 1], size);
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
    free(values);
}

/* Nobody leaves a barrier before the last rank has entered it. */
static void barrier_waits(void)
{
    MPI_Request request;
    int done = 0;
    if (rank == size - 1)
        for (int peer = 0; peer < rank; peer++)
            MPI_Recv(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    if (rank != size - 1) {
        for (int i = 0; i < 20 && !done; i++)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Send(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* A ring, a periodic dimension of one rank, and an open one. */
static void cartesian_neighbours(void)
{
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){size, 1, 1}, (int[]){1, 1, 0}, 0, &grid);
    int below = (rank + size - 1) % size, above = (rank + 1) % size;
    int in[6], out[6] = {0, 0, 0, 0, -1, -1};
    for (int i = 0; i < 6; i++)
        in[i] = 10 * rank + i;
    MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, grid);
    int swapped[6] = {10 * below + 1, 10 * above, 10 * rank + 3, 10 * rank + 2, -1, -1};
    CHECK(memcmp(out, swapped, sizeof out) == 0);
    MPI_Request request;
    MPI_Ineighbor_allgather(&rank, 1, MPI_INT, out, 1, MPI_INT, grid, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int ranks[6] = {below, above, rank, rank, -1, -1};
    CHECK(memcmp(out, ranks, sizeof out) == 0);
    MPI_Comm_free(&grid);
}

/* Each rank has two edges to the next, which carry one and two numbers. */
static void graph_neighbours(void)
{
    int below = (rank + size - 1) % size, above = (rank + 1) % size;
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, (int[]){below, below}, (int[]){1, 1}, 2,
                                   (int[]){above, above}, (int[]){1, 1}, MPI_INFO_NULL, 0, &graph);
    int in[3] = {rank, 100 + rank, 200 + rank}, counts[2] = {1, 2}, out[3][3] = {{0}};
    MPI_Neighbor_alltoallv(in, counts, (int[]){0, 1}, MPI_INT, out[0], counts, (int[]){2, 0}, MPI_INT, graph);
    MPI_Request request;
    MPI_Aint from[2] = {0, sizeof(int)}, to[2] = {2 * sizeof(int), 0};
    MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    MPI_Neighbor_alltoallw_init(in, counts, from, types, out[1], counts, to, types, graph, MPI_INFO_NULL,
                                &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    for (int i = 0; i < 2; i++)
        CHECK(out[i][0] == 100 + below && out[i][1] == 200 + below && out[i][2] == below);
    MPI_Neighbor_allgatherv_c(&in[1], 1, MPI_INT, out[2], (MPI_Count[]){1, 1}, (MPI_Aint[]){2, 0}, MPI_INT,
                              graph);
    CHECK(out[2][0] == 100 + below && out[2][1] == 0 && out[2][2] == 100 + below);
    MPI_Comm_free(&graph);
}

/* Each is refused before anything is sent, so the communicator stays usable. */
static void bad_arguments(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int in[64] = {0}, out[64], negative[64] = {-1};
    CHECK_CLASS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, comm), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce(in, out, 1, MPI_INT, MPI_OP_NULL, 0, comm), MPI_ERR_OP);
    CHECK_CLASS(MPI_Bcast(in, -1, MPI_INT, 0, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast_c(in, INT64_MAX / 2, MPI_INT, 0, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(in, 0, MPI_INT, out, negative, in, MPI_INT, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Reduce_scatter(in, out, negative, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, comm), MPI_ERR_TOPOLOGY);
    CHECK_EQUAL(MPI_Allreduce(&(int){1}, out, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    CHECK_EQUAL(out[0], size);
    MPI_Comm_free(&comm);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    main_thread = pthread_self();
    progress_while_computing(1);
    progress_while_computing(200000);
    sums_round_alike(1);
    sums_round_alike(9000);
    broadcast_with_other_counts();
    broadcast_from_constant_memory();
    rooted_sums_round_alike(1000);
    rooted_sums_round_alike(20000);
    narrow_and_paired_types();
    everything_freed_while_pending();
    many_pending();
    blocking_and_nonblocking_in_either_order();
    if (size <= 3)
        many_busy_communicators();
    barrier_waits();
    cartesian_neighbours();
    graph_neighbours();
    bad_arguments();
    MPI_Finalize();
    return 0;
}
