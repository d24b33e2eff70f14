/* Which processors share a core, a cache, a memory or a package. */
#pragma once

#include "boot/cores.h"
#include "mpiexec/request.h"

/* The allowed processors, neighbours together, in groups. */
struct groups {
    int *processors;
    int *starts; /* group g is from starts[g] to starts[g + 1] */
    int count;
};

/* Groups by the unit that the binding names, from BIND_THREAD on. Without hwloc, each processor is a group.
 */
struct groups topology_groups(const struct processors *allowed, enum binding unit);

/* Each processor alone, in the kernel's order. This asks hwloc nothing. */
struct groups topology_flat(const struct processors *allowed);

void groups_free(struct groups *groups);
