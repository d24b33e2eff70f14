/* Makes and searches groups. The calls of the standard are in comm/groups.c. */
#include "core/group.h"

#include "api/constants.h"
#include "base/memory.h"
#include "boot/boot.h"

struct member {
    int process, rank;
};

static struct group empty = {.rank = TN_UNDEFINED, .stride = 1};

AT_LOAD static void predefine_empty_group(void)
{
    object_predefine(&empty.object, OBJECT_GROUP, TN_GROUP_EMPTY);
}

static int rank_in_stride(const struct group *group, int process)
{
    int distance = process - group->first;
    int rank = distance / group->stride;
    return distance % group->stride == 0 && rank >= 0 && rank < group->size ? rank : TN_UNDEFINED;
}

static struct group *create_group(struct group contents)
{
    struct group *group = copy_of(&contents, sizeof contents);
    object_register(&group->object, OBJECT_GROUP);
    return group;
}

struct group *group_from_stride(int size, int first, int stride)
{
    if (size == 0)
        return &empty;
    struct group *group =
        create_group((struct group){.size = size, .first = first, .stride = size == 1 ? 1 : stride});
    group->rank = rank_in_stride(group, job.rank);
    return group;
}

struct group *group_from_list(int size, const int processes[])
{
    if (size == 0)
        return &empty;
    int stride = size > 1 ? processes[1] - processes[0] : 1;
    int regular = 1;
    while (regular < size && processes[regular] - processes[regular - 1] == stride)
        regular++;
    if (regular == size)
        return group_from_stride(size, processes[0], stride);

    struct group *group = create_group((struct group){.size = size, .rank = TN_UNDEFINED});
    group->processes = copy_of(processes, size * sizeof(int));
    for (int rank = 0; rank < size; rank++)
        if (processes[rank] == job.rank)
            group->rank = rank;
    return group;
}

struct group *group_in_session(struct group *group, struct scope *session)
{
    if (session && group != &empty) {
        object_retain(&session->object);
        group->session = session;
    }
    return group;
}

static int compare_members(const void *first, const void *second)
{
    return ((const struct member *)first)->process - ((const struct member *)second)->process;
}

static const struct member *sorted_members(struct group *group)
{
    struct member *known = atomic_load(&group->by_process);
    if (known)
        return known;
    struct member *members = NEW_ARRAY(struct member, group->size);
    for (int rank = 0; rank < group->size; rank++)
        members[rank] = (struct member){group->processes[rank], rank};
    qsort(members, group->size, sizeof *members, compare_members);
    if (atomic_compare_exchange_strong(&group->by_process, &known, members))
        return members;
    free(members);
    return known;
}

int group_rank_of(struct group *group, int process)
{
    if (!group->processes)
        return rank_in_stride(group, process);
    struct member wanted = {.process = process};
    const struct member *found =
        bsearch(&wanted, sorted_members(group), group->size, sizeof wanted, compare_members);
    return found ? found->rank : TN_UNDEFINED;
}

int group_compare(struct group *first, struct group *second)
{
    if (first == second)
        return TN_IDENT;
    if (first->size != second->size)
        return TN_UNEQUAL;
    int result = TN_IDENT;
    for (int rank = 0; rank < first->size; rank++) {
        int process = group_process(first, rank);
        if (process == group_process(second, rank))
            continue;
        if (group_rank_of(second, process) == TN_UNDEFINED)
            return TN_UNEQUAL;
        result = TN_SIMILAR;
    }
    return result;
}

void group_release(struct group *group)
{
    if (!object_release(&group->object))
        return;
    object_unregister(&group->object);
    /* Finalizing a session leaves only its memory. */
    if (group->session && object_release(&group->session->object))
        free(group->session);
    free(group->processes);
    free(atomic_load(&group->by_process));
    free(group);
}

bool group_is_within_job(const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group_process(group, rank) >= job.size)
            return false;
    return true;
}
