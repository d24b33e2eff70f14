/* The head: starts jobs, decides when and how they end, and answers what ranks ask. */
#pragma once

#include "mpiexec/options.h"

enum {
    USAGE_STATUS = 2 /* for a mistake in the flags, a hostfile or a setting */
};

/* Starts the job of the command line. */
void head_start(struct options *options);

/* Instead: job 0 is the process that started mpiexec. */
void head_start_serving(void);

void head_receive(struct frame *frame);
void head_signalled(int signal);

/* Ends everything. Only the first failure is printed and gives the exit status. */
PRINTF_LIKE(2) void head_fail(int status, const char *format, ...);
void head_end_quietly(int status);

int head_exit_status(void);

/* A rank that waits for an answer. */
struct asker {
    int job, rank;
};

void head_answer(struct asker asker, int error_class, const char *text);
