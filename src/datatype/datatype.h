/* Datatypes as the layers above see them: bounds, and moving data between a user's layout and packed bytes.
 * The pack cursor is a position in the packed bytes and nothing else, so any piece of a message can be
 * packed at any time, by any thread. Nothing here takes a lock or runs user code. */
#pragma once

#include "base/arguments.h"
#include "base/object.h"

#include <string.h>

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
};

/* A predefined type by its handle, such as TN_BYTE. */
static inline struct datatype *datatype_predefined(int handle)
{
    return (struct datatype *)handle_chunks[0][handle];
}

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
void datatype_scatter(const struct datatype *type, void *buffer, int64_t position, const void *packed,
                      int64_t bytes);

/* Packs `bytes` bytes, from `position` in the packed form of the elements at `buffer`. A piece may start
 * and end anywhere, even inside a number. */
static inline void datatype_pack(const struct datatype *type, const void *buffer, int64_t position,
                                 void *packed, int64_t bytes)
{
    if (!type->contiguous)
        datatype_gather(type, buffer, position, packed, bytes);
    else if (bytes)
        memcpy(packed, address_at(buffer, type->true_lower + position), bytes);
}

static inline void datatype_unpack(const struct datatype *type, void *buffer, int64_t position,
                                   const void *packed, int64_t bytes)
{
    if (!type->contiguous)
        datatype_scatter(type, buffer, position, packed, bytes);
    else if (bytes)
        memcpy(address_at(buffer, type->true_lower + position), packed, bytes);
}

/* Copies the first `bytes` packed bytes from one layout to another. */
void datatype_copy(void *to, const struct datatype *to_type, const void *from,
                   const struct datatype *from_type, int64_t bytes);

struct segment {
    int64_t offset, bytes;
};

/* Lists, in order, up to `capacity` blocks of memory that hold the packed bytes from `position` to `end`,
 * as offsets from the buffer. Returns how many. */
int datatype_segments(const struct datatype *type, int64_t position, int64_t end, struct segment segments[],
                      int capacity);

/* The layout as bytes (free them) from which another process can make a committed type that packs alike. */
void *datatype_serialize(const struct datatype *type, int64_t *bytes);
struct datatype *datatype_deserialize(const void *description, int64_t bytes);

/* A hash of the type signature of the first `bytes` packed bytes: equal signatures hash alike. */
uint32_t datatype_signature(const struct datatype *type, int64_t bytes);
