/* Takes the place of this folder's other files where libfabric's headers were not installed at build time. */
#include "base/error.h"
#include "transport/ofi/ofi.h"

const struct network ofi_network;

int ofi_open(UNUSED const struct network_user *user, UNUSED bool hardware_only, UNUSED struct ofi_card *card)
{
    return fail(TN_ERR_OTHER, "Tern was built without libfabric's headers; install them and build it again");
}

void ofi_set_finished(UNUSED bool finished)
{
}
