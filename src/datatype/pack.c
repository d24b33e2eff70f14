/* MPI_Pack and its kin. The packed form has no header, so it is what a message of the same type carries. */
#include "api/bodies.h"
#include "base/error.h"
#include "datatype/external32.h"

#include <inttypes.h>

/* Checks that `bytes` fit at `position` in a packed buffer. */
static int check_room(const void *packed, int64_t size, int64_t position, int64_t bytes)
{
    if (position < 0 || position > size)
        return fail(TN_ERR_ARG, "position %" PRId64 " lies outside the packed buffer of %" PRId64 " bytes",
                    position, size);
    if (bytes > size - position)
        return fail(TN_ERR_TRUNCATE,
                    "the data takes %" PRId64 " bytes, but the packed buffer has %" PRId64
                    " after position %" PRId64,
                    bytes, size - position, position);
    if (bytes && buffer_is_special(packed))
        return fail(TN_ERR_BUFFER, "the packed buffer may not be MPI_IN_PLACE or MPI_BUFFER_AUTOMATIC");
    return bytes && !packed ? fail(TN_ERR_ARG, "the packed buffer is a null pointer") : TN_SUCCESS;
}

/* Takes room for `count` elements, as `measure` sizes them, and moves `position` past it. */
static int take_room(const struct datatype *type, int64_t count, enum measure measure, const void *packed,
                     int64_t size, int64_t *position, void **room)
{
    int64_t bytes;
    int error = datatype_bytes(type, count, &bytes);
    if (!error)
        error = check_room(packed, size, *position, count * type->tally.of[measure]);
    if (error)
        return error;
    *room = address_at(packed, *position);
    *position += count * type->tally.of[measure];
    return TN_SUCCESS;
}

int api_pack(const void *buffer, int64_t count, struct datatype *type, void *packed, int64_t size,
             int64_t *position, struct comm *comm UNUSED)
{
    void *room;
    int error = take_room(type, count, MEASURE_BYTES, packed, size, position, &room);
    if (!error)
        datatype_pack(type, buffer, 0, room, count * type->size);
    return error;
}

int api_unpack(const void *packed, int64_t size, int64_t *position, void *buffer, int64_t count,
               struct datatype *type, struct comm *comm UNUSED)
{
    void *room;
    int error = take_room(type, count, MEASURE_BYTES, packed, size, position, &room);
    if (!error)
        datatype_unpack(type, buffer, 0, room, count * type->size);
    return error;
}

int api_pack_size(int64_t count, struct datatype *type, struct comm *comm UNUSED, int64_t *size)
{
    return datatype_bytes(type, count, size);
}

static int check_representation(const char *name)
{
    if (strcmp(name, "external32") != 0)
        return fail(TN_ERR_UNSUPPORTED_DATAREP, "the representation is \"%s\"; it must be \"external32\"",
                    name);
    return TN_SUCCESS;
}

int api_pack_external(const char *representation, const void *buffer, int64_t count, struct datatype *type,
                      void *packed, int64_t size, int64_t *position)
{
    void *room;
    int64_t after = *position;
    int error = check_representation(representation);
    if (!error)
        error = take_room(type, count, MEASURE_EXTERNAL32, packed, size, &after, &room);
    if (!error)
        error = external32_pack(type, buffer, 0, count * type->size, room);
    if (!error)
        *position = after;
    return error;
}

int api_unpack_external(const char *representation, const void *packed, int64_t size, int64_t *position,
                        void *buffer, int64_t count, struct datatype *type)
{
    void *room;
    int error = check_representation(representation);
    if (!error)
        error = take_room(type, count, MEASURE_EXTERNAL32, packed, size, position, &room);
    if (!error)
        external32_unpack(type, buffer, 0, count * type->size, room);
    return error;
}

int api_pack_external_size(const char *representation, int64_t count, struct datatype *type, int64_t *size)
{
    int error = check_representation(representation);
    if (!error)
        error = datatype_bytes(type, count, size);
    if (!error)
        *size = count * type->tally.of[MEASURE_EXTERNAL32];
    return error;
}
