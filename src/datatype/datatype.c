/* A datatype's life, name and bounds. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "datatype/recipe.h"
#include "datatype/signature.h"

#include <inttypes.h>
#include <stdio.h>

void datatype_destroy(struct datatype *type)
{
    object_unregister(&type->object);
    layout_release(type->shape.layout);
    layout_release(type->elements);
    recipe_release(type->recipe);
    free(type->fields);
    free(type->name);
    free(type);
}

struct datatype *datatype_clone(struct datatype *type)
{
    if (datatype_is_predefined(type))
        return type;
    struct datatype *clone = NEW(struct datatype);
    /* The count of references, which other threads may be changing, is not copied. */
    memcpy(&clone->object + 1, &type->object + 1, sizeof *type - sizeof type->object);
    clone->attributes = NULL;
    clone->name = type->name ? copy_of_text(type->name) : NULL;
    if (type->fields) {
        clone->fields = copy_of(type->fields, type->field_count * (int64_t)sizeof *type->fields);
        clone->unit = clone;
    }
    atomic_fetch_add_explicit(&type->recipe->references, 1, memory_order_relaxed);
    datatype_set_shape(clone, shape_share(type->shape, 0));
    object_register(&clone->object, OBJECT_DATATYPE);
    return clone;
}

struct datatype *datatype_of_shape(struct shape shape, int64_t extent)
{
    struct datatype *type = NEW(struct datatype);
    type->committed = true;
    type->unit = datatype_predefined(TN_BYTE);
    type->size = shape.bytes;
    type->lower = type->true_lower = shape.offset;
    type->extent = type->true_extent = extent;
    datatype_set_shape(type, shape);
    object_register(&type->object, OBJECT_DATATYPE);
    return type;
}

int datatype_bytes(const struct datatype *type, int64_t count, int64_t *bytes)
{
    if (__builtin_mul_overflow(count, type->size, bytes))
        return fail(TN_ERR_COUNT, "%" PRId64 " elements of %" PRId64 " bytes are more than 64 bits can count",
                    count, type->size);
    return TN_SUCCESS;
}

/* The constructor has already reduced the layout, from the reduced layouts of the types that it was given. */
int api_type_commit(struct datatype **type)
{
    if (!(*type)->committed)
        (*type)->committed = true;
    return TN_SUCCESS;
}

int api_type_size(struct datatype *type, int64_t *size)
{
    *size = type->size;
    return TN_SUCCESS;
}

int api_type_get_extent(struct datatype *type, int64_t *lower, int64_t *extent)
{
    *lower = type->lower;
    *extent = type->extent;
    return TN_SUCCESS;
}

int api_type_get_true_extent(struct datatype *type, int64_t *lower, int64_t *extent)
{
    *lower = type->true_lower;
    *extent = type->true_extent;
    return TN_SUCCESS;
}

int api_type_get_name(struct datatype *type, char *name, int *length)
{
    *length = snprintf(name, TN_MAX_OBJECT_NAME, "%s", type ? datatype_name(type) : "MPI_DATATYPE_NULL");
    return TN_SUCCESS;
}

int api_type_set_name(struct datatype *type, const char *name)
{
    object_rename(&type->name, name);
    return TN_SUCCESS;
}

int api_type_extent(struct datatype *type, int64_t *extent)
{
    *extent = type->extent;
    return TN_SUCCESS;
}

int api_type_lb(struct datatype *type, int64_t *lower)
{
    *lower = type->lower;
    return TN_SUCCESS;
}

int api_type_ub(struct datatype *type, int64_t *upper)
{
    *upper = type->lower + type->extent;
    return TN_SUCCESS;
}
