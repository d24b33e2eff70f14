/* Converts the arguments that are neither handles, statuses nor callbacks. */
#pragma once

#include "front/front.h"

#include <limits.h>

ALWAYS_INLINE int narrow(int64_t value)
{
    return likely(value >= INT_MIN && value <= INT_MAX) ? (int)value : MPI_UNDEFINED;
}

CONVERSION void *buffer_in(const void *buffer)
{
    if (likely(buffer != MPI_IN_PLACE && buffer != MPI_BUFFER_AUTOMATIC))
        return (void *)buffer;
    return buffer == MPI_IN_PLACE ? TN_IN_PLACE : TN_BUFFER_AUTOMATIC;
}

static inline void detached_out(void **buffer)
{
    if (*buffer == TN_BUFFER_AUTOMATIC)
        *buffer = MPI_BUFFER_AUTOMATIC;
}

static inline int *weights_in(const int *weights)
{
    if (weights == MPI_UNWEIGHTED)
        return TN_UNWEIGHTED;
    return weights == MPI_WEIGHTS_EMPTY ? TN_WEIGHTS_EMPTY : (int *)weights;
}

/* Applies `convert` to each element. The arrays may be the same one. */
void translate(int to[], const int from[], int64_t count, int (*convert)(int));

/* Copies as much of a string as fits, and returns the length of the copy. */
int string_out(char *to, int capacity, const char *from);

/* Zero if the communicator has no topology. */
int indegree_of(const struct comm *comm);
int outdegree_of(const struct comm *comm);

struct envelope {
    int64_t integers, addresses, large_counts, datatypes;
    int combiner;
};

struct envelope envelope_of(struct datatype *type);

/* Converts the constants among the integers that MPI_Type_get_contents gave for this type. */
void contents_out(struct datatype *type, int integers[]);
