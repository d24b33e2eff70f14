/* Under another launcher, a host's ranks watch each other: `srun --mpi=pmi2` leaves the others waiting for
 * ever when one is killed. Private to this folder. */
#pragma once

#include "base/compiler.h"

/* Before the start: takes over a connection to a rank. */
void neighbours_add(int connection, int rank);

int neighbours_start(void);

/* Tells them whether this process's end would be a failure. */
void neighbours_tell(bool active);

void neighbours_stop(void);
