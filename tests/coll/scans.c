// Scans give the right values, and the same bits before and after they earn a board, in one piece or several.
// ranks: 2 3 17
// env: ranks=2 TERN_ALGORITHMS=shared
// env: ranks=5 TERN_ALGORITHMS=shared TERN_FAKE_CORES=5
#include "check.h"
#include <mpi.h>
#include <stdbool.h>

static int rank;

/* Even elements add up exactly. The sums of odd ones depend on their order. */
static float operand(int of_rank, int i)
{
    return i % 2 ? (float[]){1e8F, 1, -1e8F}[(of_rank + i) % 3] : (float)(i % 1000 + of_rank);
}

static void scan_repeatedly(int count, int calls, bool exclusive)
{
    float *in = calloc(count, 3 * sizeof(float)), *out = in + count, *first = out + count;
    int operands = exclusive ? rank : rank + 1;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int call = 0; call < calls; call++) {
        bool in_place = call % 2;
        for (int i = 0; i < count; i++) {
            in[i] = operand(rank, i);
            out[i] = in_place || !operands ? in[i] : -1;
        }
        (exclusive ? MPI_Exscan : MPI_Scan)(in_place ? MPI_IN_PLACE : in, out, count, MPI_FLOAT, MPI_SUM,
                                            comm);
        for (int i = 0; operands && i < count; i += 2)
            CHECK_EQUAL((int)out[i], operands * (i % 1000) + operands * (operands - 1) / 2);
        if (call == 0)
            memcpy(first, out, count * sizeof(float));
        CHECK(memcmp((char *)out, (char *)(operands ? first : in), count * sizeof(float)) == 0);
    }
    MPI_Comm_free(&comm);
    free(in);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int exclusive = 0; exclusive < 2; exclusive++) {
        scan_repeatedly(2, 260, exclusive);
        scan_repeatedly(301, 130, exclusive);
        scan_repeatedly(20011, 6, exclusive);
        scan_repeatedly(200003, 2, exclusive);
    }
    return MPI_Finalize();
}
