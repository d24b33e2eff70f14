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

/* A hash table, filled at load because only then are Open MPI's addresses known. An empty slot has index
 * zero, which names no object. */
extern struct predefined_slots {
    uintptr_t handles[PREDEFINED_SLOTS];
    uint16_t indices[PREDEFINED_SLOTS];
} predefined_slots;

ALWAYS_INLINE unsigned predefined_first_slot(uintptr_t handle)
{
    return (uint32_t)handle * UINT32_C(0x9e3779b1) >> (32 - PREDEFINED_SLOT_BITS);
}

/* The slot that holds the handle, or the empty one where it would be. */
ALWAYS_INLINE unsigned predefined_slot(uintptr_t handle)
{
    unsigned slot = predefined_first_slot(handle);
    while (unlikely(predefined_slots.handles[slot] != handle) && predefined_slots.indices[slot])
        slot = (slot + 1) % PREDEFINED_SLOTS;
    return slot;
}

ALWAYS_INLINE unsigned predefined_index_in(unsigned slot)
{
    unsigned index = predefined_slots.indices[slot];
    /* Saves the caller's check against the size of the handle table. */
    if (index >= PREDEFINED_LIMIT)
        __builtin_unreachable();
    return index;
}

ALWAYS_INLINE unsigned predefined_index(uintptr_t handle)
{
    return predefined_index_in(predefined_slot(handle));
}

/* The index of any handle, with the commonest tried first. `user_index` is what it means if `is_users`. */
ALWAYS_INLINE uintptr_t predefined_or_user_index(uintptr_t handle, enum object_kind kind, bool is_users,
                                                 uintptr_t user_index)
{
    if (kind == OBJECT_COMM && likely(handle == (uintptr_t)MPI_COMM_WORLD))
        return TN_COMM_WORLD;
    unsigned slot = predefined_first_slot(handle);
    if (kind == OBJECT_DATATYPE && likely(predefined_slots.handles[slot] == handle))
        return predefined_index_in(slot);
    return is_users ? user_index : kind == OBJECT_REQUEST ? 0 : predefined_index(handle);
}
