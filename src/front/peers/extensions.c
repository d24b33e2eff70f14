/* The extensions that MPICH and Open MPI share. */
#include "front/peers/extensions.h"

#include "base/error.h"
#include "front/entry.h"

int refuse_extension(const char *name)
{
    return finish(NULL, name,
                  fail(TN_ERR_UNSUPPORTED_OPERATION,
                       "%s is an extension of another MPI, which Tern does not have", name));
}

ANSWERS_NO(MPIX_Query_cuda_support);

UNSUPPORTED(MPIX_Comm_agree);
UNSUPPORTED(MPIX_Comm_failure_ack);
UNSUPPORTED(MPIX_Comm_failure_get_acked);
UNSUPPORTED(MPIX_Comm_get_failed);
UNSUPPORTED(MPIX_Comm_revoke);
UNSUPPORTED(MPIX_Comm_shrink);
