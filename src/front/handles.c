/* Handles as integers, and what is said of a bad one. */
#include "front/handles.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

#define INTEGER_CONVERSIONS(kind, Stem, Handle, KIND, to_integer, from_integer)                              \
    int PMPI_##Stem##_##to_integer(Handle kind)                                                              \
    {                                                                                                        \
        return integer_of_handle((uintptr_t)kind);                                                           \
    }                                                                                                        \
    PROFILED(MPI_##Stem##_##to_integer);                                                                     \
    Handle PMPI_##Stem##_##from_integer(int kind)                                                            \
    {                                                                                                        \
        return (Handle)handle_of_integer(kind, OBJECT_##KIND);                                               \
    }                                                                                                        \
    PROFILED(MPI_##Stem##_##from_integer);

#define BOTH_INTEGER_CONVERSIONS(kind, Stem, Handle, KIND, error_class)                                      \
    INTEGER_CONVERSIONS(kind, Stem, Handle, KIND, toint, fromint)                                            \
    INTEGER_CONVERSIONS(kind, Stem, Handle, KIND, c2f, f2c)

HANDLE_KINDS(BOTH_INTEGER_CONVERSIONS)

#define DESCRIPTION(kind, Stem, Handle, KIND, error_class)                                                   \
    [OBJECT_##                                                                                               \
        KIND] = {#Handle, "MPI_" #KIND "_NULL", (uintptr_t)MPI_##KIND##_NULL, sizeof(Handle), error_class},

static const struct description {
    const char *type, *null_name;
    uintptr_t null;
    int bytes, error_class;
} descriptions[] = {HANDLE_KINDS(DESCRIPTION)};

void reject_handle(enum object_kind kind, uintptr_t handle, const char *name, int64_t position)
{
    const struct description *expected = &descriptions[kind];
    char subscript[24] = "";
    if (position >= 0)
        snprintf(subscript, sizeof subscript, "[%" PRId64 "]", position);
    if (handle == expected->null)
        fail(expected->error_class, "%s%s is %s, which this call cannot use", name, subscript,
             expected->null_name);
    else
        fail(expected->error_class,
             "%s%s is 0x%" PRIxPTR
             ", which is not a valid %s: it was freed, never made, or is of another kind",
             name, subscript, expected->bytes == sizeof(int) ? (unsigned)handle : handle, expected->type);
}

struct object *find_bound_object(const void *handle, int kind)
{
    if (!handle)
        return NULL;
    bool is_int = descriptions[kind].bytes == sizeof(int);
    uintptr_t value = is_int ? (uintptr_t) * (const int *)handle : *(const uintptr_t *)handle;
    return object_find(index_of_handle(value, kind), kind);
}
