/* Groups as they travel between processes, whose own numbers for other jobs' ranks differ. */
#include "base/error.h"
#include "base/memory.h"
#include "comm/bridge.h"
#include "core/process.h"

void *group_describe(const struct group *group, int64_t *bytes)
{
    struct process_name *names = NEW_ARRAY(struct process_name, group->size);
    for (int rank = 0; rank < group->size; rank++)
        names[rank] = process_name_of(group_process(group, rank));
    *bytes = group->size * (int64_t)sizeof *names;
    return names;
}

int group_from_description(const void *description, int64_t bytes, struct group **group)
{
    const struct process_name *names = description;
    int size = (int)(bytes / (int64_t)sizeof *names);
    int *processes = NEW_ARRAY(int, size);
    for (int rank = 0; rank < size; rank++)
        processes[rank] = process_from_name(names[rank]);
    *group = group_from_list(size, processes);
    free(processes);
    return 0;
}
