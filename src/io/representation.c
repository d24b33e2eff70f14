/* The register of data representations, and sizes and conversions in each. */
#include "io/representation.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "core/errhandler.h"
#include "datatype/external32.h"
#include "datatype/recipe.h"
#include "datatype/signature.h"

#include <inttypes.h>
#include <pthread.h>

struct representation {
    const char *name;
    const struct representation *next;
    struct callback read, write, extent; /* a user's has `extent` */
    void *extra;
};

const struct representation native_representation = {.name = "native"};
static const struct representation internal = {.name = "internal", .next = &native_representation};
static const struct representation external32 = {.name = "external32", .next = &internal};

/* Entries are only ever added, at the head. */
static const struct representation *_Atomic representations = &external32;

static const struct representation *named(const char *name)
{
    const struct representation *found = representations;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    return found;
}

int representation_find(const char *name, const struct representation **result)
{
    *result = named(name);
    return *result ? TN_SUCCESS
                   : fail(TN_ERR_UNSUPPORTED_DATAREP,
                          "no data representation is named \"%s\"; use \"native\", \"internal\" or "
                          "\"external32\", or register it",
                          name);
}

const char *representation_name(const struct representation *representation)
{
    return representation->name;
}

int api_register_datarep(const char *name, struct callback read, struct callback write,
                         struct callback extent, void *extra)
{
    static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;
    int error = TN_SUCCESS;
    pthread_mutex_lock(&registering);
    if (!name[0] || strlen(name) >= TN_MAX_DATAREP_STRING)
        error =
            fail(TN_ERR_ARG, "a representation's name needs 1 to %d characters", TN_MAX_DATAREP_STRING - 1);
    else if (!extent.function)
        error = fail(TN_ERR_ARG, "the extent function is a null pointer");
    else if (named(name))
        error = fail(TN_ERR_DUP_DATAREP, "a data representation is already named \"%s\"", name);
    else
        representations =
            copy_of(&(struct representation){copy_of_text(name), representations, read, write, extent, extra},
                    sizeof(struct representation));
    pthread_mutex_unlock(&registering);
    if (error)
        failure_blame(&default_file_scope.object);
    return error;
}

static bool is_native(const struct representation *representation)
{
    return representation != &external32 && !representation->extent.function;
}

bool representation_converts(const struct representation *representation, bool writing)
{
    return representation == &external32 || (writing ? representation->write : representation->read).function;
}

/* Walks a signature until a number no longer fits in `room` bytes of a file. */
struct gauge {
    const struct representation *representation;
    int64_t room;
    int64_t stored, native, numbers;
};

enum {
    GAUGE_FULL = -1
};

static int gauge_run(const struct datatype *scalar, int64_t count, void *context)
{
    struct gauge *gauge = context;
    const struct callback *extent = &gauge->representation->extent;
    int64_t size = scalar->tally.of[MEASURE_EXTERNAL32];
    if (extent->function) {
        int error = extent->callers->file_extent(extent->function, scalar->basic, &size,
                                                 gauge->representation->extra);
        if (error || size <= 0)
            return fail(TN_ERR_CONVERSION, "the extent function of \"%s\" gave no size for %s",
                        gauge->representation->name, datatype_name(scalar));
    }
    int64_t fitting = smaller(count, (gauge->room - gauge->stored) / size);
    gauge->stored += fitting * size;
    gauge->native += fitting * scalar->size;
    gauge->numbers += fitting;
    return fitting < count ? GAUGE_FULL : TN_SUCCESS;
}

/* Measures the numbers of one element that fit in `room`. */
static int gauge_element(const struct representation *representation, const struct datatype *type,
                         int64_t room, struct gauge *gauge)
{
    *gauge = (struct gauge){.representation = representation, .room = room};
    int result = signature_visit(type, 0, type->size, gauge_run, gauge);
    return result == GAUGE_FULL ? TN_SUCCESS : result;
}

int representation_bytes(const struct representation *representation, struct datatype *type, int64_t count,
                         int64_t *bytes)
{
    int error = datatype_bytes(type, count, bytes);
    if (error || is_native(representation))
        return error;
    struct gauge element;
    error = gauge_element(representation, type, INT64_MAX, &element);
    if (!error && __builtin_mul_overflow(count, element.stored, bytes))
        return fail(TN_ERR_COUNT, "%" PRId64 " elements take more bytes than 64 bits can count", count);
    return error;
}

/* Builds the type again from members of the file's sizes. Distances in elements scale; those in bytes stay.
 */
static int rebuild(const struct representation *representation, const struct recipe *recipe,
                   struct datatype **layout)
{
    struct datatype **members = NEW_ARRAY(struct datatype *, recipe->type_count);
    int error = TN_SUCCESS;
    for (int64_t i = 0; i < recipe->type_count && !error; i++) {
        if (i && recipe->types[i] == recipe->types[i - 1]) {
            members[i] = members[i - 1];
            datatype_retain(members[i]);
        } else {
            error = representation_layout(representation, recipe->types[i], &members[i]);
        }
    }
    if (!error)
        error = datatype_build(recipe_make(recipe->combiner, recipe->arguments, recipe->argument_count,
                                           members, recipe->type_count, recipe->large),
                               layout);
    for (int64_t i = 0; i < recipe->type_count && members[i]; i++)
        datatype_release(members[i]);
    free(members);
    return error;
}

int representation_layout(const struct representation *representation, struct datatype *type,
                          struct datatype **layout)
{
    if (!is_native(representation) && !datatype_is_predefined(type))
        return rebuild(representation, type->recipe, layout);
    if (is_native(representation) || type->size == 0) {
        datatype_retain(type);
        *layout = type;
        return TN_SUCCESS;
    }
    int64_t bytes;
    int error = representation_bytes(representation, type, 1, &bytes);
    return error ? error : api_type_contiguous(bytes, datatype_predefined(TN_BYTE), layout, true);
}

static int convert(const struct representation *representation, struct callback conversion,
                   const void *buffer, struct datatype *type, int64_t numbers, const void *stored)
{
    if (numbers && conversion.callers->convert_data(conversion.function, (void *)buffer, type, numbers,
                                                    (void *)stored, 0, representation->extra))
        return fail(TN_ERR_CONVERSION, "the conversion function of \"%s\" returned an error",
                    representation->name);
    return TN_SUCCESS;
}

int representation_encode(const struct representation *representation, const void *buffer, int64_t count,
                          struct datatype *type, void *stored)
{
    if (representation == &external32)
        return external32_pack(type, buffer, 0, count * type->size, stored);
    return convert(representation, representation->write, buffer, type,
                   count * type->tally.of[MEASURE_ELEMENTS], stored);
}

int representation_decode(const struct representation *representation, const void *stored,
                          int64_t stored_bytes, void *buffer, struct datatype *type, int64_t *bytes)
{
    struct gauge element, rest;
    *bytes = 0;
    int error = gauge_element(representation, type, INT64_MAX, &element);
    if (error || element.stored == 0)
        return error;
    int64_t whole = stored_bytes / element.stored;
    error = gauge_element(representation, type, stored_bytes % element.stored, &rest);
    if (error)
        return error;
    *bytes = whole * type->size + rest.native;
    if (representation != &external32)
        return convert(representation, representation->read, buffer, type,
                       whole * element.numbers + rest.numbers, stored);
    external32_unpack(type, buffer, 0, *bytes, stored);
    return TN_SUCCESS;
}
