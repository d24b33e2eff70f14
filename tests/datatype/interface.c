// What programs ask of datatypes: bounds, contents, names, kinds, packing, external32, and refusals.
// ranks: 1
#include <mpi.h>

#include "check.h"

/* Frees the type. */
static void check_extent(MPI_Datatype type, MPI_Aint expected)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    CHECK_EQUAL(lower, 0);
    CHECK_EQUAL(extent, expected);
    MPI_Type_free(&type);
}

static MPI_Datatype double_and(MPI_Datatype second, MPI_Aint displacement)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, displacement},
                           (MPI_Datatype[]){MPI_DOUBLE, second}, &type);
    return type;
}

static void check_bounds(void)
{
    MPI_Datatype type;
    MPI_Type_contiguous(0, MPI_INT, &type);
    check_extent(type, 0);
    MPI_Type_indexed(1, (int[]){0}, (int[]){5}, MPI_INT, &type);
    check_extent(type, 0);
    MPI_Type_create_resized(MPI_INT, 0, 4, &type);
    check_extent(double_and(type, 0), 4);
    MPI_Type_free(&type);
    check_extent(double_and(MPI_INT, 0), 8);
    check_extent(double_and(MPI_CHAR, 8), 16);
}

static void check_contents(void)
{
    MPI_Datatype inner = double_and(MPI_INT, 8), type, old;
    int integer_count, address_count, type_count, combiner, integers[2], size;
    MPI_Aint stride;
    MPI_Type_create_hvector(3, 2, -40, inner, &type);
    MPI_Type_free(&inner);
    MPI_Type_get_envelope(type, &integer_count, &address_count, &type_count, &combiner);
    CHECK(integer_count == 2 && address_count == 1 && type_count == 1 && combiner == MPI_COMBINER_HVECTOR);
    CHECK_CLASS(MPI_Type_get_contents(type, 1, 1, 1, integers, &stride, &old), MPI_ERR_ARG);
    MPI_Type_get_contents(type, 2, 1, 1, integers, &stride, &old);
    CHECK(integers[0] == 3 && integers[1] == 2 && stride == -40);
    MPI_Type_free(&type);
    MPI_Type_get_envelope(old, &integer_count, &address_count, &type_count, &combiner);
    CHECK(integer_count == 3 && address_count == 2 && type_count == 2 && combiner == MPI_COMBINER_STRUCT);
    MPI_Type_size(old, &size);
    CHECK_EQUAL(size, 12);
    MPI_Type_free(&old);
    CHECK_CLASS(MPI_Type_get_contents(MPI_INT, 2, 1, 1, integers, &stride, &old), MPI_ERR_TYPE);
}

static void check_large_counts(void)
{
    MPI_Datatype type, old;
    MPI_Count lengths[4], counts[3], size, big = (MPI_Count)1 << 40;
    int combiner, integers[2], small_size;
    MPI_Type_create_subarray_c(1, (MPI_Count[]){big}, (MPI_Count[]){big / 2}, (MPI_Count[]){7}, MPI_ORDER_C,
                               MPI_INT, &type);
    MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &combiner);
    CHECK(lengths[0] == 2 && lengths[1] == 0 && lengths[2] == 3 && lengths[3] == 1);
    MPI_Type_get_contents_c(type, 2, 0, 3, 1, integers, NULL, counts, &old);
    CHECK(integers[0] == 1 && integers[1] == MPI_ORDER_C && old == MPI_INT);
    CHECK(counts[0] == big && counts[1] == big / 2 && counts[2] == 7);
    MPI_Type_size_c(type, &size);
    MPI_Type_size(type, &small_size);
    CHECK(size == 2 * big && small_size == MPI_UNDEFINED);
    CHECK_CLASS(MPI_Type_contiguous_c(big, type, &old), MPI_ERR_VALUE_TOO_LARGE);
    MPI_Type_free(&type);
}

static void check_names_and_kinds(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, size;
    MPI_Datatype type = double_and(MPI_INT, 8), again;
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK_STRING(name, "MPI_DOUBLE_INT");
    MPI_Type_set_name(type, " particle  ");
    MPI_Type_get_name(type, name, &length);
    CHECK_STRING(name, " particle");
    MPI_Type_free(&type);

    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &again);
    MPI_Type_size(type, &size);
    CHECK(type == again && size == 8);
    CHECK_CLASS(MPI_Type_free(&again), MPI_ERR_TYPE);
    MPI_Type_create_f90_integer(5, &type);
    MPI_Type_size(type, &size);
    CHECK_EQUAL(size, 4);
    CHECK_CLASS(MPI_Type_create_f90_complex(40, 1, &type), MPI_ERR_ARG);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK_EQUAL(type, MPI_COMPLEX16);
    MPI_Type_get_value_index(MPI_FLOAT, MPI_INT, &type);
    CHECK_EQUAL(type, MPI_FLOAT_INT);
}

static void check_packing(void)
{
    int values[4] = {1, 2, 3, 4}, packed[3] = {0}, position = 4;
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Pack(values, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    CHECK(position == 12 && packed[1] == 1 && packed[2] == 3);
    position = 8;
    CHECK_CLASS(MPI_Pack(values, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Unpack(packed, sizeof packed, &position, values, 1, type, MPI_COMM_SELF),
                MPI_ERR_TRUNCATE);
    position = 4;
    MPI_Unpack(packed, sizeof packed, &position, values + 1, 1, type, MPI_COMM_SELF);
    CHECK(values[1] == 1 && values[2] == 3 && values[3] == 3);
    MPI_Type_free(&type);
}

static void check_external32(void)
{
    enum {
        COUNT = 1000,
        EXTERNAL = 30
    };
    static struct record {
        long double wide;
        double real;
        long whole;
        short brief;
    } records[COUNT], back[COUNT];
    static const unsigned char first[EXTERNAL] = {0x3f, 0xff, 0x80, [16] = 0xc0, [24] = 0xff,
                                                  0xff, 0xff, 0xfd, 1,           2};
    static unsigned char external[COUNT * EXTERNAL];
    for (int i = 0; i < COUNT; i++)
        records[i] = (struct record){1.5L + i / 3.0L, -2.0 - i, i - 3, 0x102};
    MPI_Datatype type;
    MPI_Type_create_struct(4, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 16, 24, 32},
                           (MPI_Datatype[]){MPI_LONG_DOUBLE, MPI_DOUBLE, MPI_LONG, MPI_SHORT}, &type);
    MPI_Type_commit(&type);
    MPI_Aint size, position = 0;
    MPI_Pack_external_size("external32", COUNT, type, &size);
    MPI_Pack_external("external32", records, COUNT, type, external, size, &position);
    CHECK(size == sizeof external && position == size && memcmp(external, first, EXTERNAL) == 0);
    position = 0;
    MPI_Unpack_external("external32", external, size, &position, back, COUNT, type);
    for (int i = 0; i < COUNT; i++)
        CHECK(back[i].wide == records[i].wide && back[i].real == records[i].real && back[i].whole == i - 3 &&
              back[i].brief == 0x102);
    position = 0;
    records[0].whole = 1L << 31;
    CHECK_CLASS(MPI_Pack_external("external32", records, 1, type, external, size, &position),
                MPI_ERR_CONVERSION);
    CHECK_CLASS(MPI_Pack_external_size("xdr", 1, type, &size), MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_Type_free(&type);
}

static void check_refusals(void)
{
    MPI_Datatype type, outer;
    int one[] = {1}, two[] = {2};
    CHECK_CLASS(MPI_Type_indexed(1, (int[]){-1}, one, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_struct(1, one, (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_DATATYPE_NULL}, &type),
                MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_create_subarray(1, two, two, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_darray(3, 0, 1, two, (int[]){MPI_DISTRIBUTE_CYCLIC}, one, two, MPI_ORDER_C,
                                       MPI_INT, &type),
                MPI_ERR_ARG);
    int depth = 1;
    MPI_Type_dup(MPI_INT, &type);
    for (; MPI_Type_contiguous(1, type, &outer) == MPI_SUCCESS; depth++) {
        MPI_Type_free(&type);
        type = outer;
    }
    CHECK_EQUAL(depth, 2000);
    MPI_Type_free(&type);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    check_bounds();
    check_contents();
    check_large_counts();
    check_names_and_kinds();
    check_packing();
    check_external32();
    check_refusals();
    return MPI_Finalize();
}
