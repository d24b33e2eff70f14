/* Reduction operations. */
#pragma once

#include "api/constants.h"
#include "datatype/datatype.h"

struct op {
    struct object object;
    bool commutative;
    uint8_t operation;    /* of a predefined one: see datatype/reduce_kernels.h */
    struct callback user; /* its function is NULL for a predefined operation */
};

/* out[i] = left[i] op right[i], for elements of one predefined type. `out` may be either input.
 * Elements lie an extent apart, and the padding of pairs is left alone. MPI_REPLACE gives `left`. */
typedef void reduce_kernel(void *out, const void *left, const void *right, int64_t count);

static inline struct op *op_predefined(int handle)
{
    return (struct op *)low_handles[handle];
}

void op_release(struct op *op);

static inline void op_retain(struct op *op)
{
    object_retain(&op->object);
}

enum {
    OPERATION_LIMIT = 16,
    NAMED_TYPE_LIMIT = 256
};

/* By operation and named type, and NULL until that pair is first used. */
extern _Atomic(reduce_kernel *) op_known_kernels[OPERATION_LIMIT][NAMED_TYPE_LIMIT];
reduce_kernel *op_find_kernel(const struct op *op, const struct datatype *type);

/* The kernel of a predefined operation (MPI_REPLACE and MPI_NO_OP too) on a type's basic type, or NULL. */
ALWAYS_INLINE reduce_kernel *op_kernel(const struct op *op, const struct datatype *type)
{
    uint32_t index = type ? (uint32_t)type->object.handle - TN_DATATYPE_NULL : 0;
    reduce_kernel *known =
        likely(index < NAMED_TYPE_LIMIT && !op->user.function)
            ? atomic_load_explicit(&op_known_kernels[op->operation][index], memory_order_relaxed)
            : NULL;
    return likely(known) ? known : op_find_kernel(op, type);
}

/* Such as "MPI_SUM". */
const char *op_name(const struct op *op);

/* Fails with MPI_ERR_OP unless a collective may apply `op` to `type`. */
int op_check(const struct op *op, const struct datatype *type);

/* inout[i] = in[i] op inout[i], for any operation and any type that passed `op_check`. A user's operation
 * must be applied on an application thread with no lock held. */
void op_apply(const struct op *op, const void *in, void *inout, int64_t count, struct datatype *type);
