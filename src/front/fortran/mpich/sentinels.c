/* MPICH's special variables: the common blocks of its mpif.h, and the variables of its mpi_f08 module. */
#include "front/fortran/sentinels.h"

COMMON_BLOCK struct {
    MPI_Fint bottom, in_place;
    MPI_Status status_ignore;
} mpipriv1_;

COMMON_BLOCK struct {
    MPI_Status statuses_ignore;
    MPI_Fint errcodes_ignore;
} mpipriv2_;

COMMON_BLOCK struct {
    char argvs_null, argv_null;
} mpiprivc_;

COMMON_BLOCK MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

EXPORTED MPI_Fint MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
EXPORTED MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

#define IN_MODULE(name) __mpi_f08_link_constants_MOD_mpi_##name

EXPORTED MPI_Fint IN_MODULE(buffer_automatic), IN_MODULE(errcodes_ignore);
EXPORTED MPI_Fint IN_MODULE(unweighted), IN_MODULE(weights_empty);
EXPORTED char IN_MODULE(argv_null), IN_MODULE(argvs_null);

const struct sentinels sentinels = {
    .bottom = {&mpipriv1_.bottom, &MPIR_F08_MPI_BOTTOM},
    .in_place = {&mpipriv1_.in_place, &MPIR_F08_MPI_IN_PLACE},
    .buffer_automatic = {&mpifcmba_, &IN_MODULE(buffer_automatic)},
    .status_ignore = {&mpipriv1_.status_ignore, &MPIR_F08_MPI_STATUS_IGNORE_OBJ},
    .statuses_ignore = {&mpipriv2_.statuses_ignore, &MPIR_F08_MPI_STATUSES_IGNORE_OBJ},
    .errcodes_ignore = {&mpipriv2_.errcodes_ignore, &IN_MODULE(errcodes_ignore)},
    .unweighted = {&mpifcmb5_, &IN_MODULE(unweighted)},
    .weights_empty = {&mpifcmb9_, &IN_MODULE(weights_empty)},
    .argv_null = {&mpiprivc_.argv_null, &IN_MODULE(argv_null)},
    .argvs_null = {&mpiprivc_.argvs_null, &IN_MODULE(argvs_null)},
};

/* Each predefined keyval is odd in C, and one more in Fortran. */
int keyval_from(int keyval)
{
    return keyval > MPI_TAG_UB && keyval % 2 == 0 ? keyval - 1 : keyval;
}
