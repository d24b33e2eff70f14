/* Buffers of the mpi_f08 module, which may be array sections such as a(1:n:2). A call treats a section as if
 * its elements were next to each other. A blocking call gets a copy. Any other gets a datatype that skips the
 * gaps where there can be one, and otherwise a copy that lives as long as its request. */
#pragma once

#include "front/fortran/arguments.h"

#include <stdatomic.h>

/* An assumed-rank argument, as gfortran has passed it since version 8. */
struct descriptor {
    void *base;
    size_t offset, element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span; /* the unit of the strides, in bytes */
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

/* What the C function is given for one buffer. */
struct section {
    void *address;
    MPI_Count count; /* these two only from `section_describe` */
    MPI_Datatype type;
    bool owns_type;
    struct copy *copy;
};

/* Neither makes anything for contiguous memory. */
struct section section_copy_any(const struct descriptor *array);
struct section section_describe_any(const struct descriptor *array, MPI_Count count, MPI_Datatype type);

/* A scalar, or a vector without gaps: most buffers. */
ALWAYS_INLINE bool is_plain(const struct descriptor *array)
{
    return likely(!array->rank || (array->rank == 1 && array->dimensions[0].stride * array->span ==
                                                           (ptrdiff_t)array->element_bytes));
}

static UNUSED struct section section_copy(const struct descriptor *array)
{
    if (is_plain(array))
        return (struct section){.address = buffer_from(array->base)};
    struct section made = section_copy_any(array);
    return (struct section){.address = made.address, .copy = made.copy};
}

static UNUSED struct section section_describe(const struct descriptor *array, MPI_Count count,
                                              MPI_Datatype type)
{
    if (is_plain(array))
        return (struct section){.address = buffer_from(array->base), .count = count, .type = type};
    return section_describe_any(array, count, type);
}

/* For a call that keeps using the buffer and has no request to tell when it stops: fails for a copy. */
int section_require_original(const struct section *section, const char *call);

void section_release(struct section *section, bool written);

/* One of these follows the call: the first if it made a request, which is null if it failed. */
void section_keep(struct section *section, bool written, MPI_Request request, bool persistent);

static UNUSED void section_close(const struct section *section, bool written)
{
    if (likely(!section->owns_type && !section->copy))
        return;
    /* The copy lets the original stay in registers. */
    struct section copy = *section;
    section_release(&copy, written);
}

extern _Atomic int kept_copies;

ALWAYS_INLINE bool copies_exist(void)
{
    return unlikely(atomic_load_explicit(&kept_copies, memory_order_relaxed));
}

/* Refreshes the copies of persistent requests that are about to start. */
void copies_start(const MPI_Fint requests[], int64_t count);

/* After a call that may have completed or freed these requests, which are `now` as C left them. `abandons`
 * says that a freed one may still be going on. */
void copies_settle(const MPI_Fint requests[], const MPI_Request now[], int64_t count, bool abandons);
