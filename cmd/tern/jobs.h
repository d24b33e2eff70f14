/* Finds the jobs that run on this host, under any launcher, by the shared segment that their ranks hold open.
 * The kernel shows a process's descriptors only to its owner, so nobody else can find or look into a job. */
#pragma once

#include "transport/shm/segment.h"

struct running_job {
    char name[9]; /* the first digits of its id */
    int segment, pid;
    int64_t started; /* seconds since the epoch */
    char command[256];
    struct shm_header *header;
    struct shm_rank *ranks; /* `header->local_count` of them */
};

/* The caller's jobs, oldest first. They stay mapped until the program ends. */
struct running_job *jobs_find(int *count);
