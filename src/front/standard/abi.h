/* The standard ABI, in which a handle is its object's index. */
#pragma once

#include "front/front.h"

#define ABI_DESCRIPTION "the standard ABI 1.0"

ALWAYS_INLINE uintptr_t index_of_handle(uintptr_t handle, UNUSED enum object_kind kind)
{
    return handle;
}

/* No object needs a shortcut. */
ALWAYS_INLINE void *common_object(UNUSED uintptr_t handle, UNUSED enum object_kind kind)
{
    return NULL;
}

ALWAYS_INLINE uintptr_t handle_of_index(int index)
{
    return index;
}

ALWAYS_INLINE uintptr_t handle_of_integer(int integer, UNUSED enum object_kind kind)
{
    return integer;
}

ALWAYS_INLINE int integer_of_handle(uintptr_t handle)
{
    return (int)handle;
}
