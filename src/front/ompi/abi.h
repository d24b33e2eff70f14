/* Open MPI's ABI. A predefined handle is the address of an exported object, which an executable may have
 * moved into itself. Any other handle is an odd number made from the index. Neither is ever dereferenced,
 * because an argument that a call ignores may hold anything. */
#pragma once

#include "front/peers/predefined.h"

/* PETSc looks for these version numbers after the name. */
#define ABI_DESCRIPTION "the ABI of Open MPI v4.1 and v5.0"

enum {
    PREDEFINED_INTEGER_LIMIT = 128
};

/* The predefined handle of each kind that has each Fortran value. The Fortran library reads it too. */
extern EXPORTED uintptr_t tern_handles_by_integer[OBJECT_TOOL][PREDEFINED_INTEGER_LIMIT];

ALWAYS_INLINE uintptr_t index_of_handle(uintptr_t handle, enum object_kind kind)
{
    return likely(handle & 1) ? handle >> 1 : has_only_users_objects(kind) ? 0 : predefined_index(handle);
}

ALWAYS_INLINE uintptr_t user_handle(int index)
{
    return (uintptr_t)index << 1 | 1;
}

ALWAYS_INLINE uintptr_t handle_of_index(int index)
{
    return likely(index >= FIRST_USER_HANDLE) ? user_handle(index) : predefined_by_index[index].handle;
}

ALWAYS_INLINE uintptr_t handle_of_integer(int integer, enum object_kind kind)
{
    if (integer >= FIRST_USER_HANDLE)
        return user_handle(integer);
    return (unsigned)integer < PREDEFINED_INTEGER_LIMIT ? tern_handles_by_integer[kind][integer] : 0;
}

ALWAYS_INLINE int integer_of_handle(uintptr_t handle)
{
    return handle & 1 ? (int)(handle >> 1) : predefined_by_index[predefined_index(handle)].integer;
}
