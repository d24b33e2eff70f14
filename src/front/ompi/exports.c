/* What Open MPI's library exports beside the standard's functions and the predefined objects. */
#include "abi.h"
#include "front/callers.h"
#include "front/peers/extensions.h"

static int duplicate(MPI_Comm owner, int keyval, void *extra, void *value, void *copy, int *copied)
{
    return duplicate_attribute(owner, keyval, extra, value, copy, copied);
}

static int copy_nothing(UNUSED MPI_Comm owner, UNUSED int keyval, UNUSED void *extra, UNUSED void *value,
                        UNUSED void *copy, int *copied)
{
    *copied = false;
    return MPI_SUCCESS;
}

static int delete_nothing(UNUSED MPI_Comm owner, UNUSED int keyval, UNUSED void *value, UNUSED void *extra)
{
    return MPI_SUCCESS;
}

#define ATTRIBUTE_CALLBACKS(prefix)                                                                          \
    SYNONYM(prefix##_DUP_FN, duplicate);                                                                     \
    SYNONYM(prefix##_NULL_COPY_FN, copy_nothing);                                                            \
    SYNONYM(prefix##_NULL_DELETE_FN, delete_nothing)

ATTRIBUTE_CALLBACKS(OMPI_C_MPI);
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_COMM);
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_TYPE);
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_WIN);

ANSWERS_NO(MPIX_Query_rocm_support);

UNSUPPORTED(MPIX_Comm_ack_failed);
UNSUPPORTED(MPIX_Comm_iagree);
UNSUPPORTED(MPIX_Comm_is_revoked);
UNSUPPORTED(MPI_Session_set_info);
UNSUPPORTED(OMPI_Affinity_str);
