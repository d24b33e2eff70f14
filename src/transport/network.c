/* Chooses the network that a job's ranks use between them. */
#include "transport/network.h"

#include "base/error.h"

int network_open_for_job(UNUSED const struct network_user *user, UNUSED const struct network **network)
{
    return fail(TN_ERR_UNSUPPORTED_OPERATION, "this build has no network transport");
}

void network_set_finished(UNUSED bool finished)
{
}
