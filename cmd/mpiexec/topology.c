/* Asks hwloc. Loading it and looking at the machine takes longer than all the rest of a small job's start,
 * so it is loaded here, and only when a placement depends on the answer. */
#include "mpiexec/topology.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <hwloc.h>

#define HWLOC_FUNCTIONS(X)                                                                                   \
    X(topology_init)                                                                                         \
    X(topology_load)                                                                                         \
    X(topology_destroy)                                                                                      \
    X(get_type_depth)                                                                                        \
    X(get_obj_by_depth)

static struct {
#define DECLARE(name) __typeof__(hwloc_##name) *name;
    HWLOC_FUNCTIONS(DECLARE)
#undef DECLARE
} hwloc;

static bool load_library(void)
{
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY);
    bool whole = library;
#define FIND(name) whole = whole && (*(void **)&hwloc.name = dlsym(library, "hwloc_" #name));
    HWLOC_FUNCTIONS(FIND)
#undef FIND
    return whole;
}

static hwloc_topology_t discover(void)
{
    /* Its plug-ins find devices, and pull in large libraries to do so. */
    bool hide_plugins = !getenv("HWLOC_PLUGINS_PATH");
    if (hide_plugins)
        setenv("HWLOC_PLUGINS_PATH", "", true);
    hwloc_topology_t topology = NULL;
    if (load_library() && hwloc.topology_init(&topology) == 0 && hwloc.topology_load(topology) != 0) {
        hwloc.topology_destroy(topology);
        topology = NULL;
    }
    if (hide_plugins)
        unsetenv("HWLOC_PLUGINS_PATH");
    return topology;
}

static bool is_unit(hwloc_obj_t object, enum binding unit)
{
    static const hwloc_obj_type_t types[BINDING_KINDS] = {[BIND_THREAD] = HWLOC_OBJ_PU,
                                                          [BIND_CORE] = HWLOC_OBJ_CORE,
                                                          [BIND_CACHE] = HWLOC_OBJ_L3CACHE,
                                                          [BIND_PACKAGE] = HWLOC_OBJ_PACKAGE};
    return unit == BIND_NUMA ? object->memory_arity > 0 : object->type == types[unit];
}

static hwloc_obj_t unit_around(hwloc_obj_t thread, enum binding unit)
{
    hwloc_obj_t object = thread;
    while (object->parent && !is_unit(object, unit))
        object = object->parent;
    return object->parent || unit != BIND_CORE ? object : thread;
}

static struct groups make_groups(const struct processors *allowed)
{
    int count = processors_count(allowed);
    return (struct groups){.processors = NEW_ARRAY(int, count), .starts = NEW_ARRAY(int, count + 1)};
}

static void add_processor(struct groups *groups, int processor, bool new_group)
{
    int end = groups->starts[groups->count];
    groups->processors[end] = processor;
    groups->count += new_group;
    groups->starts[groups->count] = end + 1;
}

struct groups topology_flat(const struct processors *allowed)
{
    struct groups groups = make_groups(allowed);
    for (int processor = 0, count = processors_count(allowed); groups.count < count; processor++) {
        if (processors_contain(allowed, processor))
            add_processor(&groups, processor, true);
    }
    return groups;
}

struct groups topology_groups(const struct processors *allowed, enum binding unit)
{
    hwloc_topology_t topology = discover();
    if (!topology)
        return topology_flat(allowed);
    struct groups groups = make_groups(allowed);
    hwloc_obj_t last_unit = NULL;
    int depth = hwloc.get_type_depth(topology, HWLOC_OBJ_PU);
    for (hwloc_obj_t thread = hwloc.get_obj_by_depth(topology, depth, 0); thread;
         thread = thread->next_cousin) {
        if (processors_contain(allowed, (int)thread->os_index)) {
            add_processor(&groups, (int)thread->os_index, unit_around(thread, unit) != last_unit);
            last_unit = unit_around(thread, unit);
        }
    }
    hwloc.topology_destroy(topology);
    if (groups.count > 0)
        return groups;
    groups_free(&groups);
    return topology_flat(allowed);
}

void groups_free(struct groups *groups)
{
    free(groups->processors);
    free(groups->starts);
}
