/* The calls that only read, write or copy a user's status. Fortran's statuses have C's layout. */
#include "base/error.h"
#include "front/entry.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "a status has one layout");

/* The Fortran library sets these when it is loaded. */
MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

int check_status(const MPI_Status *status)
{
    if (is_ignored(status))
        return fail(TN_ERR_ARG, "status is NULL or MPI_STATUS_IGNORE, but this call needs a real one");
    return 0;
}

#define FIELD_ACCESSORS(field, member)                                                                       \
    int PMPI_Status_get_##field(const MPI_Status *status, int *field)                                        \
    {                                                                                                        \
        int code = check_status(status) ?: check_pointer(field, #field);                                     \
        if (!code)                                                                                           \
            *field = status->member;                                                                         \
        return finish(NULL, "MPI_Status_get_" #field, code);                                                 \
    }                                                                                                        \
    PROFILED(MPI_Status_get_##field);                                                                        \
    int PMPI_Status_set_##field(MPI_Status *status, int field)                                               \
    {                                                                                                        \
        int code = check_status(status);                                                                     \
        if (!code)                                                                                           \
            status->member = field;                                                                          \
        return finish(NULL, "MPI_Status_set_" #field, code);                                                 \
    }                                                                                                        \
    PROFILED(MPI_Status_set_##field)

FIELD_ACCESSORS(source, MPI_SOURCE);
FIELD_ACCESSORS(tag, MPI_TAG);
FIELD_ACCESSORS(error, MPI_ERROR);

static int check_any_status(const void *status)
{
    bool is_fortran_sentinel = status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE ||
                               status == MPI_F08_STATUS_IGNORE || status == MPI_F08_STATUSES_IGNORE;
    return check_status(is_fortran_sentinel ? NULL : status);
}

static int copy_status(const void *from, void *to, const char *call)
{
    int code = check_any_status(from) ?: check_any_status(to);
    if (!code)
        memmove(to, from, sizeof(MPI_Status));
    return finish(NULL, call, code);
}

#define STATUS_COPY(name, From, from, To, to)                                                                \
    int P##name(const From *from, To *to)                                                                    \
    {                                                                                                        \
        return copy_status(from, to, #name);                                                                 \
    }                                                                                                        \
    PROFILED(name)

STATUS_COPY(MPI_Status_c2f, MPI_Status, c_status, MPI_Fint, f_status);
STATUS_COPY(MPI_Status_f2c, MPI_Fint, f_status, MPI_Status, c_status);
STATUS_COPY(MPI_Status_c2f08, MPI_Status, c_status, MPI_F08_status, f08_status);
STATUS_COPY(MPI_Status_f082c, MPI_F08_status, f08_status, MPI_Status, c_status);
STATUS_COPY(MPI_Status_f2f08, MPI_Fint, f_status, MPI_F08_status, f08_status);
STATUS_COPY(MPI_Status_f082f, MPI_F08_status, f08_status, MPI_Fint, f_status);
