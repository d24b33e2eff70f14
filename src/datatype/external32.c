/* Converts to and from external32, through native packed bytes in a buffer on the stack. */
#include "datatype/external32.h"

#include "base/error.h"
#include "datatype/plan.h"
#include "datatype/predefined.h"
#include "datatype/signature.h"

#include <endian.h>
#include <inttypes.h>

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "conversion reverses bytes");

enum {
    STAGING_BYTES = 16384
};

struct conversion {
    enum direction direction;
    char *native, *external;
};

ALWAYS_INLINE void reverse_words(char *to, const char *from, int64_t count, int width)
{
    for (int64_t i = 0; i < count * width; i += width) {
        uint64_t word = 0;
        memcpy(&word, from + i, width);
        word = __builtin_bswap64(word) >> (64 - 8 * width);
        memcpy(to + i, &word, width);
    }
}

static void reverse_each(char *to, const char *from, int64_t count, int64_t width)
{
    if (width == 8)
        reverse_words(to, from, count, 8);
    else if (width == 4)
        reverse_words(to, from, count, 4);
    else
        for (int64_t i = 0; i < count * width; i += width)
            for (int64_t j = 0; j < width; j++)
                to[i + j] = from[i + width - 1 - j];
}

static void convert_long_double(char *native, char *external, enum direction direction)
{
    long double value = 0;
    quad wide;
    if (direction == PACK) {
        memcpy(&value, native, sizeof value);
        wide = value;
        reverse_each(external, (char *)&wide, 1, sizeof wide);
    } else {
        reverse_each((char *)&wide, external, 1, sizeof wide);
        value = (long double)wide;
        memcpy(native, &value, sizeof value);
    }
}

/* For long, unsigned long and wchar_t, which external32 holds in half their bytes. */
static int convert_narrow(const struct datatype *scalar, char *native, char *external,
                          enum direction direction)
{
    int64_t width = scalar->tally.of[MEASURE_EXTERNAL32];
    if (direction == PACK)
        reverse_each(external, native, 1, width);
    int64_t value = 0;
    reverse_each((char *)&value, external, 1, width);
    if (scalar->number == NUMBER_SIGNED)
        value = (int32_t)value;
    if (direction == UNPACK) {
        memcpy(native, &value, scalar->size);
    } else if (memcmp(native, &value, scalar->size) != 0) {
        value = 0;
        memcpy(&value, native, scalar->size);
        return fail(TN_ERR_CONVERSION,
                    "external32 holds %s in %" PRId64 " bytes, too few for %" PRId64
                    "; use a type of fixed size, such as MPI_INT64_T",
                    datatype_name(scalar), width, value);
    }
    return TN_SUCCESS;
}

static int convert_run(const struct datatype *scalar, int64_t count, void *context)
{
    struct conversion *state = context;
    char *native = state->native, *external = state->external;
    int64_t external_size = scalar->tally.of[MEASURE_EXTERNAL32];
    int parts = number_is_complex(scalar->number) ? 2 : 1;
    int64_t width = scalar->size / parts;
    state->native += count * scalar->size;
    state->external += count * external_size;
    int error = TN_SUCCESS;
    if (external_size != scalar->size)
        for (int64_t i = 0; i < count && !error; i++)
            error =
                convert_narrow(scalar, native + i * width, external + i * external_size, state->direction);
    else if (scalar->number == NUMBER_LONG_DOUBLE || scalar->number == NUMBER_COMPLEX_LONG_DOUBLE)
        for (int64_t i = 0; i < count * parts; i++)
            convert_long_double(native + i * width, external + i * width, state->direction);
    else if (state->direction == PACK)
        reverse_each(external, native, count * parts, width);
    else
        reverse_each(native, external, count * parts, width);
    return error;
}

static int convert(const struct datatype *type, void *buffer, int64_t position, int64_t end, void *external,
                   enum direction direction)
{
    char staging[STAGING_BYTES];
    struct conversion state = {.direction = direction, .external = external};
    while (position < end) {
        int64_t reach =
            signature_prefix(type, MEASURE_BYTES, smaller(end, position + STAGING_BYTES)).of[MEASURE_BYTES];
        if (direction == PACK)
            datatype_pack(type, buffer, position, staging, reach - position);
        state.native = staging;
        int error = signature_visit(type, position, reach, convert_run, &state);
        if (error)
            return error;
        if (direction == UNPACK)
            datatype_unpack(type, buffer, position, staging, reach - position);
        position = reach;
    }
    return TN_SUCCESS;
}

int external32_pack(const struct datatype *type, const void *buffer, int64_t position, int64_t end,
                    void *external)
{
    return convert(type, (void *)buffer, position, end, external, PACK);
}

void external32_unpack(const struct datatype *type, void *buffer, int64_t position, int64_t end,
                       const void *external)
{
    convert(type, buffer, position, end, (void *)external, UNPACK);
}
