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
    _Atomic(void *) datatypes[PREDEFINED_SLOTS], ops[PREDEFINED_SLOTS]; /* each from its first use on */
    uint16_t indices[PREDEFINED_SLOTS];
} predefined_slots;

/* With this multiplier no two of MPICH's datatypes collide, nor two of Open MPI's that lie side by side. */
ALWAYS_INLINE unsigned predefined_first_slot(uintptr_t handle)
{
    return (uint32_t)handle * UINT32_C(0x9e39bc5d) >> (32 - PREDEFINED_SLOT_BITS);
}

/* The slot that holds the handle, or the empty one where it would be. */
ALWAYS_INLINE unsigned predefined_slot(uintptr_t handle)
{
    unsigned slot = predefined_first_slot(handle);
    while (unlikely(predefined_slots.handles[slot] != handle) && predefined_slots.indices[slot])
        slot = (slot + 1) % PREDEFINED_SLOTS;
    return slot;
}

ALWAYS_INLINE unsigned predefined_index(uintptr_t handle)
{
    unsigned index = predefined_slots.indices[predefined_slot(handle)];
    /* Saves the caller's check against the size of the handle table. */
    if (index >= PREDEFINED_LIMIT)
        __builtin_unreachable();
    return index;
}

/* Whether the only predefined handle of this kind is the null one, which names no object. */
ALWAYS_INLINE bool has_only_users_objects(enum object_kind kind)
{
    return kind == OBJECT_REQUEST || kind == OBJECT_WIN;
}

/* Finds the commonest objects as quickly as the standard ABI does, and gives NULL for any other. */
ALWAYS_INLINE void *common_object(uintptr_t handle, enum object_kind kind)
{
    if (kind == OBJECT_COMM && likely(handle == (uintptr_t)MPI_COMM_WORLD))
        return object_find(TN_COMM_WORLD, OBJECT_COMM);
    unsigned slot = predefined_first_slot(handle);
    if ((kind != OBJECT_DATATYPE && kind != OBJECT_OP) || unlikely(predefined_slots.handles[slot] != handle))
        return NULL;
    _Atomic(void *) *known =
        kind == OBJECT_OP ? &predefined_slots.ops[slot] : &predefined_slots.datatypes[slot];
    void *object = atomic_load_explicit(known, memory_order_relaxed);
    if (unlikely(!object))
        atomic_store_explicit(known, object_find(predefined_index(handle), kind), memory_order_relaxed);
    return object;
}
