/* A communicator's name and hints. Duplicates inherit neither. */
#include "api/bodies.h"
#include "comm/communicator.h"

#include <stdio.h>

static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

static pthread_mutex_t hints_lock = PTHREAD_MUTEX_INITIALIZER;

void comm_take_hints(struct comm *comm, const struct info *info)
{
    if (!comm || !info)
        return;
    struct communicator *owner = communicator_of(comm);
    pthread_mutex_lock(&hints_lock);
    if (!owner->hints)
        owner->hints = info_create();
    for (int i = 0; i < info->count; i++)
        info_set(owner->hints, info->entries[i].key, info->entries[i].value);
    pthread_mutex_unlock(&hints_lock);
}

int api_comm_set_info(struct comm *comm, struct info *info)
{
    comm_take_hints(comm, info);
    return 0;
}

int api_comm_get_info(struct comm *comm, struct info **info_used)
{
    struct info *report = info_create();
    pthread_mutex_lock(&hints_lock);
    const struct info *hints = communicator_of(comm)->hints;
    for (int i = 0; i < LENGTH_OF(assertions); i++)
        info_set(report, assertions[i], info_get_switch(hints, assertions[i], false) ? "true" : "false");
    const char *resource = info_get(hints, "mpi_hw_resource_type");
    if (resource)
        info_set(report, "mpi_hw_resource_type", resource);
    info_report_memory_kinds(report, hints);
    pthread_mutex_unlock(&hints_lock);
    *info_used = report;
    return 0;
}

int api_comm_set_name(struct comm *comm, const char *comm_name)
{
    pthread_mutex_lock(&hints_lock);
    object_rename(&comm->name, comm_name);
    pthread_mutex_unlock(&hints_lock);
    return 0;
}

int api_comm_get_name(struct comm *comm, char *comm_name, int *resultlen)
{
    pthread_mutex_lock(&hints_lock);
    *resultlen = snprintf(comm_name, TN_MAX_OBJECT_NAME, "%s",
                          !comm        ? "MPI_COMM_NULL"
                          : comm->name ? comm->name
                                       : "");
    pthread_mutex_unlock(&hints_lock);
    return 0;
}
