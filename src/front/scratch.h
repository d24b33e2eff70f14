/* Arrays for the converted elements of an argument, which are on the stack unless they are long. */
#pragma once

#include "base/memory.h"

enum {
    SCRATCH_ON_STACK = 256
};

/* Declares an array for converted elements, with NAME##length of them. */
#define SCRATCH(type, name, count)                                                                           \
    const int64_t name##length = (count);                                                                    \
    type name##room[SCRATCH_ON_STACK];                                                                       \
    name##room[0] = (type){0}; /* or the compiler warns of an empty array as uninitialised */                \
    __typeof__(type) *name =                                                                                 \
        likely(name##length <= SCRATCH_ON_STACK) ? name##room : allocate(name##length * sizeof(type))

#define SCRATCH_FREE(name) (unlikely(name != name##room) ? free(name) : (void)0)
