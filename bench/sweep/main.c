/* The sweep's program when the calls come from C. */
#include "sweep.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    serve(NULL);
    MPI_Finalize();
    return 0;
}
