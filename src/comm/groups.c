/* The calls that make groups from groups, and ask about them. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "core/group.h"

int api_group_size(struct group *group, int *size)
{
    *size = group->size;
    return 0;
}

int api_group_rank(struct group *group, int *rank)
{
    *rank = group->rank;
    return 0;
}

int api_group_free(struct group **group)
{
    group_release(*group);
    *group = NULL;
    return 0;
}

int api_group_compare(struct group *group1, struct group *group2, int *result)
{
    *result = group_compare(group1, group2);
    return 0;
}

static int check_rank(const struct group *group, int64_t rank)
{
    if (rank < 0 || rank >= group->size)
        return fail(TN_ERR_RANK, "rank %lld is not in a group of %d", (long long)rank, group->size);
    return 0;
}

int api_group_translate_ranks(struct group *group1, int n, const int *ranks1, struct group *group2,
                              int *ranks2)
{
    if (n < 0)
        return fail(TN_ERR_ARG, "n is %d, which is negative", n);
    for (int i = 0; i < n; i++) {
        int rank = ranks1[i];
        if (rank != TN_PROC_NULL && check_rank(group1, rank))
            return TN_ERR_RANK;
        ranks2[i] = rank == TN_PROC_NULL ? rank : group_rank_of(group2, group_process(group1, rank));
    }
    return 0;
}

/* A group in the making. */
struct roster {
    int count;
    int *processes;
};

/* Adds the members of `from` that are in `other`, or those that are not. */
static void add_filtered(struct roster *roster, const struct group *from, struct group *other, bool in_other)
{
    for (int rank = 0; rank < from->size; rank++) {
        int process = group_process(from, rank);
        if ((group_rank_of(other, process) != TN_UNDEFINED) == in_other)
            roster->processes[roster->count++] = process;
    }
}

static struct group *finish(struct roster *roster, const struct group *origin)
{
    struct group *group = group_from_list(roster->count, roster->processes);
    free(roster->processes);
    return group_in_session(group, origin->session);
}

int api_group_union(struct group *group1, struct group *group2, struct group **newgroup)
{
    struct roster roster = {group1->size, NEW_ARRAY(int, group1->size + group2->size)};
    for (int rank = 0; rank < group1->size; rank++)
        roster.processes[rank] = group_process(group1, rank);
    add_filtered(&roster, group2, group1, false);
    *newgroup = finish(&roster, group1->size ? group1 : group2);
    return 0;
}

static struct group *filter(struct group *from, struct group *other, bool in_other)
{
    struct roster roster = {0, NEW_ARRAY(int, from->size)};
    add_filtered(&roster, from, other, in_other);
    return finish(&roster, from);
}

int api_group_intersection(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = filter(group1, group2, true);
    return 0;
}

int api_group_difference(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = filter(group1, group2, false);
    return 0;
}

/* The ranks that the user names in a group, each at most once. */
struct selection {
    struct group *group;
    bool *named;
    struct roster roster;
};

static int select_rank(struct selection *selection, int64_t rank)
{
    int error = check_rank(selection->group, rank);
    if (error)
        return error;
    if (selection->named[rank])
        return fail(TN_ERR_RANK, "rank %d is named twice", (int)rank);
    selection->named[rank] = true;
    selection->roster.processes[selection->roster.count++] = group_process(selection->group, (int)rank);
    return 0;
}

static int select_range(struct selection *selection, const int range[3])
{
    int first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last))
        return fail(TN_ERR_ARG, "a stride of %d does not lead from %d to %d", stride, first, last);
    int error = 0;
    for (int64_t rank = first; !error && (stride > 0 ? rank <= last : rank >= last); rank += stride)
        error = select_rank(selection, rank);
    return error;
}

enum selecting {
    INCLUDE = 0,
    EXCLUDE = 1,
    BY_RANGES = 2
};

static int select_group(struct group *group, int n, const int numbers[], int how, struct group **newgroup)
{
    if (n < 0)
        return fail(TN_ERR_ARG, "n is %d, which is negative", n);
    struct selection selection = {group, NEW_ARRAY(bool, group->size), {0, NEW_ARRAY(int, group->size)}};
    struct roster *roster = &selection.roster;
    int error = 0;
    for (int64_t i = 0; i < n && !error; i++)
        error =
            how & BY_RANGES ? select_range(&selection, &numbers[3 * i]) : select_rank(&selection, numbers[i]);
    if (error || how & EXCLUDE)
        roster->count = 0;
    for (int rank = 0; !error && how & EXCLUDE && rank < group->size; rank++)
        if (!selection.named[rank])
            roster->processes[roster->count++] = group_process(group, rank);
    free(selection.named);
    *newgroup = finish(roster, group);
    return error;
}

int api_group_incl(struct group *group, int n, const int *ranks, struct group **newgroup)
{
    return select_group(group, n, ranks, INCLUDE, newgroup);
}

int api_group_excl(struct group *group, int n, const int *ranks, struct group **newgroup)
{
    return select_group(group, n, ranks, EXCLUDE, newgroup);
}

int api_group_range_incl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    return select_group(group, n, (const int *)ranges, INCLUDE | BY_RANGES, newgroup);
}

int api_group_range_excl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    return select_group(group, n, (const int *)ranges, EXCLUDE | BY_RANGES, newgroup);
}
