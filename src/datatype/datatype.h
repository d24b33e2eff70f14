/* Datatypes as the layers above see them: bounds, and moving data between a user's layout and packed bytes.
 * The pack cursor is a position in the packed bytes and nothing else, so any piece of a message can be
 * packed at any time, by any thread. Nothing here takes a lock or runs user code. */
#pragma once

#include "base/arguments.h"
#include "base/copy.h"
#include "base/object.h"
#include "datatype/layout.h"

#include <string.h>

enum {
    /* The handles of MPI-1's bound markers, which the standard ABI leaves unused. */
    DATATYPE_LB = 0x204,
    DATATYPE_UB = 0x205,
    /* Types are walked by recursion, so this bounds the stack that they need. */
    DATATYPE_DEPTH_LIMIT = 2000
};

/* What adds up along a type signature. */
enum measure {
    MEASURE_BYTES,
    MEASURE_ELEMENTS,
    MEASURE_EXTERNAL32,
    MEASURE_COUNT
};

struct tally {
    int64_t of[MEASURE_COUNT];
    uint32_t hash;
};

struct datatype {
    struct object object;
    bool committed;
    /* Any number of elements form one block of memory, in order, from the buffer plus `true_lower`. */
    bool contiguous;
    int64_t size, lower, extent, true_lower, true_extent;
    /* The predefined type (a pair counts as one) that all the data has, or NULL if it is mixed. */
    struct datatype *basic;
    struct attributes *attributes; /* see comm/attribute.h */
    char *name;

    /* The rest is this folder's own. */
    struct shape shape;      /* one element */
    struct layout *elements; /* any number of them; NULL if `contiguous` */
    struct tally tally;      /* of one element */
    /* The signature repeats that of `unit`, which is a single number or has `fields`. */
    const struct datatype *unit;
    struct field *fields;
    int64_t field_count;
    struct recipe *recipe; /* NULL for a named type */
    bool marked_lower, marked_upper, permanent;
    uint8_t alignment, number; /* an `enum number`, for a named type */
    int depth;
};

/* A predefined type by its handle, such as TN_BYTE. */
static inline struct datatype *datatype_predefined(int handle)
{
    return (struct datatype *)low_handles[handle];
}

/* Whether users may not free it: a named type, or a Fortran kind. */
static inline bool datatype_is_predefined(const struct datatype *type)
{
    return type->permanent;
}

/* The name that a user gave it, or the standard's, or "". */
const char *datatype_name(const struct datatype *type);

/* MPI_Type_dup without the attributes. */
int datatype_dup(struct datatype *type, struct datatype **copy);

/* The packed size of `count` elements, or MPI_ERR_COUNT if 64 bits cannot hold it. */
int datatype_bytes(const struct datatype *type, int64_t count, int64_t *bytes);

void datatype_destroy(struct datatype *type);

static inline void datatype_retain(struct datatype *type)
{
    object_retain(&type->object);
}

static inline void datatype_release(struct datatype *type)
{
    if (object_release(&type->object))
        datatype_destroy(type);
}

void datatype_gather(const struct datatype *type, const void *buffer, int64_t position, void *packed,
                     int64_t bytes);
/* For a target that another core holds: whole lines are written there, so that none is fetched first. */
void datatype_gather_over(const struct datatype *type, const void *buffer, int64_t position, void *packed,
                          int64_t bytes);
void datatype_scatter(const struct datatype *type, void *buffer, int64_t position, const void *packed,
                      int64_t bytes);

/* Packs `bytes` bytes, from `position` in the packed form of the elements at `buffer`. A piece may start
 * and end anywhere, even inside a number. */
static inline void datatype_pack(const struct datatype *type, const void *buffer, int64_t position,
                                 void *packed, int64_t bytes)
{
    if (!type->contiguous)
        datatype_gather(type, buffer, position, packed, bytes);
    else
        copy_bytes(packed, address_at(buffer, type->true_lower + position), bytes);
}

static inline void datatype_unpack(const struct datatype *type, void *buffer, int64_t position,
                                   const void *packed, int64_t bytes)
{
    if (!type->contiguous)
        datatype_scatter(type, buffer, position, packed, bytes);
    else
        copy_bytes(address_at(buffer, type->true_lower + position), packed, bytes);
}

/* Copies the first `bytes` packed bytes from one layout to another. */
void datatype_copy(void *to, const struct datatype *to_type, const void *from,
                   const struct datatype *from_type, int64_t bytes);

/* Lists, in order, up to `capacity` blocks of memory that hold the packed bytes from `position` to `end`,
 * as offsets from the buffer. Returns how many. */
int datatype_segments(const struct datatype *type, int64_t position, int64_t end, struct segment segments[],
                      int capacity);

/* The shape of an array without end. It borrows its layout. */
static inline struct shape datatype_array(const struct datatype *type)
{
    return (struct shape){type->shape.offset, INT64_MAX, type->elements};
}

/* A new type, good only for moving bytes, whose one element is the packed bytes from `position` to `end` of
 * an array of `type`, moved by `shift`. It is no larger than the description of that range. */
struct datatype *datatype_slice(const struct datatype *type, int64_t position, int64_t end, int64_t shift);

/* The layout as bytes (free them) from which another process can make a committed type that packs alike. */
void *datatype_serialize(const struct datatype *type, int64_t *bytes);
struct datatype *datatype_deserialize(const void *description, int64_t bytes);

/* A hash of the type signature of the first `bytes` packed bytes: equal signatures hash alike. */
uint32_t datatype_signature(const struct datatype *type, int64_t bytes);
