/* Fortran's kinds: the types for a size, and for a precision and a range as gfortran selects them. */
#include "api/bodies.h"
#include "base/error.h"
#include "datatype/recipe.h"

#include <float.h>
#include <pthread.h>
#include <search.h>

int api_type_match_size(int typeclass, int size, struct datatype **type)
{
    static const struct {
        int typeclass, handles[5];
    } classes[] = {
        {TN_TYPECLASS_INTEGER, {TN_INTEGER1, TN_INTEGER2, TN_INTEGER4, TN_INTEGER8, TN_INTEGER16}},
        {TN_TYPECLASS_REAL, {TN_REAL2, TN_REAL4, TN_REAL8, TN_REAL16}},
        {TN_TYPECLASS_COMPLEX, {TN_COMPLEX4, TN_COMPLEX8, TN_COMPLEX16, TN_COMPLEX32}},
        {TN_TYPECLASS_LOGICAL, {TN_LOGICAL1, TN_LOGICAL2, TN_LOGICAL4, TN_LOGICAL8, TN_LOGICAL16}},
    };
    for (int i = 0; i < LENGTH_OF(classes); i++) {
        if (classes[i].typeclass != typeclass)
            continue;
        for (int j = 0; j < LENGTH_OF(classes[i].handles) && classes[i].handles[j]; j++) {
            if (datatype_predefined(classes[i].handles[j])->size == size) {
                *type = datatype_predefined(classes[i].handles[j]);
                return TN_SUCCESS;
            }
        }
        return fail(TN_ERR_ARG, "no Fortran type of this class has %d bytes", size);
    }
    return fail(TN_ERR_ARG,
                "the class must be MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL or MPI_TYPECLASS_COMPLEX");
}

static int compare_kinds(const void *first, const void *second)
{
    const struct recipe *a = ((const struct datatype *)first)->recipe;
    const struct recipe *b = ((const struct datatype *)second)->recipe;
    if (a->combiner != b->combiner)
        return a->combiner - b->combiner;
    return memcmp(a->arguments[0].values.values, b->arguments[0].values.values,
                  a->arguments[0].length * sizeof(int));
}

/* Kinds cannot be freed, so each set of parameters is made once. */
static int find_kind(int combiner, const int parameters[], int count, int handle, struct datatype **result)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *kinds;
    struct datatype *kind;
    int error = datatype_dup(datatype_predefined(handle), &kind);
    if (error)
        return error;
    recipe_release(kind->recipe);
    kind->recipe = recipe_make(combiner, &(struct argument){ARGUMENT_INT, count, {parameters, sizeof(int)}},
                               1, NULL, 0, false);
    kind->permanent = true;
    pthread_mutex_lock(&lock);
    struct datatype **known = tsearch(kind, &kinds, compare_kinds);
    *result = known ? *known : kind;
    pthread_mutex_unlock(&lock);
    if (*result != kind)
        datatype_release(kind);
    return TN_SUCCESS;
}

static int find_real_kind(int combiner, int precision, int range, struct datatype **result)
{
    static const struct {
        int precision, range, real, complex;
    } kinds[] = {
        {FLT_DIG, -FLT_MIN_10_EXP, TN_REAL4, TN_COMPLEX8},
        {DBL_DIG, -DBL_MIN_10_EXP, TN_REAL8, TN_COMPLEX16},
        {LDBL_DIG, -LDBL_MIN_10_EXP, TN_LONG_DOUBLE, TN_C_LONG_DOUBLE_COMPLEX},
        {33, 4931, TN_REAL16, TN_COMPLEX32},
    };
    if (precision == TN_UNDEFINED && range == TN_UNDEFINED)
        return fail(TN_ERR_ARG, "the precision and the range are both MPI_UNDEFINED; give at least one");
    for (int i = 0; i < LENGTH_OF(kinds); i++)
        if (precision <= kinds[i].precision && range <= kinds[i].range)
            return find_kind(combiner, (int[]){precision, range}, 2,
                             combiner == TN_COMBINER_F90_REAL ? kinds[i].real : kinds[i].complex, result);
    return fail(TN_ERR_ARG, "no real kind has precision %d and range %d; the most are 33 and 4931", precision,
                range);
}

int api_type_create_f90_real(int precision, int range, struct datatype **result)
{
    return find_real_kind(TN_COMBINER_F90_REAL, precision, range, result);
}

int api_type_create_f90_complex(int precision, int range, struct datatype **result)
{
    return find_real_kind(TN_COMBINER_F90_COMPLEX, precision, range, result);
}

int api_type_create_f90_integer(int range, struct datatype **result)
{
    static const struct {
        int range, handle;
    } kinds[] = {{2, TN_INTEGER1}, {4, TN_INTEGER2}, {9, TN_INTEGER4}, {18, TN_INTEGER8}, {38, TN_INTEGER16}};
    for (int i = 0; i < LENGTH_OF(kinds); i++)
        if (range <= kinds[i].range)
            return find_kind(TN_COMBINER_F90_INTEGER, &range, 1, kinds[i].handle, result);
    return fail(TN_ERR_ARG, "no integer kind has range %d; the most is 38", range);
}
