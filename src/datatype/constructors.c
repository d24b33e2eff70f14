/* The datatype constructors: each checks its arguments and records them in a recipe. */
#include "api/bodies.h"
#include "base/error.h"
#include "datatype/recipe.h"

#include <inttypes.h>

#define SCALAR(kind, variable) ((struct argument){kind, 1, {&(variable), sizeof(variable)}})
#define INTS(length, array) ((struct argument){ARGUMENT_INT, length, {array, sizeof(int)}})
#define COUNTS(length, counts) ((struct argument){ARGUMENT_COUNT, length, counts})
#define ADDRESSES(length, counts) ((struct argument){ARGUMENT_ADDRESS, length, counts})

static int check_present(const struct argument arguments[], int count)
{
    for (int i = 0; i < count; i++) {
        if (arguments[i].length < 0)
            return fail(TN_ERR_COUNT, "the count is %" PRId64 "; it must not be negative",
                        arguments[i].length);
        if (arguments[i].length && !arguments[i].values.values)
            return fail(TN_ERR_ARG,
                        "argument %d is a null pointer; it must be an array of %" PRId64 " values", i + 1,
                        arguments[i].length);
    }
    return TN_SUCCESS;
}

static int derive(int combiner, const struct argument arguments[], int count, struct datatype *old,
                  struct datatype **result, bool large)
{
    return datatype_build(recipe_make(combiner, arguments, count, &old, 1, large), result);
}

/* For all the constructors that take a count, block lengths, and a stride or displacements. */
static int derive_blocks(int combiner, int64_t count, struct argument lengths, struct argument distances,
                         struct datatype *const types[], struct datatype **result, bool large)
{
    struct argument arguments[] = {SCALAR(ARGUMENT_COUNT, count), lengths, distances};
    int error = check_present(arguments, LENGTH_OF(arguments));
    if (error)
        return error;
    for (int64_t i = 0; i < lengths.length; i++)
        if (counts_at(lengths.values, i) < 0)
            return fail(TN_ERR_ARG, "the length of block %" PRId64 " is %" PRId64 "; it must not be negative",
                        i, counts_at(lengths.values, i));
    int64_t type_count = combiner == TN_COMBINER_STRUCT ? count : 1;
    for (int64_t i = 0; i < type_count; i++)
        if (!types || !types[i])
            return fail(TN_ERR_TYPE, "the datatype of block %" PRId64 " is null or invalid", i);
    return datatype_build(recipe_make(combiner, arguments, LENGTH_OF(arguments), types, type_count, large),
                          result);
}

int datatype_dup(struct datatype *type, struct datatype **copy)
{
    int error = derive(TN_COMBINER_DUP, NULL, 0, type, copy, false);
    if (!error)
        (*copy)->committed = type->committed;
    return error;
}

int api_type_contiguous(int64_t count, struct datatype *old, struct datatype **result, bool large)
{
    return derive(TN_COMBINER_CONTIGUOUS, &SCALAR(ARGUMENT_COUNT, count), 1, old, result, large);
}

int api_type_vector(int64_t count, int64_t length, int64_t stride, struct datatype *old,
                    struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_VECTOR, count, SCALAR(ARGUMENT_COUNT, length),
                         SCALAR(ARGUMENT_COUNT, stride), &old, result, large);
}

int api_type_create_hvector(int64_t count, int64_t length, int64_t stride, struct datatype *old,
                            struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_HVECTOR, count, SCALAR(ARGUMENT_COUNT, length),
                         SCALAR(ARGUMENT_ADDRESS, stride), &old, result, large);
}

int api_type_indexed(int64_t count, struct counts lengths, struct counts displacements, struct datatype *old,
                     struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_INDEXED, count, COUNTS(count, lengths), COUNTS(count, displacements),
                         &old, result, large);
}

int api_type_create_hindexed(int64_t count, struct counts lengths, struct counts displacements,
                             struct datatype *old, struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_HINDEXED, count, COUNTS(count, lengths), ADDRESSES(count, displacements),
                         &old, result, large);
}

int api_type_create_indexed_block(int64_t count, int64_t length, struct counts displacements,
                                  struct datatype *old, struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_INDEXED_BLOCK, count, SCALAR(ARGUMENT_COUNT, length),
                         COUNTS(count, displacements), &old, result, large);
}

int api_type_create_hindexed_block(int64_t count, int64_t length, struct counts displacements,
                                   struct datatype *old, struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_HINDEXED_BLOCK, count, SCALAR(ARGUMENT_COUNT, length),
                         ADDRESSES(count, displacements), &old, result, large);
}

int api_type_create_struct(int64_t count, struct counts lengths, struct counts displacements,
                           struct datatype *types[], struct datatype **result, bool large)
{
    return derive_blocks(TN_COMBINER_STRUCT, count, COUNTS(count, lengths), ADDRESSES(count, displacements),
                         types, result, large);
}

int api_type_create_resized(struct datatype *old, int64_t lower, int64_t extent, struct datatype **result,
                            bool large)
{
    struct argument arguments[] = {SCALAR(ARGUMENT_ADDRESS, lower), SCALAR(ARGUMENT_ADDRESS, extent)};
    return derive(TN_COMBINER_RESIZED, arguments, LENGTH_OF(arguments), old, result, large);
}

static int check_array(int dimensions, struct counts sizes, int order, const struct argument arguments[],
                       int argument_count)
{
    if (dimensions < 1)
        return fail(TN_ERR_ARG, "ndims is %d; an array has at least one dimension", dimensions);
    if (order != TN_ORDER_C && order != TN_ORDER_FORTRAN)
        return fail(TN_ERR_ARG, "the order must be MPI_ORDER_C or MPI_ORDER_FORTRAN");
    int error = check_present(arguments, argument_count);
    int64_t elements = 1;
    for (int i = 0; i < dimensions && !error; i++) {
        if (counts_at(sizes, i) < 1)
            return fail(TN_ERR_ARG, "the size of dimension %d is %" PRId64 "; it must be positive", i,
                        counts_at(sizes, i));
        if (__builtin_mul_overflow(elements, counts_at(sizes, i), &elements) || elements > INT64_MAX / 2)
            return fail(TN_ERR_VALUE_TOO_LARGE, "the array has more than 2^62 elements");
    }
    return error;
}

int api_type_create_subarray(int dimensions, struct counts sizes, struct counts subsizes,
                             struct counts starts, int order, struct datatype *old, struct datatype **result,
                             bool large)
{
    struct argument arguments[] = {SCALAR(ARGUMENT_INT, dimensions), COUNTS(dimensions, sizes),
                                   COUNTS(dimensions, subsizes), COUNTS(dimensions, starts),
                                   SCALAR(ARGUMENT_INT, order)};
    int error = check_array(dimensions, sizes, order, arguments, LENGTH_OF(arguments));
    if (error)
        return error;
    for (int i = 0; i < dimensions; i++) {
        int64_t size = counts_at(sizes, i), subsize = counts_at(subsizes, i), start = counts_at(starts, i);
        if (subsize < 0 || start < 0 || start > size - subsize)
            return fail(TN_ERR_ARG,
                        "in dimension %d, %" PRId64 " elements from index %" PRId64
                        " do not lie within the array's %" PRId64,
                        i, subsize, start, size);
    }
    return derive(TN_COMBINER_SUBARRAY, arguments, LENGTH_OF(arguments), old, result, large);
}

static int check_distribution(int dimension, int64_t size, int distribution, int block, int processes)
{
    if (processes < 1)
        return fail(TN_ERR_ARG, "dimension %d has %d processes; it needs at least one", dimension, processes);
    if (distribution == TN_DISTRIBUTE_NONE)
        return TN_SUCCESS;
    if (distribution != TN_DISTRIBUTE_BLOCK && distribution != TN_DISTRIBUTE_CYCLIC)
        return fail(TN_ERR_ARG, "the distribution of dimension %d is none of the MPI_DISTRIBUTE_* values",
                    dimension);
    if (block == TN_DISTRIBUTE_DFLT_DARG)
        return TN_SUCCESS;
    if (block == TN_DARG_NINETEEN)
        block = 19;
    if (block < 1)
        return fail(TN_ERR_ARG, "the block size of dimension %d is %d; it must be positive", dimension,
                    block);
    if (distribution == TN_DISTRIBUTE_BLOCK && (int64_t)block * processes < size)
        return fail(TN_ERR_ARG, "in dimension %d, %d blocks of %d do not cover %" PRId64 " elements",
                    dimension, processes, block, size);
    return TN_SUCCESS;
}

int api_type_create_darray(int size, int rank, int dimensions, struct counts sizes, const int *distributions,
                           const int *blocks, const int *processes, int order, struct datatype *old,
                           struct datatype **result, bool large)
{
    struct argument arguments[] = {SCALAR(ARGUMENT_INT, size),       SCALAR(ARGUMENT_INT, rank),
                                   SCALAR(ARGUMENT_INT, dimensions), COUNTS(dimensions, sizes),
                                   INTS(dimensions, distributions),  INTS(dimensions, blocks),
                                   INTS(dimensions, processes),      SCALAR(ARGUMENT_INT, order)};
    if (rank < 0 || rank >= size)
        return fail(TN_ERR_ARG, "rank %d is not one of %d processes", rank, size);
    int error = check_array(dimensions, sizes, order, arguments, LENGTH_OF(arguments));
    int64_t grid = 1;
    for (int i = 0; i < dimensions && !error && grid <= size; i++) {
        error = check_distribution(i, counts_at(sizes, i), distributions[i], blocks[i], processes[i]);
        grid *= processes[i];
    }
    if (error)
        return error;
    if (grid != size)
        return fail(TN_ERR_ARG, "the product of array_of_psizes must be the size, %d", size);
    return derive(TN_COMBINER_DARRAY, arguments, LENGTH_OF(arguments), old, result, large);
}
