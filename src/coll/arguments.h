/* Checks a collective's buffers and describes them as data. `role` is "send" or "receive". */
#pragma once

#include "base/error.h"
#include "coll/collective.h"

/* Names what is wrong with a buffer, if anything is. */
COLD int data_examine(const char *role, const void *buffer, int64_t count, const struct datatype *type);

/* Takes a buffer that holds `count` elements, once or for each rank. A block of none may have no type. */
ALWAYS_INLINE int data_take(struct data *data, const char *role, const void *buffer, int64_t count,
                            struct datatype *type)
{
    *data = data_of(buffer, count, likely(type) ? type : datatype_predefined(TN_BYTE));
    bool plainly_right = type && type->committed && (uintptr_t)buffer > (uintptr_t)TN_IN_PLACE &&
                         (uint64_t)(count | type->size) <= INT32_MAX;
    return likely(plainly_right) ? TN_SUCCESS : data_examine(role, buffer, count, type);
}

/* Takes the blocks of a v form, or with a null `type` those of a w form. */
int data_take_spread(struct data *data, const char *role, const void *buffer, const struct spread *spread,
                     struct datatype *type);

static inline struct spread spread_of(struct counts counts, struct counts displacements, int length)
{
    return (struct spread){counts, displacements, NULL, length};
}

/* Adds the sizes of a v form's blocks to what the ranks compare, where each rank knows them all. */
void call_agree_on_blocks(struct call *call, struct data blocks);

/* A v or w form's buffer as the user passed it. */
struct spread_argument {
    const void *buffer;
    struct spread spread;
    struct datatype *type;
};

static inline bool data_collide(struct data a, struct data b)
{
    return unlikely(data_start(a) == data_start(b)) && data_bytes(a) && data_bytes(b);
}

COLD int fail_for_collision(const char *role);

/* For a rank's own block, which MPI_IN_PLACE may stand for on an intra-communicator. */
ALWAYS_INLINE int data_take_own(struct call *call, struct data *data, const char *role, const void *buffer,
                                int64_t count, struct datatype *type, struct data place)
{
    call->in_place = buffer == TN_IN_PLACE && !comm_is_inter(call->comm);
    if (call->in_place) {
        *data = place;
        return TN_SUCCESS;
    }
    int error = data_take(data, role, buffer, count, type);
    bool collide = !error && data_collide(*data, place) && call->mode != INTERNAL;
    return unlikely(collide) ? fail_for_collision(role) : error;
}

/* Checks a reduction's operation, once `call->goal.in` is taken. */
ALWAYS_INLINE int call_take_op(struct call *call, struct op *op, const struct datatype *type)
{
    call->op = op;
    if (unlikely(!type))
        return fail(TN_ERR_TYPE, "the datatype is null or not a valid handle");
    if (unlikely(!op))
        return fail(TN_ERR_OP, "the operation is null or not a valid handle");
    /* Kernels read packed data as it comes. */
    if (likely(type->contiguous && type->basic && type->basic->contiguous && op->commutative))
        call->kernel = op_kernel(op, type);
    return likely(call->kernel) ? TN_SUCCESS : op_check(op, type);
}

/* The buffers and the operation of a reduction whose result comes to this rank. */
ALWAYS_INLINE int call_take_reduction(struct call *call, const void *in, void *out, int64_t count,
                                      struct datatype *type, struct op *op)
{
    struct goal *goal = &call->goal;
    int error = data_take(&goal->out, "receive", out, count, type);
    if (!error)
        error = data_take_own(call, &goal->in, "send", in, count, type, goal->out);
    if (error)
        return error;
    goal->bytes = data_bytes(goal->in);
    return call_take_op(call, op, type);
}

ALWAYS_INLINE struct call call_of(enum collective_kind kind, struct comm *comm, int root,
                                  enum collective_mode mode)
{
    return (struct call){{kind, root, 0, data_empty(), data_empty()}, comm, NULL, NULL, mode, false, 0};
}

ALWAYS_INLINE bool call_is_root(const struct call *call)
{
    return call->goal.root == (comm_is_inter(call->comm) ? TN_ROOT : call->comm->rank);
}

/* The block that this rank gives to the root or gets from it, if any. Only the root has `blocks`. */
ALWAYS_INLINE int call_take_rooted_block(struct call *call, struct data *data, const char *role,
                                         const void *buffer, int64_t count, struct datatype *type,
                                         struct data blocks)
{
    if (call->goal.root < 0)
        return TN_SUCCESS;
    if (!call_is_root(call))
        return data_take(data, role, buffer, count, type);
    return data_take_own(call, data, role, buffer, count, type, data_block(blocks, call->goal.root));
}
