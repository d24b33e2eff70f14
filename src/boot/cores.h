/* How many processors a process may use. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

enum {
    PROCESSOR_LIMIT = 8192 /* the kernel's largest NR_CPUS */
};

/* An affinity mask that, unlike one cpu_set_t, has room for every machine. */
struct processors {
    cpu_set_t sets[PROCESSOR_LIMIT / CPU_SETSIZE];
};

static inline bool processors_contain(const struct processors *processors, int processor)
{
    return CPU_ISSET_S(processor, sizeof *processors, processors->sets);
}

static inline void processors_add(struct processors *processors, int processor)
{
    CPU_SET_S(processor, sizeof *processors, processors->sets);
}

static inline int processors_count(const struct processors *processors)
{
    return CPU_COUNT_S(sizeof *processors, processors->sets);
}

/* This thread's mask. */
struct processors processors_allowed(void);

/* How many of these can be busy at once under the CPU quota of this process's control groups. */
int processors_usable(const struct processors *processors);
