/* Groups: ordered sets of processes. A range or a stride takes constant memory. Groups never change. */
#pragma once

#include "base/object.h"

struct group {
    struct object object;
    int size;
    int rank; /* the caller's, or TN_UNDEFINED */
    /* Member i is processes[i] if there is a list, or else first + i * stride. */
    int first, stride;
    int *processes;
    _Atomic(struct member *) by_process; /* the list in sorted order, made by the first search */
    struct scope *session;               /* that it derives from, and holds; NULL in the world model */
};

static inline int group_process(const struct group *group, int rank)
{
    return unlikely(group->processes) ? group->processes[rank] : group->first + rank * group->stride;
}

/* New groups have one reference. The list is copied, or dropped if it is a stride. With no members, the
 * result is MPI_GROUP_EMPTY. */
struct group *group_from_stride(int size, int first, int stride);
struct group *group_from_list(int size, const int processes[]);

/* Makes a new group belong to a session, which may be NULL. Returns the group. */
struct group *group_in_session(struct group *group, struct scope *session);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(struct group *first, struct group *second);

/* The rank of a process, or TN_UNDEFINED. Takes at most logarithmic time after the first call. */
int group_rank_of(struct group *group, int process);

void group_release(struct group *group);

static inline struct group *group_retain(struct group *group)
{
    object_retain(&group->object);
    return group;
}

/* Whether all its members belong to this job. */
bool group_is_within_job(const struct group *group);
