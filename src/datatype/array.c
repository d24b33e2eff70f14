/* The layouts of subarrays and distributed arrays. Both select, along each dimension, blocks of indices at
 * a regular distance, the last of which may be cut short. */
#include "api/constants.h"
#include "datatype/recipe.h"

struct dimension {
    int64_t size, first;
    int64_t block, period, whole_blocks, rest;
};

enum subarray_argument {
    SUBARRAY_SIZES = 1,
    SUBARRAY_SUBSIZES,
    SUBARRAY_STARTS
};

enum darray_argument {
    DARRAY_RANK = 1,
    DARRAY_SIZES = 3,
    DARRAY_DISTRIBUTIONS,
    DARRAY_BLOCKS,
    DARRAY_PROCESSES
};

static struct dimension distributed_dimension(const struct recipe *recipe, int64_t index)
{
    int64_t size = recipe_value(recipe, DARRAY_SIZES, index);
    int64_t distribution = recipe_value(recipe, DARRAY_DISTRIBUTIONS, index);
    /* The process grid is in row-major order, whatever the order of the array. */
    int64_t processes = recipe_value(recipe, DARRAY_PROCESSES, index);
    int64_t coordinate = recipe_value(recipe, DARRAY_RANK, 0);
    for (int64_t later = index + 1; later < recipe->arguments[DARRAY_PROCESSES].length; later++)
        coordinate /= recipe_value(recipe, DARRAY_PROCESSES, later);
    coordinate %= processes;

    int64_t block = recipe_value(recipe, DARRAY_BLOCKS, index);
    if (distribution == TN_DISTRIBUTE_NONE)
        block = size;
    else if (block == TN_DISTRIBUTE_DFLT_DARG)
        block = distribution == TN_DISTRIBUTE_BLOCK ? (size - 1) / processes + 1 : 1;
    else if (block == TN_DARG_NINETEEN)
        block = 19;
    int64_t all_whole = size / block;
    if (coordinate > all_whole)
        return (struct dimension){.size = size};
    return (struct dimension){.size = size,
                              .first = coordinate * block,
                              .block = block,
                              .period = processes <= all_whole ? processes * block : 0,
                              .whole_blocks = all_whole / processes + (coordinate < all_whole % processes),
                              .rest = coordinate == all_whole % processes ? size % block : 0};
}

static int64_t dimension_count(const struct recipe *recipe)
{
    return recipe->arguments[recipe->argument_count - 2].length;
}

/* Level 0 is the dimension whose neighbours are adjacent in memory. */
static struct dimension dimension_at(const struct recipe *recipe, int64_t level)
{
    bool fortran = recipe_value(recipe, recipe->argument_count - 1, 0) == TN_ORDER_FORTRAN;
    int64_t index = fortran ? level : dimension_count(recipe) - 1 - level;
    if (recipe->combiner == TN_COMBINER_DARRAY)
        return distributed_dimension(recipe, index);
    return (struct dimension){.size = recipe_value(recipe, SUBARRAY_SIZES, index),
                              .first = recipe_value(recipe, SUBARRAY_STARTS, index),
                              .rest = recipe_value(recipe, SUBARRAY_SUBSIZES, index)};
}

struct selection array_selection(const struct recipe *recipe)
{
    struct selection selection = {.whole = 1, .selected = 1};
    for (int64_t level = 0; level < dimension_count(recipe); level++) {
        struct dimension along = dimension_at(recipe, level);
        int64_t end = along.rest || !along.whole_blocks
                          ? along.first + along.whole_blocks * along.period + along.rest
                          : along.first + (along.whole_blocks - 1) * along.period + along.block;
        selection.selected *= along.whole_blocks * along.block + along.rest;
        selection.first += along.first * selection.whole;
        selection.last += (end - 1) * selection.whole;
        selection.whole *= along.size;
    }
    return selection;
}

struct shape array_shape(const struct recipe *recipe)
{
    struct shape shape = shape_share(recipe->types[0]->shape, 0);
    int64_t stride = recipe->types[0]->extent;
    for (int64_t level = 0; level < dimension_count(recipe); level++) {
        struct dimension along = dimension_at(recipe, level);
        struct shape_list list = {0};
        if (along.whole_blocks) {
            struct shape block = shape_repeat(shape_share(shape, along.first * stride), along.block, stride);
            shape_list_append(&list, shape_repeat(block, along.whole_blocks, along.period * stride));
        }
        if (along.rest) {
            int64_t start = along.first + along.whole_blocks * along.period;
            shape_list_append(&list, shape_repeat(shape_share(shape, start * stride), along.rest, stride));
        }
        layout_release(shape.layout);
        shape = shape_list_finish(&list);
        stride *= along.size;
    }
    return shape;
}
