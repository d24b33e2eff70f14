/* Reads the affinity mask and the CPU quota, from control groups of version 1 or 2. */
#include "boot/cores.h"

#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct processors processors_allowed(void)
{
    struct processors allowed = {0};
    if (sched_getaffinity(0, sizeof allowed, allowed.sets) != 0) {
        for (int processor = 0; processor < sysconf(_SC_NPROCESSORS_ONLN); processor++)
            processors_add(&allowed, processor);
    }
    return allowed;
}

void processors_move_to(int processor)
{
    struct processors allowed = processors_allowed();
    struct processors one = {0};
    processors_add(&one, processor);
    if (processors_contain(&allowed, processor) && sched_setaffinity(0, sizeof one, one.sets) == 0)
        sched_setaffinity(0, sizeof allowed, allowed.sets);
}

/* A file that cannot be read gives the empty text. */
static void read_text(const char *folder, const char *name, char *text, size_t size)
{
    char *path = format_text("%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    text[file < 0 ? 0 : larger(read(file, text, size - 1), 0)] = '\0';
    if (file >= 0)
        close(file);
}

static int64_t quota_of_group(const char *folder, bool unified)
{
    char text[64];
    char *rest;
    read_text(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
    int64_t quota = strtoll(text, &rest, 10);
    if (quota <= 0)
        return INT_MAX;
    if (!unified)
        read_text(folder, "cpu.cfs_period_us", text, sizeof text);
    int64_t period = strtoll(unified ? rest : text, NULL, 10);
    return period > 0 ? (quota + period - 1) / period : INT_MAX;
}

/* A group is bound by the quotas of its ancestors too. */
static int64_t quota_along(const char *group, bool unified)
{
    const char *mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    char *folder = format_text("%s%s", mount, strcmp(group, "/") == 0 ? "" : group);
    int64_t quota = INT_MAX;
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0')
        quota = smaller(quota, quota_of_group(folder, unified));
    free(folder);
    return quota;
}

int processors_usable(const struct processors *processors)
{
    int64_t usable = processors_count(processors);
    char groups[4096];
    read_text("/proc/self", "cgroup", groups, sizeof groups);
    for (char *rest = groups; rest;) {
        char *line = strsep(&rest, "\n"); /* NUMBER:CONTROLLERS:GROUP */
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        bool unified = line && !*controllers;
        while (line && controllers) {
            if (strcmp(strsep(&controllers, ","), "cpu") == 0 || unified)
                usable = smaller(usable, quota_along(line, unified));
        }
    }
    return (int)larger(usable, 1);
}
