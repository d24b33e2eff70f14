/* The one libfabric endpoint of a process. */
#pragma once

#include "transport/ofi/ofi.h"

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

extern struct fabric {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int descriptor; /* of the completion queue, or -1 if the provider has no wait object */
    struct ofi_card card;
    const char *(*describe_error)(int error);
} fabric;

/* Fails through `fail`. */
int fabric_open(bool hardware_only);
