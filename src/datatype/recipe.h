/* A recipe is a constructor's arguments, kept for MPI_Type_get_contents. Derived types are built from their
 * recipes, so the same code also builds a type as it lies in a file of another data representation. */
#pragma once

#include "datatype/datatype.h"

enum argument_kind {
    ARGUMENT_INT,    /* an int in both forms of the constructor */
    ARGUMENT_COUNT,  /* an int, or a large count */
    ARGUMENT_ADDRESS /* an MPI_Aint, or a large count */
};

/* A scalar is an array of one. */
struct argument {
    enum argument_kind kind;
    int64_t length;
    struct counts values;
};

struct recipe {
    _Atomic int references;
    int combiner, argument_count;
    bool large;
    int64_t type_count;
    struct datatype **types;
    struct argument arguments[]; /* in the constructor's order */
};

static inline int64_t recipe_value(const struct recipe *recipe, int argument, int64_t index)
{
    return counts_at(recipe->arguments[argument].values, index);
}

/* Copies the arguments and retains the types. */
struct recipe *recipe_make(int combiner, const struct argument arguments[], int argument_count,
                           struct datatype *const types[], int64_t type_count, bool large);
void recipe_release(struct recipe *recipe);

/* Makes a type from a recipe with valid arguments, which it takes over even when it fails. */
int datatype_build(struct recipe *recipe, struct datatype **result);

/* The shape of an MPI_Type_create_subarray or MPI_Type_create_darray. */
struct shape array_shape(const struct recipe *recipe);

/* How many elements of the array's old type it selects, and the first and the last of them. */
struct selection {
    int64_t whole, selected, first, last;
};
struct selection array_selection(const struct recipe *recipe);

/* Gives a type whose size and extent are set its shape, which it takes over. */
void datatype_set_shape(struct datatype *type, struct shape shape);

/* A committed type of bytes with no recipe, which takes over `shape`. */
struct datatype *datatype_of_shape(struct shape shape, int64_t extent);

/* A new handle for an equal type with the same envelope; a predefined type is its own. */
struct datatype *datatype_clone(struct datatype *type);
