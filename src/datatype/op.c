/* Reduction operations: the objects, and applying one to any datatype. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "datatype/reduce_kernels.h"

enum {
    STAGED_BYTES = 4096
};

static const struct {
    int handle;
    char name[12];
} operations[OPERATION_COUNT] = {
#define OPERATION(name) [OPERATION_##name] = {TN_##name, "MPI_" #name}
    OPERATION(SUM),    OPERATION(PROD),   OPERATION(MIN),     OPERATION(MAX),   OPERATION(BAND),
    OPERATION(BOR),    OPERATION(BXOR),   OPERATION(LAND),    OPERATION(LOR),   OPERATION(LXOR),
    OPERATION(MINLOC), OPERATION(MAXLOC), OPERATION(REPLACE), OPERATION(NO_OP),
};

AT_LOAD static void predefine_operations(void)
{
    static struct op ops[OPERATION_COUNT];
    for (int i = 0; i < OPERATION_COUNT; i++) {
        ops[i].operation = (uint8_t)i;
        ops[i].commutative = i < OPERATION_REPLACE;
        object_predefine(&ops[i].object, OBJECT_OP, operations[i].handle);
    }
}

const char *op_name(const struct op *op)
{
    return op->user.function ? "a user's operation" : operations[op->operation].name;
}

void op_release(struct op *op)
{
    if (object_release(&op->object)) {
        object_unregister(&op->object);
        free(op);
    }
}

_Static_assert((int)OPERATION_COUNT <= OPERATION_LIMIT, "each operation has a row");
_Atomic(reduce_kernel *) op_known_kernels[OPERATION_LIMIT][NAMED_TYPE_LIMIT];

reduce_kernel *op_find_kernel(const struct op *op, const struct datatype *type)
{
    if (op->user.function || !type || !type->basic)
        return NULL;
    reduce_kernel *kernel = reduce_kernel_for(op->operation, type->basic);
    uint32_t index = (uint32_t)type->object.handle - TN_DATATYPE_NULL;
    if (index < NAMED_TYPE_LIMIT)
        atomic_store_explicit(&op_known_kernels[op->operation][index], kernel, memory_order_relaxed);
    return kernel;
}

int op_check(const struct op *op, const struct datatype *type)
{
    if (op->user.function)
        return TN_SUCCESS;
    if (op->operation >= OPERATION_REPLACE)
        return fail(TN_ERR_OP, "%s is only for one-sided calls", op_name(op));
    if (!type->basic)
        return fail(TN_ERR_OP,
                    "%s needs a datatype made of one basic type; use MPI_Op_create for a mixed one",
                    op_name(op));
    if (!op_kernel(op, type) && (type->size || datatype_is_predefined(type)))
        return fail(TN_ERR_OP, "%s is not defined on %s", op_name(op), datatype_name(type->basic));
    return TN_SUCCESS;
}

/* Kernels take arrays of the basic type, which for a pair with padding is not the packed form. */
static void apply_staged(reduce_kernel *kernel, const void *in, void *inout, int64_t bytes,
                         const struct datatype *type)
{
    const struct datatype *basic = type->basic;
    _Alignas(CACHE_LINE) char left[STAGED_BYTES], right[STAGED_BYTES], padded[STAGED_BYTES];
    int64_t step = STAGED_BYTES / basic->extent * basic->size;
    for (int64_t position = 0; position < bytes; position += step) {
        int64_t piece = smaller(step, bytes - position);
        datatype_pack(type, in, position, left, piece);
        datatype_pack(type, inout, position, right, piece);
        if (basic->contiguous) {
            kernel(right, left, right, piece / basic->size);
        } else {
            datatype_unpack(basic, padded, 0, left, piece);
            datatype_unpack(basic, left, 0, right, piece);
            kernel(left, padded, left, piece / basic->size);
            datatype_pack(basic, left, 0, right, piece);
        }
        datatype_unpack(type, inout, position, right, piece);
    }
}

void op_apply(const struct op *op, const void *in, void *inout, int64_t count, struct datatype *type)
{
    if (count == 0)
        return;
    if (op->user.function) {
        op->user.callers->reduce(op->user.function, in, inout, count, type);
        return;
    }
    if (type->size == 0)
        return;
    reduce_kernel *kernel = op_kernel(op, type);
    if (type == type->basic) {
        kernel(inout, in, inout, count);
    } else if (type->contiguous && type->basic->contiguous) {
        void *target = address_at(inout, type->true_lower);
        kernel(target, address_at(in, type->true_lower), target, count * (type->size / type->basic->size));
    } else {
        apply_staged(kernel, in, inout, count * type->size, type);
    }
}

int api_op_create(struct callback function, int commutative, struct op **result)
{
    if (!function.function)
        return fail(TN_ERR_ARG, "the operation's function is a null pointer");
    struct op *op = NEW(struct op);
    op->commutative = commutative;
    op->user = function;
    object_register(&op->object, OBJECT_OP);
    *result = op;
    return TN_SUCCESS;
}

int api_op_free(struct op **op)
{
    if (object_is_predefined(&(*op)->object))
        return fail(TN_ERR_OP, "%s is predefined and cannot be freed", op_name(*op));
    op_release(*op);
    *op = NULL;
    return TN_SUCCESS;
}

int api_op_commutative(struct op *op, int *commutative)
{
    *commutative = op->commutative;
    return TN_SUCCESS;
}

int api_reduce_local(const void *in, void *inout, int64_t count, struct datatype *type, struct op *op)
{
    if (in && in == inout && count && type->size)
        return fail(TN_ERR_BUFFER, "the two buffers are the same; they must not overlap");
    int64_t bytes;
    int error = datatype_bytes(type, count, &bytes);
    if (!error)
        error = op_check(op, type);
    if (!error)
        op_apply(op, in, inout, count, type);
    return error;
}
