/* The data that the sweep sends: small whole numbers, which every type holds exactly. */
#include "sweep.h"

#include <stdlib.h>
#include <string.h>

#define ELEMENT(name, c_type, member, datatype)                                                              \
    static void store_##name(void *array, long index, double value)                                          \
    {                                                                                                        \
        ((c_type *)array)[index] member = value;                                                             \
    }                                                                                                        \
    static double load_##name(const void *array, long index)                                                 \
    {                                                                                                        \
        return (double)((const c_type *)array)[index] member;                                                \
    }                                                                                                        \
    const struct element name##_element = {datatype, sizeof(c_type), store_##name, load_##name}

struct double_int {
    double value;
    int place;
};

ELEMENT(byte, uint8_t, , MPI_UINT8_T);
ELEMENT(short, short, , MPI_SHORT);
ELEMENT(int, int, , MPI_INT);
ELEMENT(int64, int64_t, , MPI_INT64_T);
ELEMENT(float, float, , MPI_FLOAT);
ELEMENT(double, double, , MPI_DOUBLE);
ELEMENT(long_double, long double, , MPI_LONG_DOUBLE);
ELEMENT(complex, double _Complex, , MPI_C_DOUBLE_COMPLEX);
ELEMENT(double_int, struct double_int, .value, MPI_DOUBLE_INT);

char *reserve(size_t bytes)
{
    enum {
        PAGE = 4096,
        SPARE_PAGES = 4
    }; /* for unaligned starts, and the overhead of buffered sends */
    char *memory = aligned_alloc(PAGE, (bytes / PAGE + SPARE_PAGES) * PAGE);
    require(memory != NULL, "out of memory; choose a smaller --memory");
    return memory;
}

double datum(int rank, long index)
{
    return (double)((17L * rank + index) % PERIOD);
}

void fill(struct buffer *buffer, const struct element *element, int rank, size_t bytes)
{
    if (buffer->element == element && buffer->filled >= bytes)
        return;
    size_t period = (size_t)PERIOD * element->bytes;
    memset(buffer->start, 0, period < bytes ? period : bytes);
    for (int i = 0; i < PERIOD && (size_t)i * element->bytes < bytes; i++)
        element->store(buffer->start, i, datum(rank, i));
    for (size_t done = period; done < bytes; done += period)
        memcpy(buffer->start + done, buffer->start, period < bytes - done ? period : bytes - done);
    buffer->element = element;
    buffer->filled = bytes;
}

static double combine(MPI_Op op, double a, double b)
{
    if (op == MPI_MAX || op == MPI_MAXLOC)
        return a > b ? a : b;
    if (op == MPI_MIN)
        return a < b ? a : b;
    if (op == MPI_PROD)
        return a * b;
    if (op == MPI_LAND)
        return a != 0 && b != 0;
    if (op == MPI_BOR)
        return (int)a | (int)b;
    if (op == MPI_BXOR)
        return (int)a ^ (int)b;
    return a + b;
}

double fold(MPI_Op op, int ranks, long index)
{
    double result = ranks > 0 ? datum(0, index) : ANYTHING;
    for (int rank = 1; rank < ranks; rank++)
        result = combine(op, result, datum(rank, index));
    return result;
}
