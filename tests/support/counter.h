/* Reads one of MPI_T's performance variables, which counts from its first reading. */
#pragma once

#include <mpi.h>

#include "check.h"

static inline long long counter(const char *name, int class)
{
    static MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    static MPI_T_pvar_handle handles[64];
    int index, count;
    long long value;
    if (session == MPI_T_PVAR_SESSION_NULL)
        MPI_T_pvar_session_create(&session);
    CHECK(MPI_T_pvar_get_index(name, class, &index) == MPI_SUCCESS && index < COUNT_OF(handles));
    if (!handles[index]) {
        MPI_T_pvar_handle_alloc(session, index, NULL, &handles[index], &count);
        MPI_T_pvar_start(session, handles[index]);
    }
    CHECK(MPI_T_pvar_read(session, handles[index], &value) == MPI_SUCCESS);
    return value;
}
