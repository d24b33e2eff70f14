/* Starts the processes of ranks. */
#pragma once

#include "mpiexec/agent.h"

/* Starts the job's local ranks beside `others` that run already, and tells the head how that went. Returns
 * the number of processes that it made. */
int start_ranks(struct local_job *local, int others);
