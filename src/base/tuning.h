/* The values that `tern tune` found for this hardware. They replace defaults, and give way to the
 * environment.
 *
 * All ranks of a job must use the same ones, so one process reads the file and hands the others a *tuning*:
 * the file's path, then a NAME=VALUE line for each value. An empty tuning has no values. */
#pragma once

#include "base/compiler.h"

/* How mpiexec hands its tuning to ranks, which then read no file. */
#define TUNING_VARIABLE "TERN_JOB_TUNING"

/* For `settings_load`: applies the launcher's tuning, or else the file's. A damaged file gets a warning. */
void tuning_load(void);

/* The tuning in force. */
const char *tuning_current(void);

/* Replaces the tuning in force with that of another process. */
void tuning_adopt(const char *tuning);

/* Where this hardware's file belongs, or NULL if tuning is off or there is no home folder. Free it. */
char *tuning_path(void);

/* The content of a file for this hardware that holds these NAME=VALUE lines. Free it. */
char *tuning_file_text(const char *values);
