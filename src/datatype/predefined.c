/* The named types. The tables hold no pointers, so that loading the library need not relocate them. */
#include "datatype/predefined.h"

#include "api/bodies.h"
#include "base/error.h"
#include "datatype/recipe.h"
#include "datatype/signature.h"

_Static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4,
               "the table below is for 64-bit Linux");

enum {
    NAME_BYTES = 28
};

static const struct scalar {
    int16_t handle;
    uint8_t number, size, external32_size;
    char name[NAME_BYTES];
} scalars[] = {
#define SCALAR(name, number, size, external32_size)                                                          \
    {                                                                                                        \
        TN_##name, NUMBER_##number, size, external32_size, "MPI_" #name                                      \
    }
    SCALAR(BYTE, BYTE, 1, 1),
    SCALAR(PACKED, NONE, 1, 1),
    SCALAR(WCHAR, NONE, 4, 2),
    /* The standard does not reduce characters, but programs do, and other libraries let them. */
    {TN_CHAR, (char)-1 < 0 ? NUMBER_SIGNED : NUMBER_UNSIGNED, 1, 1, "MPI_CHAR"},
    SCALAR(CHARACTER, UNSIGNED, 1, 1),
    SCALAR(SIGNED_CHAR, SIGNED, 1, 1),
    SCALAR(SHORT, SIGNED, 2, 2),
    SCALAR(INT, SIGNED, 4, 4),
    SCALAR(LONG, SIGNED, 8, 4),
    SCALAR(LONG_LONG_INT, SIGNED, 8, 8),
    SCALAR(UNSIGNED_CHAR, UNSIGNED, 1, 1),
    SCALAR(UNSIGNED_SHORT, UNSIGNED, 2, 2),
    SCALAR(UNSIGNED, UNSIGNED, 4, 4),
    SCALAR(UNSIGNED_LONG, UNSIGNED, 8, 4),
    SCALAR(UNSIGNED_LONG_LONG, UNSIGNED, 8, 8),
    SCALAR(INT8_T, SIGNED, 1, 1),
    SCALAR(INT16_T, SIGNED, 2, 2),
    SCALAR(INT32_T, SIGNED, 4, 4),
    SCALAR(INT64_T, SIGNED, 8, 8),
    SCALAR(UINT8_T, UNSIGNED, 1, 1),
    SCALAR(UINT16_T, UNSIGNED, 2, 2),
    SCALAR(UINT32_T, UNSIGNED, 4, 4),
    SCALAR(UINT64_T, UNSIGNED, 8, 8),
    SCALAR(AINT, SIGNED, 8, 8),
    SCALAR(COUNT, SIGNED, 8, 8),
    SCALAR(OFFSET, SIGNED, 8, 8),
    SCALAR(C_BOOL, LOGICAL, 1, 1),
    SCALAR(CXX_BOOL, LOGICAL, 1, 1),
    SCALAR(FLOAT, FLOAT, 4, 4),
    SCALAR(DOUBLE, DOUBLE, 8, 8),
    SCALAR(LONG_DOUBLE, LONG_DOUBLE, 16, 16),
    SCALAR(C_COMPLEX, COMPLEX_FLOAT, 8, 8),
    SCALAR(C_DOUBLE_COMPLEX, COMPLEX_DOUBLE, 16, 16),
    SCALAR(C_LONG_DOUBLE_COMPLEX, COMPLEX_LONG_DOUBLE, 32, 32),
    SCALAR(CXX_FLOAT_COMPLEX, COMPLEX_FLOAT, 8, 8),
    SCALAR(CXX_DOUBLE_COMPLEX, COMPLEX_DOUBLE, 16, 16),
    SCALAR(CXX_LONG_DOUBLE_COMPLEX, COMPLEX_LONG_DOUBLE, 32, 32),
    SCALAR(LOGICAL, LOGICAL, 4, 4),
    SCALAR(LOGICAL1, LOGICAL, 1, 1),
    SCALAR(LOGICAL2, LOGICAL, 2, 2),
    SCALAR(LOGICAL4, LOGICAL, 4, 4),
    SCALAR(LOGICAL8, LOGICAL, 8, 8),
    SCALAR(LOGICAL16, LOGICAL, 16, 16),
    SCALAR(INTEGER, SIGNED, 4, 4),
    SCALAR(INTEGER1, SIGNED, 1, 1),
    SCALAR(INTEGER2, SIGNED, 2, 2),
    SCALAR(INTEGER4, SIGNED, 4, 4),
    SCALAR(INTEGER8, SIGNED, 8, 8),
    SCALAR(INTEGER16, SIGNED, 16, 16),
    SCALAR(REAL, FLOAT, 4, 4),
    SCALAR(DOUBLE_PRECISION, DOUBLE, 8, 8),
    SCALAR(REAL2, HALF, 2, 2),
    SCALAR(REAL4, FLOAT, 4, 4),
    SCALAR(REAL8, DOUBLE, 8, 8),
    SCALAR(REAL16, QUAD, 16, 16),
    SCALAR(COMPLEX, COMPLEX_FLOAT, 8, 8),
    SCALAR(DOUBLE_COMPLEX, COMPLEX_DOUBLE, 16, 16),
    SCALAR(COMPLEX4, COMPLEX_HALF, 4, 4),
    SCALAR(COMPLEX8, COMPLEX_FLOAT, 8, 8),
    SCALAR(COMPLEX16, COMPLEX_DOUBLE, 16, 16),
    SCALAR(COMPLEX32, COMPLEX_QUAD, 32, 32),
    {DATATYPE_LB, NUMBER_NONE, 0, 0, "MPI_LB"},
    {DATATYPE_UB, NUMBER_NONE, 0, 0, "MPI_UB"},
};

static const struct pair {
    int16_t handle, value, index;
    uint8_t number;
    char name[NAME_BYTES];
} pairs[] = {
#define PAIR(name, value, index, number)                                                                     \
    {                                                                                                        \
        TN_##name, TN_##value, TN_##index, NUMBER_##number, "MPI_" #name                                     \
    }
    PAIR(SHORT_INT, SHORT, INT, SHORT_INT),
    PAIR(2INT, INT, INT, INT_INT),
    PAIR(LONG_INT, LONG, INT, LONG_INT),
    PAIR(FLOAT_INT, FLOAT, INT, FLOAT_INT),
    PAIR(DOUBLE_INT, DOUBLE, INT, DOUBLE_INT),
    PAIR(LONG_DOUBLE_INT, LONG_DOUBLE, INT, LONG_DOUBLE_INT),
    PAIR(2INTEGER, INTEGER, INTEGER, INT_INT),
    PAIR(2REAL, REAL, REAL, FLOAT_FLOAT),
    PAIR(2DOUBLE_PRECISION, DOUBLE_PRECISION, DOUBLE_PRECISION, DOUBLE_DOUBLE),
};

static void predefine(struct datatype *type, int handle, uint8_t number)
{
    type->committed = type->permanent = true;
    type->number = number;
    type->basic = type;
    type->unit = type;
    object_predefine(&type->object, OBJECT_DATATYPE, handle);
}

static void predefine_scalar(struct datatype *type, const struct scalar *row)
{
    predefine(type, row->handle, row->number);
    type->contiguous = true;
    type->size = type->extent = type->true_extent = type->shape.bytes = row->size;
    type->alignment = (uint8_t)larger(1, number_is_complex(row->number) ? row->size / 2 : row->size);
    type->marked_lower = row->handle == DATATYPE_LB;
    type->marked_upper = row->handle == DATATYPE_UB;
    /* Any odd multiplier spreads the handles over the hash. */
    if (row->size)
        type->tally = (struct tally){{row->size, 1, row->external32_size}, row->handle * 0x9e3779b1U};
}

static void predefine_pair(struct datatype *type, struct field fields[2], const struct pair *row)
{
    struct datatype *value = datatype_predefined(row->value), *index = datatype_predefined(row->index);
    int64_t index_offset = round_up(value->size, index->alignment);
    predefine(type, row->handle, row->number);
    type->size = value->size + index->size;
    type->alignment = (uint8_t)larger(value->alignment, index->alignment);
    type->true_extent = index_offset + index->size;
    type->extent = round_up(type->true_extent, type->alignment);
    fields[0] = (struct field){value, 1};
    fields[1] = (struct field){index, 1};
    type->fields = fields;
    type->field_count = 2;
    tally_add(&type->tally, &value->tally, 1);
    tally_add(&type->tally, &index->tally, 1);
    struct shape_list list = {0};
    shape_list_append(&list, value->shape);
    shape_list_append(&list, shape_share(index->shape, index_offset));
    datatype_set_shape(type, shape_list_finish(&list));
}

AT_LOAD static void predefine_datatypes(void)
{
    static struct datatype scalar_types[LENGTH_OF(scalars)], pair_types[LENGTH_OF(pairs)];
    static struct field pair_fields[LENGTH_OF(pairs)][2];
    for (int i = 0; i < LENGTH_OF(scalars); i++)
        predefine_scalar(&scalar_types[i], &scalars[i]);
    for (int i = 0; i < LENGTH_OF(pairs); i++)
        predefine_pair(&pair_types[i], pair_fields[i], &pairs[i]);
}

const char *datatype_name(const struct datatype *type)
{
    if (type->name)
        return type->name;

    for (int i = 0; i < LENGTH_OF(scalars); i++)
        if (scalars[i].handle == type->object.handle)
            return scalars[i].name;
    for (int i = 0; i < LENGTH_OF(pairs); i++)
        if (pairs[i].handle == type->object.handle)
            return pairs[i].name;
    return "";
}

int api_type_get_value_index(struct datatype *value_type, struct datatype *index_type,
                             struct datatype **pair_type)
{
    *pair_type = NULL;
    for (int i = 0; i < LENGTH_OF(pairs); i++)
        if (pairs[i].value == value_type->object.handle && pairs[i].index == index_type->object.handle)
            *pair_type = datatype_predefined(pairs[i].handle);
    return TN_SUCCESS;
}
