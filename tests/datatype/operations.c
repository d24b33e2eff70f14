// Every predefined operation against a plain loop, at every vector width, on unaligned buffers.
// ranks: 1
// env: TERN_VECTORS=avx2
// env: TERN_VECTORS=portable
#include <mpi.h>

#include "check.h"

#include <complex.h>
#include <limits.h>
#include <stdbool.h>

enum {
    LONGEST = 200
};

static uint64_t seed = 7;

/* Reduces `count` elements from odd addresses, and checks that the bytes after them stay. */
static void reduce_unaligned(const void *in, void *inout, int count, size_t size, MPI_Datatype type,
                             MPI_Op op)
{
    static char left[LONGEST * 32 + 8], right[LONGEST * 32 + 8];
    memcpy(left + 1, in, count * size);
    memcpy(right + 3, inout, count * size);
    right[3 + count * size] = 99;
    CHECK_EQUAL(MPI_Reduce_local(left + 1, right + 3, count, type, op), MPI_SUCCESS);
    CHECK_EQUAL(right[3 + count * size], 99);
    memcpy(inout, right + 3, count * size);
}

#define CHECK_OPERATION(type, handle, draw, op, expression)                                                  \
    for (int count = 1; count <= LONGEST; count += 66) {                                                     \
        type in[LONGEST], before[LONGEST], after[LONGEST];                                                   \
        for (int i = 0; i < count; i++) {                                                                    \
            in[i] = (type)(draw);                                                                            \
            before[i] = after[i] = (type)(draw);                                                             \
        }                                                                                                    \
        reduce_unaligned(in, after, count, sizeof(type), handle, op);                                        \
        for (int i = 0; i < count; i++) {                                                                    \
            type a = in[i], b = before[i];                                                                   \
            CHECK(after[i] == (type)(expression));                                                           \
        }                                                                                                    \
    }

static uint64_t any_bits(void)
{
    return random_below(&seed, 3) ? random_next(&seed) : 0;
}

static double any_real(void)
{
    return (random_below(&seed, 2001) - 1000) / 8.0;
}

#define CHECK_LOGICAL(type, handle)                                                                          \
    CHECK_OPERATION(type, handle, any_bits(), MPI_LAND, (a && b))                                            \
    CHECK_OPERATION(type, handle, any_bits(), MPI_LOR, a || b)                                               \
    CHECK_OPERATION(type, handle, any_bits(), MPI_LXOR, !a != !b)

#define CHECK_INTEGER(type, handle)                                                                          \
    CHECK_OPERATION(type, handle, any_bits(), MPI_SUM, (__uint128_t)a + b)                                   \
    CHECK_OPERATION(type, handle, any_bits(), MPI_PROD, (__uint128_t)a *b)                                   \
    CHECK_OPERATION(type, handle, any_bits(), MPI_MIN, a < b ? a : b)                                        \
    CHECK_OPERATION(type, handle, any_bits(), MPI_MAX, a > b ? a : b)                                        \
    CHECK_OPERATION(type, handle, any_bits(), MPI_BAND, (a & b))                                             \
    CHECK_OPERATION(type, handle, any_bits(), MPI_BOR, a | b)                                                \
    CHECK_OPERATION(type, handle, any_bits(), MPI_BXOR, a ^ b)                                               \
    CHECK_LOGICAL(type, handle)

#define CHECK_REAL(type, handle, complex_handle)                                                             \
    CHECK_OPERATION(type, handle, any_real() / 3, MPI_SUM, a + b)                                            \
    CHECK_OPERATION(type, handle, any_real() / 3, MPI_PROD, (a * b))                                         \
    CHECK_OPERATION(type, handle, any_real(), MPI_MIN, a < b ? a : b)                                        \
    CHECK_OPERATION(type, handle, any_real(), MPI_MAX, a > b ? a : b)                                        \
    CHECK_OPERATION(type complex, complex_handle, any_real() + any_real() * I, MPI_SUM, a + b)               \
    CHECK_OPERATION(type complex, complex_handle, any_real() + any_real() * I, MPI_PROD, (a * b))

#define CHECK_PAIR(value_type, index_type, handle)                                                           \
    {                                                                                                        \
        struct {                                                                                             \
            value_type value;                                                                                \
            index_type index;                                                                                \
        } in[] = {{1, 5}, {2, 5}, {3, 5}, {3, 9}}, least[] = {{2, 7}, {1, 7}, {3, 7}, {3, 7}}, most[4];      \
        memcpy(most, least, sizeof most);                                                                    \
        reduce_unaligned(in, least, 4, sizeof *in, handle, MPI_MINLOC);                                      \
        reduce_unaligned(in, most, 4, sizeof *in, handle, MPI_MAXLOC);                                       \
        for (int i = 0; i < 4; i++) {                                                                        \
            CHECK(least[i].value == (i < 2 ? 1 : 3) && least[i].index == (i % 2 ? 7 : 5));                   \
            CHECK(most[i].value == (i < 2 ? 2 : 3) && most[i].index == (i % 3 ? 5 : 7));                     \
        }                                                                                                    \
    }

static void check_signed_integers(void)
{
    CHECK_INTEGER(int8_t, MPI_INT8_T)
    CHECK_INTEGER(short, MPI_SHORT)
    CHECK_INTEGER(int, MPI_INT)
}

static void check_wide_integers(void)
{
    CHECK_INTEGER(long, MPI_LONG)
    CHECK_INTEGER(__int128_t, MPI_INTEGER16)
}

static void check_unsigned_integers(void)
{
    CHECK_INTEGER(uint8_t, MPI_UINT8_T)
    CHECK_INTEGER(uint16_t, MPI_UNSIGNED_SHORT)
    CHECK_INTEGER(unsigned, MPI_UNSIGNED)
    CHECK_INTEGER(unsigned long, MPI_UNSIGNED_LONG)
    CHECK_LOGICAL(bool, MPI_C_BOOL)
}

static void check_reals_and_pairs(void)
{
    CHECK_REAL(float, MPI_FLOAT, MPI_C_FLOAT_COMPLEX)
    CHECK_REAL(double, MPI_DOUBLE, MPI_DOUBLE_COMPLEX)
    CHECK_REAL(long double, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX)
    CHECK_PAIR(short, int, MPI_SHORT_INT)
    CHECK_PAIR(int, int, MPI_2INT)
    CHECK_PAIR(long, int, MPI_LONG_INT)
    CHECK_PAIR(float, int, MPI_FLOAT_INT)
    CHECK_PAIR(double, int, MPI_DOUBLE_INT)
    CHECK_PAIR(long double, int, MPI_LONG_DOUBLE_INT)
    CHECK_PAIR(float, float, MPI_2REAL)
    CHECK_PAIR(double, double, MPI_2DOUBLE_PRECISION)
}

/* Vector kernels have compared unsigned values as signed, and added with saturation. */
static void check_unsigned_extremes(void)
{
    CHECK_OPERATION(unsigned long, MPI_UNSIGNED_LONG, random_below(&seed, 2) ? ULONG_MAX : 0, MPI_MIN,
                    (a & b))
    CHECK_OPERATION(uint8_t, MPI_UINT8_T, 200, MPI_SUM, a == b ? 144 : 0)
}

static void check_derived_types(void)
{
    enum {
        COUNT = 3000
    };
    static struct {
        double value;
        int index;
    } in[COUNT], inout[COUNT];
    static int addends[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++) {
        in[i].value = addends[i] = i;
        inout[i].value = sums[i] = 1000;
        in[i].index = 1;
    }
    MPI_Datatype pairs, ints;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_DOUBLE_INT, &pairs);
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_INT, &ints);
    MPI_Type_commit(&pairs);
    MPI_Type_commit(&ints);
    CHECK_EQUAL(MPI_Reduce_local(in, inout, 1, pairs, MPI_MAXLOC), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Reduce_local(addends, sums, 1, ints, MPI_SUM), MPI_SUCCESS);
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQUAL(sums[i], i % 2 ? 1000 : 1000 + i);
        CHECK_EQUAL(inout[i].value, i % 2 || i <= 1000 ? 1000 : i);
        CHECK_EQUAL(inout[i].index, i % 2 == 0 && i > 1000);
    }
    CHECK_CLASS(MPI_Reduce_local(in, inout, 1, pairs, MPI_SUM), MPI_ERR_OP);
    MPI_Type_free(&pairs);
    MPI_Type_free(&ints);
}

static void subtract(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK_EQUAL(*type, MPI_INT);
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void check_user_operation_and_errors(void)
{
    MPI_Op op;
    int commutative, in = 10, inout = 3;
    MPI_Op_create(subtract, 0, &op);
    MPI_Op_commutative(op, &commutative);
    CHECK_EQUAL(commutative, 0);
    MPI_Reduce_local(&in, &inout, 1, MPI_INT, op);
    CHECK_EQUAL(inout, 7);
    MPI_Op_free(&op);
    CHECK_EQUAL(op, MPI_OP_NULL);
    op = MPI_SUM;
    CHECK_CLASS(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(&in, &inout, 1, MPI_FLOAT, MPI_BAND), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(&in, &inout, 1, MPI_INT, MPI_MAXLOC), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(&in, &inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_local(&in, &in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    check_signed_integers();
    check_wide_integers();
    check_unsigned_integers();
    check_reals_and_pairs();
    check_unsigned_extremes();
    check_derived_types();
    check_user_operation_and_errors();
    return MPI_Finalize();
}
