/* MPICH's ABI. A handle is an int, and the predefined ones are all at least HANDLE_LIMIT, so any other
 * object's handle is its index. */
#pragma once

#include "front/peers/predefined.h"

#define ABI_DESCRIPTION "the ABI of MPICH 4 and 5"
#define STATUS_STARTS_WITH_COUNT

ALWAYS_INLINE uintptr_t index_of_handle(uintptr_t handle, enum object_kind kind)
{
    bool is_index = handle - FIRST_USER_HANDLE < HANDLE_LIMIT - FIRST_USER_HANDLE;
    return is_index || has_only_users_objects(kind) ? handle : predefined_index(handle);
}

ALWAYS_INLINE uintptr_t handle_of_index(int index)
{
    return likely(index >= FIRST_USER_HANDLE) ? (uintptr_t)index : predefined_by_index[index].handle;
}

ALWAYS_INLINE uintptr_t handle_of_integer(int integer, UNUSED enum object_kind kind)
{
    return integer;
}

ALWAYS_INLINE int integer_of_handle(uintptr_t handle)
{
    return (int)handle;
}
