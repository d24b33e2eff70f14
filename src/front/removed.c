/* The calls of MPI 1 that have no modern twin with the same arguments. */
#include "api/bodies.h"
#include "datatype/datatype.h"

int api_type_extent(struct datatype *datatype, int64_t *extent)
{
    *extent = datatype->extent;
    return 0;
}

int api_type_lb(struct datatype *datatype, int64_t *displacement)
{
    *displacement = datatype->lower;
    return 0;
}

int api_type_ub(struct datatype *datatype, int64_t *displacement)
{
    *displacement = datatype->lower + datatype->extent;
    return 0;
}
