/* Many binaries bind every symbol when they load, so a peer's extensions must exist even if unused. */
#pragma once

#include "front/front.h"

/* Raises MPI_ERR_UNSUPPORTED_OPERATION on MPI_COMM_SELF. */
int refuse_extension(const char *name);

#define EXTENSION(name, result)                                                                              \
    static int name##_stand_in(void)                                                                         \
    {                                                                                                        \
        return result;                                                                                       \
    }                                                                                                        \
    SYNONYM(name, name##_stand_in);                                                                          \
    SYNONYM(P##name, name##_stand_in)

#define UNSUPPORTED(name) EXTENSION(name, refuse_extension(#name))
#define ANSWERS_NO(name) EXTENSION(name, false)
