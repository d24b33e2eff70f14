/* Stack traces of running ranks, merged into one tree. */
#pragma once

#include "transport/shm/segment.h"

/* Stops each thread for a moment, and prints the tree. Ranks that may not be traced are named. */
void stacks_print(const struct shm_rank ranks[], int count);
