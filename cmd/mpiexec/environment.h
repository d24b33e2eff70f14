/* The environment of a rank. */
#pragma once

#include "mpiexec/agent.h"

/* In the rank's process, before exec. */
void environment_set_up(const struct rank *rank, const struct application *application);
