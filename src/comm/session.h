/* What sessions share with the rest of src/comm. */
#pragma once

#include <stdbool.h>

/* The name of a level, such as "MPI_THREAD_SINGLE", or NULL if there is no such level. */
const char *thread_level_name(int level);

/* Tells whether a process is in one process set. */
typedef bool process_test(int process);

/* The test of the process set with this name, or NULL. */
process_test *process_set_test(const char *name);

process_test process_shares_memory;
