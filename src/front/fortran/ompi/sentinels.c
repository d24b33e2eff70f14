/* Open MPI's special variables, which all three of its Fortran bindings share. */
#include "front/fortran/sentinels.h"

COMMON_BLOCK MPI_Fint mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_buffer_automatic_;
COMMON_BLOCK MPI_Fint mpi_fortran_errcodes_ignore_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
COMMON_BLOCK MPI_Status mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
COMMON_BLOCK char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;

#define SENTINEL(name) .name = {&mpi_fortran_##name##_, &mpi_fortran_##name##_}

const struct sentinels sentinels = {
    SENTINEL(bottom),          SENTINEL(in_place),        SENTINEL(buffer_automatic), SENTINEL(status_ignore),
    SENTINEL(statuses_ignore), SENTINEL(errcodes_ignore), SENTINEL(unweighted),       SENTINEL(weights_empty),
    SENTINEL(argv_null),       SENTINEL(argvs_null),
};

int keyval_from(int keyval)
{
    return keyval;
}
