/* Writes the job's output to mpiexec's own, without blocking and without mixing lines. */
#pragma once

#include "boot/frame.h"

enum label {
    LABEL_NONE,
    LABEL_RANK, /* [0] as in MPICH */
    LABEL_FULL  /* [1,0]<stdout>: as in Open MPI */
};

void printer_start(enum label label);

/* Prints a HEAD_OUTPUT frame. */
void printer_take(struct frame *frame);

/* Prints "mpiexec: TEXT" on a line of its own on standard error. */
void printer_say(const char *text);

/* Gives up waiting for unfinished lines. */
void printer_flush(void);

/* The bytes that wait for a slow reader. */
int64_t printer_backlog(void);
