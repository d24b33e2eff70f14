/* The parts of the machine that this process is confined to, from its affinity mask and sysfs. */
#pragma once

/* From the largest to the smallest on most machines. */
enum resource {
    RESOURCE_MACHINE,
    RESOURCE_PACKAGE,
    RESOURCE_NUMA_NODE,
    RESOURCE_L3_CACHE,
    RESOURCE_L2_CACHE,
    RESOURCE_L1_CACHE,
    RESOURCE_CORE,
    RESOURCE_HARDWARE_THREAD,
    RESOURCE_COUNT
};

enum {
    RESOURCE_SEVERAL = -1, /* the process may run on more than one */
    RESOURCE_ABSENT = -2   /* the kernel tells of none */
};

/* Such as "hwloc://Core". */
const char *resource_uri(enum resource resource);

/* The resource that a user means, or RESOURCE_COUNT. */
enum resource resource_named(const char *name);

/* The lowest processor of the one instance that holds all that this thread may run on, or one of the above.
 */
int resource_instance(enum resource resource);
