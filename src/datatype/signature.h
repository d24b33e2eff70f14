/* Type signatures: the sequence of numbers in a type, wherever they lie. */
#pragma once

#include "datatype/datatype.h"

/* A run in a mixed signature. */
struct field {
    const struct datatype *unit;
    int64_t count;
};

static inline void tally_add(struct tally *sum, const struct tally *part, int64_t times)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        sum->of[measure] += times * part->of[measure];
    sum->hash += (uint32_t)times * part->hash;
}

/* The tally of as many whole numbers, from the start of an array of `type`, as `amount` of `measure` holds.
 */
struct tally signature_prefix(const struct datatype *type, enum measure measure, int64_t amount);

typedef int signature_visitor(const struct datatype *scalar, int64_t count, void *context);

/* Visits, in order, the runs of equal numbers in the packed bytes from `position` to `end`, neither of which
 * may cut a number. Stops at a visit that returns anything but 0, and returns that. */
int signature_visit(const struct datatype *type, int64_t position, int64_t end, signature_visitor *visit,
                    void *context);
