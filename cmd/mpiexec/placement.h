/* Chooses the processors of a host's ranks. */
#pragma once

#include "boot/cores.h"
#include "mpiexec/request.h"

/* A mask for each of `count` ranks, or NULL to leave them all as they are. Free the result. */
struct processors *placement_make(const struct placement *placement, const struct processors *allowed,
                                  int count);

/* Tells the user. */
void placement_report(int rank, const struct processors *processors);
