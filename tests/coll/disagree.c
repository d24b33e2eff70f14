// Ranks that disagree in a collective, for test_disagree.py: disagree CASE [warm] [return] [again].
// The last rank is the odd one. `warm` first earns the communicator its board. With `return`, each rank that
// gets an error prints it, and `again` then checks that the communicator still works.
#include "check.h"
#include <mpi.h>
#include <stdbool.h>

enum {
    LARGE = 100000
};

static int in[4 * LARGE], out[4 * LARGE];

static bool has(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static int disagree(char **words, MPI_Comm comm, int size, bool odd)
{
    int counts[4] = {1, 1, 1, 1}, places[4] = {0, 2, 4, 6};
    if (has(words, "call"))
        return odd ? MPI_Barrier(comm) : MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, comm);
    if (has(words, "rooted-call"))
        return odd ? MPI_Bcast(in, 1, MPI_INT, size - 1, comm) : MPI_Barrier(comm);
    if (has(words, "root"))
        return MPI_Bcast(in, 1, MPI_INT, odd ? size - 1 : 0, comm);
    if (has(words, "operation"))
        return MPI_Allreduce(in, out, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm);
    if (has(words, "short"))
        return MPI_Bcast(in, odd ? 1 : 10, MPI_INT, 0, comm);
    if (has(words, "long"))
        return MPI_Bcast(in, odd ? 10 : 0, MPI_INT, 0, comm);
    if (has(words, "size"))
        return MPI_Allreduce(in, out, odd ? 2 : 1, MPI_INT, MPI_SUM, comm);
    if (has(words, "algorithm"))
        return MPI_Allreduce(in, out, odd ? 20000 : 1, MPI_INT, MPI_SUM, comm);
    if (has(words, "large"))
        return MPI_Allreduce(in, out, LARGE + odd, MPI_INT, MPI_SUM, comm);
    if (has(words, "own"))
        return MPI_Allgather(in, odd ? 2 : 1, MPI_INT, out, 1, MPI_INT, comm);
    if (has(words, "edge"))
        return MPI_Alltoallv(in, (int[]){odd ? 2 : 1, 1, 1, 1}, places, MPI_INT, out, counts, places, MPI_INT,
                             comm);
    if (has(words, "nonblocking")) {
        MPI_Request request;
        MPI_Iallreduce(in, out, odd ? 2 : 1, MPI_INT, MPI_SUM, comm, &request);
        return MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Bcast(in, odd ? 2 : 1, odd ? MPI_INT : MPI_2INT, 0, comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    CHECK(size <= 4);
    if (has(argv, "return"))
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (has(argv, "warm"))
        MPI_Allreduce(in, out, LARGE, MPI_INT, MPI_SUM, comm);

    int code = disagree(argv, comm, size, rank == size - 1), length;
    if (code != MPI_SUCCESS) {
        char text[MPI_MAX_ERROR_STRING];
        MPI_Error_string(code, text, &length);
        printf("rank %d: %s\n", rank, text);
        fflush(stdout);
    }
    if (has(argv, "again")) {
        CHECK_EQUAL(MPI_Allreduce(&(int){1}, out, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
        CHECK_EQUAL(out[0], size);
    }
    /* Messages between two ranks keep their order, so after these every leftover has arrived. */
    for (int peer = 0; peer < size && !has(argv, "return"); peer++)
        MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
}
