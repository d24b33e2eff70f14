/* Reads the machine's layout from sysfs, because the library links nothing but libc. Resources have the names
 * that hwloc gives them, which the standard's examples and other MPI libraries use. */
#include "comm/hardware.h"

#include "base/memory.h"
#include "boot/cores.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define PREFIX "hwloc://"

static const struct {
    const char *uri, *other_name;
    const char *list; /* a pattern, under a processor's folder, of the file that lists those that share it */
    int cache_level;
} resources[RESOURCE_COUNT] = {
    [RESOURCE_MACHINE] = {PREFIX "Machine", "host", NULL, 0},
    [RESOURCE_PACKAGE] = {PREFIX "Package", "socket", "topology/core_siblings_list", 0},
    [RESOURCE_NUMA_NODE] = {PREFIX "NUMANode", "numa", "node[0-9]*/cpulist", 0},
    [RESOURCE_L3_CACHE] = {PREFIX "L3Cache", "l3", "cache/index*/shared_cpu_list", 3},
    [RESOURCE_L2_CACHE] = {PREFIX "L2Cache", "l2", "cache/index*/shared_cpu_list", 2},
    [RESOURCE_L1_CACHE] = {PREFIX "L1Cache", "l1", "cache/index*/shared_cpu_list", 1},
    [RESOURCE_CORE] = {PREFIX "Core", "core", "topology/thread_siblings_list", 0},
    [RESOURCE_HARDWARE_THREAD] = {PREFIX "PU", "hwthread", NULL, 0},
};

const char *resource_uri(enum resource resource)
{
    return resources[resource].uri;
}

enum resource resource_named(const char *name)
{
    const char *bare = strncasecmp(name, PREFIX, strlen(PREFIX)) == 0 ? name + strlen(PREFIX) : name;
    enum resource resource = 0;
    while (resource < RESOURCE_COUNT && strcasecmp(bare, resources[resource].uri + strlen(PREFIX)) != 0 &&
           strcasecmp(bare, resources[resource].other_name) != 0)
        resource++;
    return resource;
}

/* Free the result, which is NULL if the file cannot be read. */
static char *read_line(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    if (!file)
        return NULL;
    if (getline(&line, &capacity, file) < 0) {
        free(line);
        line = NULL;
    }
    fclose(file);
    return line;
}

static bool has_cache_level(const char *list_path, int level)
{
    char *path = format_text("%.*s/level", (int)(strrchr(list_path, '/') - list_path), list_path);
    char *line = read_line(path);
    bool matches = line && strtol(line, NULL, 10) == level;
    free(line);
    free(path);
    return matches;
}

/* The processors that share a resource with this one, as in "0-3,8", or NULL. */
static char *read_sharers(enum resource resource, int processor)
{
    char *pattern = format_text("/sys/devices/system/cpu/cpu%d/%s", processor, resources[resource].list);
    int level = resources[resource].cache_level;
    char *list = NULL;
    glob_t paths;
    if (glob(pattern, 0, NULL, &paths) == 0)
        for (size_t i = 0; i < paths.gl_pathc && !list; i++)
            if (!level || has_cache_level(paths.gl_pathv[i], level))
                list = read_line(paths.gl_pathv[i]);
    globfree(&paths);
    free(pattern);
    return list;
}

static void remove_listed(struct processors *processors, char *list)
{
    char *rest = list;
    do {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long processor = first; processor <= last; processor++)
            CPU_CLR_S(processor, sizeof *processors, processors->sets);
    } while (*rest++ == ',');
}

int resource_instance(enum resource resource)
{
    if (resource == RESOURCE_MACHINE)
        return 0;
    struct processors allowed = processors_allowed();
    int processor = processors_first(&allowed);
    char *list = resources[resource].list ? read_sharers(resource, processor) : format_text("%d", processor);
    if (!list)
        return RESOURCE_ABSENT;
    int lowest = (int)strtol(list, NULL, 10);
    remove_listed(&allowed, list);
    free(list);
    return processors_count(&allowed) == 0 ? lowest : RESOURCE_SEVERAL;
}
