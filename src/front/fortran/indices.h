/* Fortran's indices into arrays of requests. */
#pragma once

#include "front/front.h"

/* Makes the indices that a call stored count from one. */
static inline void count_from_one(int indices[], int count, int code)
{
    /* After any other error, `count` may not have been set. */
    if (code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS && count != 1)
        return;
    for (int i = 0; i < count; i++)
        if (indices[i] != MPI_UNDEFINED)
            indices[i]++;
}
