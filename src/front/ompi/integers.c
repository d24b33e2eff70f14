/* Fills the table that turns Fortran's predefined handles into C's. */
#include "abi.h"

uintptr_t tern_handles_by_integer[OBJECT_TOOL][PREDEFINED_INTEGER_LIMIT];

AT_LOAD static void list_predefined_integers(void)
{
    for (int index = 0; index < PREDEFINED_LIMIT; index++) {
        const struct predefined *each = &predefined_by_index[index];
        tern_handles_by_integer[each->kind][each->integer] = each->handle;
    }
}
