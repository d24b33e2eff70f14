/* Runs the benchmark program under mpiexec and collects what it prints. */
#pragma once

#include "mpiexec/texts.h"

/* Microseconds for one operation, and nanoseconds between the cores (bench/output.h). */
struct sample {
    char row[32];
    int bytes, ranks;
    double median, first, tail, distance_before, distance_after;
};

struct samples {
    struct sample *items; /* free it */
    int count;
};

/* Runs `mpiexec LAUNCH... tern-benchmark ARGUMENTS...`, where both lists end with NULL. With
 * `show_progress` a terminal gets a bar. Exits if the job fails. */
struct samples measure(char *const launch[], char *const arguments[], bool show_progress);

/* Draws a bar on standard error if that is a terminal. `done` == `total` removes it. */
void draw_progress(int done, int total, const char *label);
