/* Builds a derived type from its recipe: first its size and bounds, with every overflow caught, and only
 * then its signature and its shape. */
#include "base/error.h"
#include "base/memory.h"
#include "datatype/recipe.h"
#include "datatype/signature.h"

/* Every constructor but the two for arrays is a list of these. */
struct run {
    struct datatype *type;
    int64_t displacement, length; /* of a block of elements */
    int64_t count, stride;        /* of the blocks */
};

struct bounds {
    int64_t size, true_lower, true_upper, lower, upper;
    int64_t padded_upper; /* where the data ends, with the padding of the types that hold it */
    bool marked_lower, marked_upper, overflow;
    uint8_t alignment;
};

static int64_t sum(struct bounds *bounds, int64_t a, int64_t b)
{
    int64_t result;
    bounds->overflow |= __builtin_add_overflow(a, b, &result);
    return result;
}

static int64_t difference(struct bounds *bounds, int64_t a, int64_t b)
{
    int64_t result;
    bounds->overflow |= __builtin_sub_overflow(a, b, &result);
    return result;
}

static int64_t product(struct bounds *bounds, int64_t a, int64_t b)
{
    int64_t result;
    bounds->overflow |= __builtin_mul_overflow(a, b, &result);
    return result;
}

static bool is_array(const struct recipe *recipe)
{
    return recipe->combiner == TN_COMBINER_SUBARRAY || recipe->combiner == TN_COMBINER_DARRAY;
}

/* Only the indexed constructors and the struct have an array as their third argument. */
static int64_t run_count(const struct recipe *recipe)
{
    return recipe->argument_count == 3 ? recipe->arguments[2].length : 1;
}

static struct run run_at(const struct recipe *recipe, int64_t index, struct bounds *bounds)
{
    struct run run = {recipe->types[recipe->type_count > 1 ? index : 0], .length = 1, .count = 1};
    if (recipe->combiner == TN_COMBINER_CONTIGUOUS)
        run.length = recipe_value(recipe, 0, 0);
    if (recipe->argument_count != 3)
        return run;
    int64_t distance = recipe_value(recipe, 2, index);
    if (recipe->arguments[2].kind == ARGUMENT_COUNT)
        distance = product(bounds, distance, run.type->extent);
    run.length = recipe_value(recipe, 1, recipe->arguments[1].length > 1 ? index : 0);
    if (recipe->combiner == TN_COMBINER_VECTOR || recipe->combiner == TN_COMBINER_HVECTOR) {
        run.count = recipe_value(recipe, 0, 0);
        run.stride = distance;
    } else {
        run.displacement = distance;
    }
    return run;
}

/* Takes in `count` elements of `type`, which start at displacements from `lowest` to `highest`. */
static void include_elements(struct bounds *bounds, const struct datatype *type, int64_t count,
                             int64_t lowest, int64_t highest)
{
    if (type->size) {
        int64_t lower = sum(bounds, lowest, type->true_lower);
        int64_t upper = sum(bounds, highest, type->true_lower + type->true_extent);
        int64_t padded = type->marked_upper ? upper : sum(bounds, highest, type->lower + type->extent);
        bounds->padded_upper = bounds->size ? larger(bounds->padded_upper, padded) : padded;
        bounds->true_lower = bounds->size ? smaller(bounds->true_lower, lower) : lower;
        bounds->true_upper = bounds->size ? larger(bounds->true_upper, upper) : upper;
        bounds->size = sum(bounds, bounds->size, product(bounds, count, type->size));
        bounds->alignment = (uint8_t)larger(bounds->alignment, type->alignment);
    }
    if (type->marked_lower) {
        int64_t lower = sum(bounds, lowest, type->lower);
        bounds->lower = bounds->marked_lower ? smaller(bounds->lower, lower) : lower;
        bounds->marked_lower = true;
    }
    if (type->marked_upper) {
        int64_t upper = sum(bounds, highest, type->lower + type->extent);
        bounds->upper = bounds->marked_upper ? larger(bounds->upper, upper) : upper;
        bounds->marked_upper = true;
    }
}

static void include_run(struct bounds *bounds, struct run run)
{
    if (run.count == 0 || run.length == 0)
        return;
    int64_t within = product(bounds, run.length - 1, run.type->extent);
    int64_t across = product(bounds, run.count - 1, run.stride);
    include_elements(bounds, run.type, product(bounds, run.count, run.length),
                     sum(bounds, run.displacement, sum(bounds, smaller(within, 0), smaller(across, 0))),
                     sum(bounds, run.displacement, sum(bounds, larger(within, 0), larger(across, 0))));
}

static void mark_bounds(struct bounds *bounds, int64_t lower, int64_t extent)
{
    bounds->lower = lower;
    bounds->upper = sum(bounds, lower, extent);
    bounds->marked_lower = bounds->marked_upper = true;
}

static void include_array(struct bounds *bounds, const struct recipe *recipe)
{
    const struct datatype *old = recipe->types[0];
    struct selection selection = array_selection(recipe);
    int64_t first = product(bounds, selection.first, old->extent);
    int64_t last = product(bounds, selection.last, old->extent);
    if (selection.selected)
        include_elements(bounds, old, selection.selected, smaller(first, last), larger(first, last));
    mark_bounds(bounds, 0, product(bounds, selection.whole, old->extent));
}

/* A bound that no marker sets comes from the data, and the upper one is then padded for alignment.
 * The standard's formula would cut into the padding of a misaligned part. MPICH and Open MPI keep it, and
 * programs rely on a type's covering the extents of its parts. */
static void settle_unmarked_bounds(struct bounds *bounds)
{
    if (!bounds->marked_lower) {
        bounds->lower = bounds->true_lower;
        if (bounds->marked_upper)
            bounds->lower = bounds->size ? smaller(bounds->lower, bounds->upper) : bounds->upper;
    }
    if (!bounds->marked_upper) {
        bounds->upper = bounds->size ? larger(bounds->padded_upper, bounds->lower) : bounds->lower;
        int64_t excess = difference(bounds, bounds->upper, bounds->lower) % bounds->alignment;
        bounds->upper = sum(bounds, bounds->upper, excess ? bounds->alignment - excess : 0);
    }
}

/* Returns false if something does not fit in 64 bits. */
static bool set_bounds(struct datatype *type, const struct recipe *recipe)
{
    struct bounds bounds = {.alignment = 1};
    if (is_array(recipe))
        include_array(&bounds, recipe);
    else
        for (int64_t i = 0; i < run_count(recipe); i++)
            include_run(&bounds, run_at(recipe, i, &bounds));
    if (recipe->combiner == TN_COMBINER_RESIZED)
        mark_bounds(&bounds, recipe_value(recipe, 0, 0), recipe_value(recipe, 1, 0));
    settle_unmarked_bounds(&bounds);
    type->size = bounds.size;
    type->lower = bounds.lower;
    type->extent = difference(&bounds, bounds.upper, bounds.lower);
    type->true_lower = bounds.true_lower;
    type->true_extent = difference(&bounds, bounds.true_upper, bounds.true_lower);
    type->marked_lower = bounds.marked_lower;
    type->marked_upper = bounds.marked_upper;
    type->alignment = bounds.alignment;
    return !bounds.overflow;
}

static void set_struct_signature(struct datatype *type, const struct recipe *recipe)
{
    struct field *fields = NEW_ARRAY(struct field, recipe->type_count);
    int64_t count = 0;
    for (int64_t i = 0; i < recipe->type_count; i++) {
        const struct datatype *member = recipe->types[i];
        int64_t length = recipe_value(recipe, 1, i);
        if (length == 0 || member->size == 0)
            continue;
        if (count == 0 || fields[count - 1].unit != member->unit)
            fields[count++].unit = member->unit;
        fields[count - 1].count += length * (member->size / member->unit->size);
        tally_add(&type->tally, &member->tally, length);
    }
    if (count > 1) {
        type->unit = type;
        type->fields = fields;
        type->field_count = count;
        return;
    }
    type->unit = count ? fields[0].unit : datatype_predefined(TN_BYTE);
    type->basic = type->unit->basic;
    free(fields);
}

static void set_signature(struct datatype *type, const struct recipe *recipe)
{
    if (recipe->combiner == TN_COMBINER_STRUCT) {
        set_struct_signature(type, recipe);
        return;
    }
    const struct datatype *old = recipe->types[0];
    type->unit = old->unit;
    type->basic = old->basic;
    if (type->size)
        tally_add(&type->tally, &old->tally, type->size / old->size);
}

static struct shape shape_of_runs(const struct recipe *recipe)
{
    struct shape_list list = {0};
    struct bounds checked = {0};
    struct shape block = {0};
    struct run previous = {0};
    for (int64_t i = 0; i < run_count(recipe); i++) {
        struct run run = run_at(recipe, i, &checked);
        if (run.count == 0 || run.length == 0)
            continue;
        /* Equal blocks share one layout. */
        if (run.type != previous.type || run.length != previous.length) {
            layout_release(block.layout);
            block = shape_repeat(shape_share(run.type->shape, 0), run.length, run.type->extent);
            previous = run;
        }
        shape_list_append(&list, shape_repeat(shape_share(block, run.displacement), run.count, run.stride));
    }
    layout_release(block.layout);
    return shape_list_finish(&list);
}

void datatype_set_shape(struct datatype *type, struct shape shape)
{
    type->shape = shape;
    type->contiguous = type->size == 0 || (!shape.layout && type->extent == type->size);
    if (!type->contiguous)
        type->elements = shape_repeat_endlessly(shape_share(shape, 0), type->extent);
}

int datatype_build(struct recipe *recipe, struct datatype **result)
{
    struct datatype *type = NEW(struct datatype);
    for (int64_t i = 0; i < recipe->type_count; i++)
        type->depth = (int)larger(type->depth, recipe->types[i]->depth + 1);
    int error = TN_SUCCESS;
    if (type->depth > DATATYPE_DEPTH_LIMIT)
        error = fail(TN_ERR_TYPE, "datatypes may be nested %d deep; join many parts with one constructor",
                     DATATYPE_DEPTH_LIMIT);
    else if (!set_bounds(type, recipe))
        error = fail(TN_ERR_VALUE_TOO_LARGE, "the size or the bounds of the datatype do not fit in 64 bits");
    if (error) {
        recipe_release(recipe);
        free(type);
        return error;
    }
    type->recipe = recipe;
    set_signature(type, recipe);
    datatype_set_shape(type, is_array(recipe) ? array_shape(recipe) : shape_of_runs(recipe));
    object_register(&type->object, OBJECT_DATATYPE);
    *result = type;
    return TN_SUCCESS;
}
