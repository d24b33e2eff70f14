/* Reads a child's output from a pipe and sends it to the head in whole lines. */
#pragma once

#include "boot/frame.h"
#include "mpiexec/loop.h"

struct line_source {
    int job, rank, descriptor; /* whose it is, and where mpiexec writes it */
    struct watch watch;
    struct bytes unfinished;
    struct timer prompt_timer;
};

/* Returns the end for the child to write to, or -1. */
int line_source_open(struct line_source *source, int job, int rank, int descriptor);

/* Sends what is in the pipe now. */
void line_source_drain(struct line_source *source);

/* Drains it first. Does nothing if it is closed. */
void line_source_close(struct line_source *source);

static inline bool line_source_is_open(const struct line_source *source)
{
    return source->watch.slot != 0;
}
