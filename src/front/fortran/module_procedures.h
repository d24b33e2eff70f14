/* The small procedures that MPICH's and Open MPI's Fortran modules contain. A generated file exports each
 * under the many names that those give it. */
#pragma once

#include "front/front.h"

static MPI_Fint handles_equal(const MPI_Fint *a, const MPI_Fint *b)
{
    return *a == *b;
}

static MPI_Fint handles_differ(const MPI_Fint *a, const MPI_Fint *b)
{
    return *a != *b;
}

static inline void succeed(MPI_Fint *ierror)
{
    if (ierror)
        *ierror = MPI_SUCCESS;
}

UNUSED static void copy_status(const MPI_Status *from, MPI_Status *to, MPI_Fint *ierror)
{
    *to = *from;
    succeed(ierror);
}

#define SIZE_IS(bytes)                                                                                       \
    static void size_is_##bytes(UNUSED const void *x, MPI_Fint *size, MPI_Fint *ierror)                      \
    {                                                                                                        \
        *size = bytes;                                                                                       \
        succeed(ierror);                                                                                     \
    }

SIZE_IS(1)
SIZE_IS(2)
SIZE_IS(4)
SIZE_IS(8)
SIZE_IS(16)
SIZE_IS(32)
