/* The reduction kernels. A vector kernel applies one expression to whole vectors and then to vectors of one
 * lane, so every width rounds alike. Buffers may be unaligned.
 * Kernels are found by switches, not tables, which would have to be relocated at every start. */
#include "datatype/reduce_kernels.h"

#include "datatype/vectors.h"

#define PARAMETERS void *out, const void *left, const void *right, int64_t count

/* Applies `expression` of `a` and `b` to values of type `lanes`, from byte `at` while `condition` holds. */
#define APPLY(lanes, condition, expression)                                                                  \
    for (; condition; at += sizeof(lanes)) {                                                                 \
        typedef lanes anywhere __attribute__((aligned(1), may_alias));                                       \
        lanes a = *(const anywhere *)((const char *)left + at),                                              \
              b = *(const anywhere *)((const char *)right + at);                                             \
        (void)a, (void)b;                                                                                    \
        *(anywhere *)((char *)out + at) = (lanes)(expression);                                               \
    }

#define UNROLLED_APPLY(...) _Pragma("GCC unroll 4") APPLY(__VA_ARGS__)

#define KERNEL_OF_WIDTH(name, type, width, attributes, expression)                                           \
    attributes static void name(PARAMETERS)                                                                  \
    {                                                                                                        \
        typedef type many __attribute__((vector_size(width)));                                               \
        typedef type one __attribute__((vector_size(sizeof(type))));                                         \
        size_t at = 0, end = count * sizeof(type), whole = end - end % (width);                              \
        UNROLLED_APPLY(many, at < whole, expression)                                                         \
        APPLY(one, at < end, expression)                                                                     \
    }

#if defined(__x86_64__)
#define VECTOR_KERNEL(name, type, expression)                                                                \
    KERNEL_OF_WIDTH(name##_avx512, type, 64, __attribute__((target("avx512f,avx512bw,avx512dq"))),           \
                    expression)                                                                              \
    KERNEL_OF_WIDTH(name##_avx2, type, 32, __attribute__((target("avx2"))), expression)                      \
    KERNEL_OF_WIDTH(name##_portable, type, 16, , expression)
#define WIDEST(name)                                                                                         \
    (vectors == VECTORS_AVX512 ? name##_avx512 : vectors == VECTORS_AVX2 ? name##_avx2 : name##_portable)
#else
#define VECTOR_KERNEL(name, type, expression) KERNEL_OF_WIDTH(name##_portable, type, 16, , expression)
#define WIDEST(name) ((void)vectors, name##_portable)
#endif

/* Scalar loads would wait for each of another core's lines in turn, so this also prefetches. */
ALWAYS_INLINE bool has_more(const void *left, const void *right, size_t at, size_t end)
{
    const size_t ahead = 1024;
    if (at % CACHE_LINE == 0 && at + ahead < end) {
        __builtin_prefetch((const char *)left + at + ahead);
        __builtin_prefetch((const char *)right + at + ahead);
    }
    return at < end;
}

#define SCALAR_KERNEL(name, type, expression)                                                                \
    static void name(PARAMETERS)                                                                             \
    {                                                                                                        \
        size_t at = 0;                                                                                       \
        APPLY(type, has_more(left, right, at, count * sizeof(type)), expression)                             \
    }

/* Comparing vectors gives a mask with all bits set in the lanes where it holds. */
#define A_WHERE(mask) (((mask) & (__typeof__(mask))a) | (~(mask) & (__typeof__(mask))b))

#define ORDER_KERNELS(name, type)                                                                            \
    VECTOR_KERNEL(min_##name, type, A_WHERE(a < b))                                                          \
    VECTOR_KERNEL(max_##name, type, A_WHERE(a > b))

#define CHOICE(operation, kernel)                                                                            \
    case OPERATION_##operation:                                                                              \
        return kernel;

/* Only the order depends on the sign. The rest is unsigned, where overflow wraps. */
#define INTEGER_KERNELS(bits)                                                                                \
    ORDER_KERNELS(int##bits, int##bits##_t)                                                                  \
    ORDER_KERNELS(uint##bits, uint##bits##_t)                                                                \
    VECTOR_KERNEL(sum_##bits, uint##bits##_t, a + b)                                                         \
    VECTOR_KERNEL(prod_##bits, uint##bits##_t, (a * b))                                                      \
    VECTOR_KERNEL(band_##bits, uint##bits##_t, (a & b))                                                      \
    VECTOR_KERNEL(bor_##bits, uint##bits##_t, a | b)                                                         \
    VECTOR_KERNEL(bxor_##bits, uint##bits##_t, a ^ b)                                                        \
    VECTOR_KERNEL(land_##bits, uint##bits##_t, (a != 0) & (b != 0) & 1)                                      \
    VECTOR_KERNEL(lor_##bits, uint##bits##_t, ((a | b) != 0) & 1)                                            \
    VECTOR_KERNEL(lxor_##bits, uint##bits##_t, ((a != 0) ^ (b != 0)) & 1)                                    \
    static reduce_kernel *integer_kernel_##bits(enum operation operation, bool is_signed,                    \
                                                enum vectors vectors)                                        \
    {                                                                                                        \
        switch (operation) {                                                                                 \
            CHOICE(MIN, is_signed ? WIDEST(min_int##bits) : WIDEST(min_uint##bits))                          \
            CHOICE(MAX, is_signed ? WIDEST(max_int##bits) : WIDEST(max_uint##bits))                          \
            CHOICE(SUM, WIDEST(sum_##bits))                                                                  \
            CHOICE(PROD, WIDEST(prod_##bits))                                                                \
            CHOICE(BAND, WIDEST(band_##bits))                                                                \
            CHOICE(BOR, WIDEST(bor_##bits))                                                                  \
            CHOICE(BXOR, WIDEST(bxor_##bits))                                                                \
            CHOICE(LAND, WIDEST(land_##bits))                                                                \
            CHOICE(LOR, WIDEST(lor_##bits))                                                                  \
            CHOICE(LXOR, WIDEST(lxor_##bits))                                                                \
        default:                                                                                             \
            return NULL;                                                                                     \
        }                                                                                                    \
    }

INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)

SCALAR_KERNEL(min_128, __int128_t, a < b ? a : b)
SCALAR_KERNEL(max_128, __int128_t, a > b ? a : b)
SCALAR_KERNEL(sum_128, __uint128_t, a + b)
SCALAR_KERNEL(prod_128, __uint128_t, (a * b))
SCALAR_KERNEL(band_128, __uint128_t, (a & b))
SCALAR_KERNEL(bor_128, __uint128_t, a | b)
SCALAR_KERNEL(bxor_128, __uint128_t, a ^ b)
SCALAR_KERNEL(land_128, __uint128_t, (a && b))
SCALAR_KERNEL(lor_128, __uint128_t, a || b)
SCALAR_KERNEL(lxor_128, __uint128_t, !a != !b)

static reduce_kernel *integer_kernel(enum operation operation, int64_t size, bool is_signed,
                                     enum vectors vectors)
{
    static reduce_kernel *const widest[OPERATION_COUNT] = {sum_128, prod_128, min_128,  max_128, band_128,
                                                           bor_128, bxor_128, land_128, lor_128, lxor_128};
    switch (size) {
    case 1:
        return integer_kernel_8(operation, is_signed, vectors);
    case 2:
        return integer_kernel_16(operation, is_signed, vectors);
    case 4:
        return integer_kernel_32(operation, is_signed, vectors);
    case 8:
        return integer_kernel_64(operation, is_signed, vectors);
    default:
        return widest[operation];
    }
}

/* `pick` finds the kernel for the processor. A complex sum is a real sum of twice the length. */
#define REAL_AND_COMPLEX_KERNELS(name, type, pick)                                                           \
    static void sum_complex_##name(PARAMETERS)                                                               \
    {                                                                                                        \
        UNUSED enum vectors vectors = vectors_available();                                                   \
        pick(sum_##name)(out, left, right, 2 * count);                                                       \
    }                                                                                                        \
    static void prod_complex_##name(PARAMETERS)                                                              \
    {                                                                                                        \
        type a[2], b[2];                                                                                     \
        for (size_t at = 0; at < count * sizeof a; at += sizeof a) {                                         \
            memcpy(a, (const char *)left + at, sizeof a);                                                    \
            memcpy(b, (const char *)right + at, sizeof b);                                                   \
            type product[2] = {(type)(a[0] * b[0] - a[1] * b[1]), (type)(a[0] * b[1] + a[1] * b[0])};        \
            memcpy((char *)out + at, product, sizeof product);                                               \
        }                                                                                                    \
    }                                                                                                        \
    static reduce_kernel *name##_kernel(enum operation operation, bool complex, UNUSED enum vectors vectors) \
    {                                                                                                        \
        switch (operation) {                                                                                 \
            CHOICE(SUM, complex ? sum_complex_##name : pick(sum_##name))                                     \
            CHOICE(PROD, complex ? prod_complex_##name : pick(prod_##name))                                  \
            CHOICE(MIN, complex ? NULL : pick(min_##name))                                                   \
            CHOICE(MAX, complex ? NULL : pick(max_##name))                                                   \
        default:                                                                                             \
            return NULL;                                                                                     \
        }                                                                                                    \
    }

#define VECTOR_REAL_KERNELS(name, type)                                                                      \
    ORDER_KERNELS(name, type)                                                                                \
    VECTOR_KERNEL(sum_##name, type, a + b)                                                                   \
    VECTOR_KERNEL(prod_##name, type, (a * b))                                                                \
    REAL_AND_COMPLEX_KERNELS(name, type, WIDEST)

#define SCALAR_REAL_KERNELS(name, type)                                                                      \
    SCALAR_KERNEL(min_##name, type, a < b ? a : b)                                                           \
    SCALAR_KERNEL(max_##name, type, a > b ? a : b)                                                           \
    SCALAR_KERNEL(sum_##name, type, a + b)                                                                   \
    SCALAR_KERNEL(prod_##name, type, (a * b))                                                                \
    REAL_AND_COMPLEX_KERNELS(name, type, )

VECTOR_REAL_KERNELS(float, float)
VECTOR_REAL_KERNELS(double, double)
SCALAR_REAL_KERNELS(long_double, long double)
SCALAR_REAL_KERNELS(quad, quad)
#if defined(__FLT16_MANT_DIG__)
SCALAR_REAL_KERNELS(half, _Float16)
#endif

/* Padding is not the caller's to give, so the value and the index are moved on their own. */
#define LOCATION_KERNEL(name, value_type, index_type, beats)                                                 \
    static void name(PARAMETERS)                                                                             \
    {                                                                                                        \
        struct pair {                                                                                        \
            value_type value;                                                                                \
            index_type index;                                                                                \
        } a, b;                                                                                              \
        const size_t index_at = offsetof(struct pair, index);                                                \
        for (size_t at = 0; at < count * sizeof a; at += sizeof a) {                                         \
            memcpy(&a.value, (const char *)left + at, sizeof a.value);                                       \
            memcpy(&b.value, (const char *)right + at, sizeof b.value);                                      \
            memcpy(&a.index, (const char *)left + at + index_at, sizeof a.index);                            \
            memcpy(&b.index, (const char *)right + at + index_at, sizeof b.index);                           \
            const char *winner =                                                                             \
                a.value beats b.value || (a.value == b.value && a.index < b.index) ? left : right;           \
            memmove((char *)out + at, winner + at, sizeof a.value);                                          \
            memmove((char *)out + at + index_at, winner + at + index_at, sizeof a.index);                    \
        }                                                                                                    \
    }

#define PAIRS(ROW)                                                                                           \
    ROW(SHORT_INT, short, int)                                                                               \
    ROW(INT_INT, int, int)                                                                                   \
    ROW(LONG_INT, long, int)                                                                                 \
    ROW(FLOAT_INT, float, int)                                                                               \
    ROW(DOUBLE_INT, double, int)                                                                             \
    ROW(LONG_DOUBLE_INT, long double, int)                                                                   \
    ROW(FLOAT_FLOAT, float, float)                                                                           \
    ROW(DOUBLE_DOUBLE, double, double)

#define PAIR_KERNELS(number, value_type, index_type)                                                         \
    LOCATION_KERNEL(minloc_##number, value_type, index_type, <)                                              \
    LOCATION_KERNEL(maxloc_##number, value_type, index_type, >)
PAIRS(PAIR_KERNELS)

static reduce_kernel *location_kernel(bool least, enum number number)
{
#define PAIR_CHOICE(number, value_type, index_type)                                                          \
    case NUMBER_##number:                                                                                    \
        return least ? minloc_##number : maxloc_##number;
    switch (number) {
        PAIRS(PAIR_CHOICE)
    default:
        return NULL;
    }
}

/* MPI_REPLACE takes the left operand and MPI_NO_OP the right. `gap` bytes after the first `head` are padding,
 * and so is whatever follows the `size` bytes of data. */
ALWAYS_INLINE void copy_elements(char *out, const char *from, int64_t count, int extent, int size, int head,
                                 int gap)
{
    if (out == from)
        return;
    if (size == extent) {
        memmove(out, from, count * size);
        return;
    }
    for (int64_t at = 0; at < count * extent; at += extent) {
        memcpy(out + at, from + at, head);
        memcpy(out + at + head + gap, from + at + head + gap, size - head);
    }
}

#define SIZES(ROW)                                                                                           \
    ROW(1, 1, 1, 0)                                                                                          \
    ROW(2, 2, 2, 0)                                                                                          \
    ROW(4, 4, 4, 0)                                                                                          \
    ROW(8, 8, 8, 0)                                                                                          \
    ROW(16, 16, 16, 0)                                                                                       \
    ROW(32, 32, 32, 0)                                                                                       \
    ROW(6, 8, 2, 2)                                                                                          \
    ROW(12, 16, 8, 0)                                                                                        \
    ROW(20, 32, 16, 0)

#define COPY_KERNELS(size, extent, head, gap)                                                                \
    static void keep_left_##size(void *out, const void *left, UNUSED const void *right, int64_t count)       \
    {                                                                                                        \
        copy_elements(out, left, count, extent, size, head, gap);                                            \
    }                                                                                                        \
    static void keep_right_##size(void *out, UNUSED const void *left, const void *right, int64_t count)      \
    {                                                                                                        \
        copy_elements(out, right, count, extent, size, head, gap);                                           \
    }
SIZES(COPY_KERNELS)

static reduce_kernel *copy_kernel(bool replace, int64_t size)
{
#define COPY_CHOICE(size, extent, head, gap)                                                                 \
    case size:                                                                                               \
        return replace ? keep_left_##size : keep_right_##size;
    switch (size) {
        SIZES(COPY_CHOICE)
    default:
        return NULL;
    }
}

reduce_kernel *reduce_kernel_for(enum operation operation, const struct datatype *basic)
{
    enum vectors vectors = vectors_available();
    enum number number = basic->number;
    if (operation >= OPERATION_REPLACE)
        return copy_kernel(operation == OPERATION_REPLACE, basic->size);
    if (operation >= OPERATION_MINLOC)
        return location_kernel(operation == OPERATION_MINLOC, number);
    if (number == NUMBER_SIGNED || number == NUMBER_UNSIGNED ||
        (number == NUMBER_LOGICAL && operation >= OPERATION_LAND) ||
        (number == NUMBER_BYTE && operation >= OPERATION_BAND && operation <= OPERATION_BXOR))
        return integer_kernel(operation, basic->size, number == NUMBER_SIGNED, vectors);
    switch (number) {
    case NUMBER_FLOAT:
    case NUMBER_COMPLEX_FLOAT:
        return float_kernel(operation, number_is_complex(number), vectors);
    case NUMBER_DOUBLE:
    case NUMBER_COMPLEX_DOUBLE:
        return double_kernel(operation, number_is_complex(number), vectors);
    case NUMBER_LONG_DOUBLE:
    case NUMBER_COMPLEX_LONG_DOUBLE:
        return long_double_kernel(operation, number_is_complex(number), vectors);
    case NUMBER_QUAD:
    case NUMBER_COMPLEX_QUAD:
        return quad_kernel(operation, number_is_complex(number), vectors);
#if defined(__FLT16_MANT_DIG__)
    case NUMBER_HALF:
    case NUMBER_COMPLEX_HALF:
        return half_kernel(operation, number_is_complex(number), vectors);
#endif
    default:
        return NULL;
    }
}
