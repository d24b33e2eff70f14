/* The checks of collectives' buffers that are not on the hot path. */
#include "coll/arguments.h"

#include <inttypes.h>

int data_examine(const char *role, const void *buffer, int64_t count, const struct datatype *type)
{
    if (count < 0)
        return fail(TN_ERR_COUNT, "a %s count is %" PRId64 "; it must not be negative", role, count);
    if (!type && count == 0)
        return TN_SUCCESS;
    if (!type)
        return fail(TN_ERR_TYPE, "a %s datatype is null or not a valid handle", role);
    if (!type->committed)
        return fail(TN_ERR_TYPE, "a %s datatype is not committed; call MPI_Type_commit first", role);
    int64_t bytes;
    int error = datatype_bytes(type, count, &bytes);
    if (error || bytes == 0)
        return error;
    if (buffer == TN_IN_PLACE)
        return fail(TN_ERR_BUFFER, "the %s buffer may not be MPI_IN_PLACE on this rank and communicator",
                    role);
    if (!buffer && type->true_lower == 0)
        return fail(TN_ERR_BUFFER, "the %s buffer is a null pointer, but its count is %" PRId64, role, count);
    return TN_SUCCESS;
}

int data_take_spread(struct data *data, const char *role, const void *buffer, const struct spread *spread,
                     struct datatype *type)
{
    if (spread->length > 0 && (!spread->counts.values || !spread->displacements.values))
        return fail(TN_ERR_ARG, "the array of %s counts or displacements is a null pointer", role);
    for (int i = 0; i < spread->length; i++) {
        struct data block;
        /* With MPI_BOTTOM, it is the displacement that makes the address. */
        const void *address = buffer ? buffer : address_at(NULL, counts_at(spread->displacements, i));
        int error = data_take(&block, role, address, counts_at(spread->counts, i),
                              spread->types ? spread->types[i] : type);
        if (error)
            return error;
    }
    *data = (struct data){(void *)buffer, type ? type : datatype_predefined(TN_BYTE), 0, spread};
    return TN_SUCCESS;
}

int fail_for_collision(const char *role)
{
    return fail(TN_ERR_BUFFER,
                "the send and receive buffers are the same; pass MPI_IN_PLACE as the %s buffer", role);
}

void call_agree_on_blocks(struct call *call, struct data blocks)
{
    for (int rank = 0; !comm_is_inter(call->comm) && rank < call->comm->size; rank++)
        call->salt = call->salt * 1000003 + (uint32_t)data_bytes(data_block(blocks, rank));
}
