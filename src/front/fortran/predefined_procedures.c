/* The procedures that only Fortran has: the predefined callbacks, and MPI_F_SYNC_REG. */
#include "front/fortran/arguments.h"

static void copy_nothing(UNUSED void *owner, UNUSED void *keyval, UNUSED void *extra, UNUSED void *value,
                         UNUSED void *copy, MPI_Fint *copied, MPI_Fint *ierror)
{
    *copied = false;
    *ierror = MPI_SUCCESS;
}

static void duplicate(UNUSED void *owner, UNUSED void *keyval, UNUSED void *extra, const MPI_Aint *value,
                      MPI_Aint *copy, MPI_Fint *copied, MPI_Fint *ierror)
{
    *copy = *value;
    *copied = true;
    *ierror = MPI_SUCCESS;
}

static void duplicate_old(void *owner, void *keyval, void *extra, const MPI_Fint *value, MPI_Fint *copy,
                          MPI_Fint *copied, MPI_Fint *ierror)
{
    duplicate(owner, keyval, extra, &(MPI_Aint){0}, &(MPI_Aint){0}, copied, ierror);
    *copy = *value;
}

static void delete_nothing(UNUSED void *owner, UNUSED void *keyval, UNUSED void *value, UNUSED void *extra,
                           MPI_Fint *ierror)
{
    *ierror = MPI_SUCCESS;
}

/* Never called: only its address matters. */
static void convert_nothing(void)
{
    abort();
}

/* That the compiler cannot see into it is its whole effect. */
static void synchronize_register(UNUSED void *buffer)
{
}

/* The last name is the one in the mpi_f08 modules of MPICH and Open MPI. */
#define CALLBACK_NAMES(name, target)                                                                         \
    SYNONYM(name, target);                                                                                   \
    SYNONYM(name##_, target);                                                                                \
    SYNONYM(p##name##_, target);                                                                             \
    SYNONYM(name##__, target);                                                                               \
    SYNONYM(__mpi_f08_callbacks_MOD_##name, target)

#define ATTRIBUTE_CALLBACKS(prefix, duplicator)                                                              \
    CALLBACK_NAMES(prefix##_null_copy_fn, copy_nothing);                                                     \
    CALLBACK_NAMES(prefix##_dup_fn, duplicator);                                                             \
    CALLBACK_NAMES(prefix##_null_delete_fn, delete_nothing)

ATTRIBUTE_CALLBACKS(mpi, duplicate_old);
ATTRIBUTE_CALLBACKS(mpi_comm, duplicate);
ATTRIBUTE_CALLBACKS(mpi_type, duplicate);
ATTRIBUTE_CALLBACKS(mpi_win, duplicate);
CALLBACK_NAMES(mpi_conversion_fn_null, convert_nothing);
CALLBACK_NAMES(mpi_conversion_fn_null_c, convert_nothing);

#define SYNC_REG_NAMES(name)                                                                                 \
    SYNONYM(name, synchronize_register);                                                                     \
    SYNONYM(name##_, synchronize_register);                                                                  \
    SYNONYM(name##__, synchronize_register);                                                                 \
    SYNONYM(name##_f08_, synchronize_register);                                                              \
    SYNONYM(name##_f08ts_, synchronize_register)

SYNC_REG_NAMES(mpi_f_sync_reg);
SYNC_REG_NAMES(pmpi_f_sync_reg);

user_function conversion_from(user_function function)
{
    /* In an executable that is not position-independent, each name has an address of its own. */
    static const volatile user_function names[] = {
        mpi_conversion_fn_null_,
        mpi_conversion_fn_null_c_,
        __mpi_f08_callbacks_MOD_mpi_conversion_fn_null,
        __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c,
    };
    for (int i = 0; i < LENGTH_OF(names); i++)
        if (function == names[i])
            return NULL;
    return function;
}
