/* The environment that makes programs built for another MPI load Tern. mpiexec gives it to ranks, and
 * `tern env` prints it. */
#pragma once

#include "mpiexec/texts.h"

/* Fails through `fail` if the library that redirects is unusable. The loader would only warn. */
int redirection_check(void);

/* NAME=VALUE for each variable, keeping what this process has in it already. `program` may be NULL. */
struct texts redirection_variables(const char *program);
