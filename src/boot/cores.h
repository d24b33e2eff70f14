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

/* The mask must not be empty. */
static inline int processors_first(const struct processors *processors)
{
    int processor = 0;
    while (!processors_contain(processors, processor))
        processor++;
    return processor;
}

/* This thread's mask. */
struct processors processors_allowed(void);

/* Moves this thread to a processor, if its mask has that one, and leaves the mask as it was. */
void processors_move_to(int processor);

/* How many of these can be busy at once under the CPU quota of this process's control groups. */
int processors_usable(const struct processors *processors);
