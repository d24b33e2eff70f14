/* Chooses the processors of a host's ranks. */
#pragma once

#include "boot/cores.h"
#include "mpiexec/request.h"

/* A mask for each of `count` ranks, or NULL to leave them all as they are. Free the result. */
struct processors *placement_make(const struct placement *placement, const struct processors *allowed,
                                  int count);

/* Whether the ranks only start on their shares. When they outnumber the processors, an even start makes
 * exchanges steadier, but binding would halve the speed of two busy ranks that share a processor. */
bool placement_is_loose(const struct placement *placement, const struct processors *allowed, int count);

/* Tells the user. */
void placement_report(int rank, const struct processors *processors);
