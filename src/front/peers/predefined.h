/* The predefined handles of MPICH's or Open MPI's ABI, by the core's index and by value. */
#pragma once

#include "front/front.h"

enum {
    PREDEFINED_LIMIT = 1024,
    PREDEFINED_SLOT_BITS = 10,
    PREDEFINED_SLOTS = 1 << PREDEFINED_SLOT_BITS
};

struct predefined {
    uintptr_t handle;
    int integer; /* in Fortran */
    enum object_kind kind;
};

/* Generated from the ABI's table of constants. */
extern const struct predefined predefined_by_index[PREDEFINED_LIMIT];

/* A hash table of indices, filled at load because only then are Open MPI's addresses known. */
extern uint16_t predefined_slots[PREDEFINED_SLOTS];

ALWAYS_INLINE unsigned predefined_first_slot(uintptr_t handle)
{
    return (unsigned)(handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PREDEFINED_SLOT_BITS));
}

/* Zero, which names no object, if the handle is not predefined. */
ALWAYS_INLINE unsigned predefined_index(uintptr_t handle)
{
    for (unsigned slot = predefined_first_slot(handle);; slot = (slot + 1) % PREDEFINED_SLOTS) {
        unsigned index = predefined_slots[slot];
        if (likely(predefined_by_index[index].handle == handle) || !index)
            return index;
    }
}
