/* The C counterpart of loop.inc. */
#include <mpi.h>

void round_trips_in_c(int rank, int partner, int count);

void round_trips_in_c(int rank, int partner, int count)
{
    double value = 0;
    for (int i = 0; i < count; i++) {
        if (rank <= partner)
            MPI_Send(&value, 1, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank > partner)
            MPI_Send(&value, 1, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
    }
}
