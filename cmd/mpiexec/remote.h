/* The command that starts an agent on another host: srun inside a Slurm allocation, and otherwise ssh. */
#pragma once

#include "boot/frame.h"

/* Appends the command as a list. */
void remote_put_command(struct frame *frame, const char *host);

/* In a child: becomes the command, found in `path`, with `link` as its input and output. */
_Noreturn void remote_execute(char **command, const char *path, int link, int errors);
