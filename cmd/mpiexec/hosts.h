/* Lists of hosts: from the command line, from hostfiles, and from Slurm. Functions that return int return
 * MPI_ERR_ARG through `fail`. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>

enum {
    RANK_LIMIT = 1 << 22, /* for one job, and so for the length of a list */
};

struct host {
    char *name;
    int slots; /* 0 if no count was given */
};

/* In the order given. A name may be repeated. All zeros is an empty list. */
struct hosts {
    struct host *items;
    int count;
};

void hosts_add(struct hosts *hosts, const char *name, int slots);
void hosts_free(struct hosts *hosts);

/* As in a,b:4 */
int hosts_parse_list(struct hosts *hosts, const char *list);

/* A host a line, as in "a", "a:4" or "a slots=4", with comments from #. */
int hosts_parse_file(struct hosts *hosts, FILE *file, const char *path);
int hosts_read_file(struct hosts *hosts, const char *path);

/* As in "n[01-03,7],m" with the counts "2(x3),1,4", or with none (NULL). */
int hosts_parse_slurm(struct hosts *hosts, const char *names, const char *counts);
bool inside_slurm_allocation(void);
int hosts_from_slurm(struct hosts *hosts);

/* Decided from the names alone: a job on one host never waits for a resolver. */
bool host_is_this_one(const char *name, const char *own_name);
