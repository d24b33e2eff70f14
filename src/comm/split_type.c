/* Splitting a communicator by what its members share: memory, a piece of hardware or a process set. */
#include "api/bodies.h"
#include "base/error.h"
#include "comm/communicator.h"
#include "comm/hardware.h"
#include "comm/session.h"

#include <strings.h>

#define RESOURCE_KEY "mpi_hw_resource_type"

static int join_none(struct comm *comm, struct comm **newcomm)
{
    return comm_split(comm, TN_UNDEFINED, 0, NULL, newcomm);
}

/* Programs take a part of the hardware to lie within the ranks that share memory, so ranks that
 * TERN_TRANSPORTS keeps off it count as being on hosts of their own. */
static int split_by_resource(struct comm *comm, enum resource resource, int key, struct comm **newcomm)
{
    int instance = resource < RESOURCE_COUNT ? resource_instance(resource) : RESOURCE_ABSENT;
    /* Ranks that name different resources must not meet. */
    int color = instance < 0 ? TN_UNDEFINED : instance * RESOURCE_COUNT + (int)resource;
    return comm_split(comm, color, key, process_shares_memory, newcomm);
}

static int split_by_memory(struct comm *comm, int key, struct comm **newcomm)
{
    return comm_split(comm, INT32_MAX, key, process_shares_memory, newcomm);
}

static int split_guided(struct comm *comm, const char *name, int key, struct comm **newcomm)
{
    if (!name)
        return join_none(comm, newcomm);
    if (strcasecmp(name, "mpi_shared_memory") == 0)
        return split_by_memory(comm, key, newcomm);
    return split_by_resource(comm, resource_named(name), key, newcomm);
}

static int split_by_process_set(struct comm *comm, const char *name, int key, struct comm **newcomm)
{
    process_test *contains = comm->session ? process_set_test(name) : NULL;
    return contains ? comm_split(comm, INT32_MAX - 1, key, contains, newcomm) : join_none(comm, newcomm);
}

/* Takes the largest resource that divides the communicator. A part that is the whole is so for all members,
 * so they go on or stop together. */
static int split_unguided(struct comm *comm, int key, struct info *info, struct comm **newcomm)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        int instance = resource_instance(resource);
        int color = instance == RESOURCE_SEVERAL ? TN_UNDEFINED : instance - RESOURCE_ABSENT;
        int error = comm_split(comm, color, key, process_shares_memory, newcomm);
        if (error || !*newcomm)
            return error;
        if ((*newcomm)->size < comm->size) {
            if (info)
                info_set(info, RESOURCE_KEY, resource_uri(resource));
            return 0;
        }
        comm_free(newcomm);
    }
    return 0;
}

static int split_by_type(struct comm *comm, int split_type, int key, struct info *info, struct comm **newcomm)
{
    const char *resource = info_get(info, RESOURCE_KEY), *process_set = info_get(info, "mpi_pset_name");
    switch (split_type) {
    case TN_UNDEFINED:
        return join_none(comm, newcomm);
    case TN_COMM_TYPE_SHARED:
        return split_by_memory(comm, key, newcomm);
    case TN_COMM_TYPE_HW_GUIDED:
        return split_guided(comm, resource, key, newcomm);
    case TN_COMM_TYPE_RESOURCE_GUIDED:
        return process_set && !resource ? split_by_process_set(comm, process_set, key, newcomm)
                                        : split_guided(comm, resource, key, newcomm);
    case TN_COMM_TYPE_HW_UNGUIDED:
        return comm_require_intra(comm) ? TN_ERR_COMM : split_unguided(comm, key, info, newcomm);
    default:
        return fail(TN_ERR_ARG, "split type %d is neither an MPI_COMM_TYPE_ constant nor MPI_UNDEFINED",
                    split_type);
    }
}

int api_comm_split_type(struct comm *comm, int split_type, int key, struct info *info, struct comm **newcomm)
{
    int error = split_by_type(comm, split_type, key, info, newcomm);
    if (!error)
        comm_take_hints(*newcomm, info);
    return error;
}

int api_get_hw_resource_info(struct info **hw_info)
{
    *hw_info = info_create();
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        int instance = resource_instance(resource);
        if (instance != RESOURCE_ABSENT)
            info_set(*hw_info, resource_uri(resource), instance == RESOURCE_SEVERAL ? "false" : "true");
    }
    return 0;
}
