/* The libfabric transport, for InfiniBand, RoCE, EFA and Slingshot. It opens beside TCP, whose connections
 * notice a lost host and carry the traffic of any pair that has no provider in common. */
#pragma once

#include "transport/network.h"

enum {
    OFI_ADDRESS_LIMIT = 256
};

/* What follows TCP's part of a rank's card. */
struct ofi_card {
    uint64_t provider; /* a hash of its name and protocol; 0 if the rank has none */
    uint64_t address_bytes;
    char address[OFI_ADDRESS_LIMIT];
};

extern const struct network ofi_network;

/* Loads libfabric and opens an endpoint. Fails through `fail`. */
int ofi_open(const struct network_user *user, bool hardware_only, struct ofi_card *card);

void ofi_set_finished(bool finished);
