/* MPI_Allreduce with other types and operations than a sum of doubles. */
#include "sweep.h"

static void add_doubles(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)inout)[i] += ((double *)in)[i];
}

static void create_commutative(struct point *point)
{
    MPI_Op_create(add_doubles, true, &point->op);
}

static void create_ordered(struct point *point)
{
    MPI_Op_create(add_doubles, false, &point->op);
}

static void free_op(struct point *point)
{
    MPI_Op_free(&point->op);
}

#define OF(name, operation) call_allreduce, expect_reduced, .element = &name##_element, .op = operation

const struct operation reduction_operations[] = {
    {"sum_short", OF(short, MPI_SUM)},
    {"sum_int", OF(int, MPI_SUM)},
    {"sum_float", OF(float, MPI_SUM)},
    {"sum_long_double", OF(long_double, MPI_SUM)},
    {"sum_complex", OF(complex, MPI_SUM)},
    {"prod_double", OF(double, MPI_PROD)},
    {"max_double", OF(double, MPI_MAX)},
    {"max_byte", OF(byte, MPI_MAX)},
    {"min_int64", OF(int64, MPI_MIN)},
    {"land_int", OF(int, MPI_LAND)},
    {"bor_int64", OF(int64, MPI_BOR)},
    {"bxor_byte", OF(byte, MPI_BXOR)},
    {"maxloc_double", OF(double_int, MPI_MAXLOC)},
    {"user_commutative", OF(double, MPI_SUM), .prepare = create_commutative, .finish = free_op},
    {"user_ordered", OF(double, MPI_SUM), .prepare = create_ordered, .finish = free_op},
    {0},
};
