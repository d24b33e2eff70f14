/* Walks type signatures, and counts what a status says was received. */
#include "datatype/signature.h"

#include "api/bodies.h"
#include "base/error.h"

#include <inttypes.h>

struct tally signature_prefix(const struct datatype *type, enum measure measure, int64_t amount)
{
    struct tally sum = {0};
    if (type->size == 0)
        return sum;
    tally_add(&sum, &type->unit->tally, amount / type->unit->tally.of[measure]);
    /* What is left is less than the fields that are being walked hold, so the walk cannot pass their end. */
    for (const struct field *field = type->unit->fields; field && sum.of[measure] < amount;) {
        const struct datatype *unit = field->unit;
        int64_t whole = smaller(field->count, (amount - sum.of[measure]) / unit->tally.of[measure]);
        tally_add(&sum, &unit->tally, whole);
        field = whole == field->count ? field + 1 : unit->fields;
    }
    return sum;
}

uint32_t datatype_signature(const struct datatype *type, int64_t bytes)
{
    return signature_prefix(type, MEASURE_BYTES, bytes).hash;
}

int signature_visit(const struct datatype *type, int64_t position, int64_t end, signature_visitor *visit,
                    void *context)
{
    const struct datatype *unit = type->unit;
    if (position >= end)
        return 0;
    if (!unit->fields)
        return visit(unit, (end - position) / unit->size, context);
    int64_t start = position - position % unit->size;
    for (int64_t i = 0; start < end; i = i + 1 < unit->field_count ? i + 1 : 0) {
        const struct field *field = &unit->fields[i];
        int64_t bytes = field->count * field->unit->size;
        int result = signature_visit(field->unit, larger(position - start, 0), smaller(end - start, bytes),
                                     visit, context);
        if (result)
            return result;
        start += bytes;
    }
    return 0;
}

int api_get_count(const struct status *status, struct datatype *type, int64_t *count)
{
    if (type->size == 0)
        *count = status->bytes ? TN_UNDEFINED : 0;
    else
        *count = status->bytes % type->size ? TN_UNDEFINED : status->bytes / type->size;
    return TN_SUCCESS;
}

int api_get_elements(const struct status *status, struct datatype *type, int64_t *count)
{
    struct tally tally = signature_prefix(type, MEASURE_BYTES, status->bytes);
    *count = tally.of[MEASURE_BYTES] == status->bytes ? tally.of[MEASURE_ELEMENTS] : TN_UNDEFINED;
    return TN_SUCCESS;
}

int api_status_set_elements(struct status *status, struct datatype *type, int64_t count)
{
    int64_t bytes;
    if (count < 0)
        return fail(TN_ERR_COUNT, "the count is %" PRId64 "; it must not be negative", count);
    int error = type->size ? datatype_bytes(type, count / type->tally.of[MEASURE_ELEMENTS], &bytes) : 0;
    if (!error)
        status->bytes = signature_prefix(type, MEASURE_ELEMENTS, count).of[MEASURE_BYTES];
    return error;
}
