/* Tern's own special variables: the common blocks of mpif.h, and the variables of the mpi_f08 module. */
#include "front/fortran/sentinels.h"

COMMON_BLOCK MPI_Fint tern_bottom_, tern_in_place_, tern_buffer_automatic_, tern_errcodes_ignore_;
COMMON_BLOCK MPI_Fint tern_unweighted_, tern_weights_empty_;
COMMON_BLOCK MPI_Status tern_status_ignore_, tern_statuses_ignore_;
COMMON_BLOCK char tern_argv_null_, tern_argvs_null_;

extern EXPORTED char tern_f08_bottom, tern_f08_in_place, tern_f08_buffer_automatic, tern_f08_errcodes_ignore;
extern EXPORTED char tern_f08_unweighted, tern_f08_weights_empty, tern_f08_status_ignore;
extern EXPORTED char tern_f08_statuses_ignore, tern_f08_argv_null, tern_f08_argvs_null;

#define SENTINEL(name) .name = {&tern_##name##_, &tern_f08_##name}

const struct sentinels sentinels = {
    SENTINEL(bottom),          SENTINEL(in_place),        SENTINEL(buffer_automatic), SENTINEL(status_ignore),
    SENTINEL(statuses_ignore), SENTINEL(errcodes_ignore), SENTINEL(unweighted),       SENTINEL(weights_empty),
    SENTINEL(argv_null),       SENTINEL(argvs_null),
};

int keyval_from(int keyval)
{
    return keyval;
}
