/* This process's children and signals. */
#pragma once

#include "base/list.h"

#include <sys/types.h>

struct process {
    void (*exited)(struct process *process, int wait_status);
    pid_t id; /* 0 when it is not running */
    struct link link;
};

/* Routes signals through the loop, adopts orphans, and allows as many descriptors as possible. */
void process_set_up(void (*signalled)(int signal));

/* Forks, like fork. The child has the signals and limits that mpiexec was given, and dies with it. */
pid_t process_fork(struct process *process);

/* In a child: keeps a descriptor open across exec, clear of the numbers that scripts use. Returns where. */
int process_pass_on(int descriptor);

/* Kills the orphans that have this NAME=VALUE in their environment, and their own orphans. */
void process_kill_orphans(const char *mark);
