/* In Fortran, MPI_IN_PLACE and its kin are variables, which are known by their addresses. Each ABI has its
 * own names for them, in its folder here. */
#pragma once

#include "front/front.h"

struct sentinel {
    void *old; /* of mpif.h and the mpi module */
    void *f08;
};

extern const struct sentinels {
    struct sentinel bottom, in_place, buffer_automatic, status_ignore, statuses_ignore, errcodes_ignore;
    struct sentinel unweighted, weights_empty, argv_null, argvs_null;
} sentinels;

ALWAYS_INLINE bool is_sentinel(const void *address, struct sentinel sentinel)
{
    return address == sentinel.old || address == sentinel.f08;
}

/* gfortran aligns a common block for any type, and the linker warns if a library's is aligned less. */
#define COMMON_BLOCK EXPORTED _Alignas(32)

/* C's value for a keyval that came from Fortran. */
int keyval_from(int keyval);
