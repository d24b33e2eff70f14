/* Keeps constructors' arguments, and gives them back as envelopes and contents. */
#include "datatype/recipe.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>

static int64_t stored_bytes(const struct argument *argument)
{
    return round_up(argument->length * argument->values.width, sizeof(int64_t));
}

struct recipe *recipe_make(int combiner, const struct argument arguments[], int argument_count,
                           struct datatype *const types[], int64_t type_count, bool large)
{
    int64_t bytes = (int64_t)(sizeof(struct recipe) + argument_count * sizeof(struct argument) +
                              type_count * sizeof(struct datatype *));
    for (int i = 0; i < argument_count; i++)
        bytes += stored_bytes(&arguments[i]);
    struct recipe *recipe = allocate(bytes);
    *recipe = (struct recipe){.references = 1,
                              .combiner = combiner,
                              .large = large,
                              .argument_count = argument_count,
                              .type_count = type_count,
                              .types = (struct datatype **)(recipe->arguments + argument_count)};
    for (int64_t i = 0; i < type_count; i++) {
        recipe->types[i] = types[i];
        datatype_retain(types[i]);
    }
    char *values = (char *)(recipe->types + type_count);
    for (int i = 0; i < argument_count; values += stored_bytes(&arguments[i++])) {
        recipe->arguments[i] = arguments[i];
        recipe->arguments[i].values.values = values;
        if (arguments[i].length)
            memcpy(values, arguments[i].values.values, arguments[i].length * arguments[i].values.width);
    }
    return recipe;
}

void recipe_release(struct recipe *recipe)
{
    /* Pairs with itself: the thread that frees comes after every other holder's reads. */
    if (!recipe || atomic_fetch_sub_explicit(&recipe->references, 1, memory_order_acq_rel) != 1)
        return;
    for (int64_t i = 0; i < recipe->type_count; i++)
        datatype_release(recipe->types[i]);
    free(recipe);
}

enum output {
    INTEGERS,
    ADDRESSES,
    LARGE_COUNTS,
    DATATYPES,
    OUTPUT_COUNT
};

static enum output output_of(const struct recipe *recipe, const struct argument *argument)
{
    if (argument->kind != ARGUMENT_INT && recipe->large)
        return LARGE_COUNTS;
    return argument->kind == ARGUMENT_ADDRESS ? ADDRESSES : INTEGERS;
}

static void count_outputs(const struct recipe *recipe, int64_t lengths[OUTPUT_COUNT])
{
    for (int i = 0; i < recipe->argument_count; i++)
        lengths[output_of(recipe, &recipe->arguments[i])] += recipe->arguments[i].length;
    lengths[DATATYPES] = recipe->type_count;
}

int api_type_get_envelope(struct datatype *type, int64_t *integer_count, int64_t *address_count,
                          int64_t *large_count, int64_t *type_count, int *combiner)
{
    int64_t lengths[OUTPUT_COUNT] = {0};
    if (type->recipe)
        count_outputs(type->recipe, lengths);
    *integer_count = lengths[INTEGERS];
    *address_count = lengths[ADDRESSES];
    *large_count = lengths[LARGE_COUNTS];
    *type_count = lengths[DATATYPES];
    *combiner = type->recipe ? type->recipe->combiner : TN_COMBINER_NAMED;
    return TN_SUCCESS;
}

int api_type_get_contents(struct datatype *type, int64_t max_integers, int64_t max_addresses,
                          int64_t max_large_counts, int64_t max_types, int *integers, int64_t *addresses,
                          int64_t *large_counts, struct datatype **types)
{
    static const char *const names[] = {"integers", "addresses", "large counts", "datatypes"};
    const struct recipe *recipe = type->recipe;
    if (!recipe)
        return fail(TN_ERR_TYPE, "%s is a named datatype, which has no contents", datatype_name(type));
    int64_t lengths[OUTPUT_COUNT] = {0}, filled[OUTPUT_COUNT] = {0};
    count_outputs(recipe, lengths);
    const int64_t room[] = {max_integers, max_addresses, max_large_counts, max_types};
    struct counts_out outputs[] = {
        {integers, sizeof(int)}, {addresses, sizeof(int64_t)}, {large_counts, sizeof(int64_t)}, {types, 0}};
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (lengths[i] > (outputs[i].values ? room[i] : 0))
            return fail(TN_ERR_ARG, "the contents have %" PRId64 " %s, but their array has room for %" PRId64,
                        lengths[i], names[i], outputs[i].values ? room[i] : 0);
    for (int i = 0; i < recipe->argument_count; i++) {
        enum output output = output_of(recipe, &recipe->arguments[i]);
        for (int64_t j = 0; j < recipe->arguments[i].length; j++)
            counts_set(outputs[output], filled[output]++, recipe_value(recipe, i, j));
    }
    for (int64_t i = 0; i < recipe->type_count; i++)
        types[i] = datatype_clone(recipe->types[i]);
    return TN_SUCCESS;
}
