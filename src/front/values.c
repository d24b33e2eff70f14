/* The conversions of values.h that need not be inline. */
#include "front/values.h"

#include "coll/neighbours.h"
#include "core/comm.h"

#include <string.h>

void translate(int to[], const int from[], int64_t count, int (*convert)(int))
{
    for (int64_t i = 0; to && i < count; i++)
        to[i] = convert(from[i]);
}

int string_out(char *to, int capacity, const char *from)
{
    size_t length = strnlen(from, capacity - 1);
    memcpy(to, from, length);
    to[length] = '\0';
    return (int)length;
}

int indegree_of(const struct comm *comm)
{
    return comm->topology ? comm->topology->source_count : 0;
}

int outdegree_of(const struct comm *comm)
{
    return comm->topology ? comm->topology->destination_count : 0;
}

struct envelope envelope_of(struct datatype *type)
{
    struct envelope envelope = {0};
    api_type_get_envelope(type, &envelope.integers, &envelope.addresses, &envelope.large_counts,
                          &envelope.datatypes, &envelope.combiner);
    return envelope;
}

void contents_out(struct datatype *type, int integers[])
{
    struct envelope envelope = envelope_of(type);
    if (envelope.combiner != TN_COMBINER_SUBARRAY && envelope.combiner != TN_COMBINER_DARRAY)
        return;
    /* With or without large counts, a darray's integers end: distributions, arguments, grid, order. */
    int *order = &integers[envelope.integers - 1];
    *order = order_out(*order);
    if (envelope.combiner == TN_COMBINER_DARRAY) {
        int64_t dimensions = integers[2];
        int *distributions = order - 3 * dimensions, *arguments = order - 2 * dimensions;
        translate(distributions, distributions, dimensions, distribution_out);
        translate(arguments, arguments, dimensions, darg_out);
    }
}
