/* What the benchmark and the programs that read its output agree on. */
#pragma once

/* After a line with the number of trials, and a heading, each trial prints a line of these fields. Times are
 * microseconds, with a tail of 0 unless it was asked for; the core distances before and after it are
 * nanoseconds, or 0. */
#define BENCHMARK_TRIALS "# trials: %d\n"
#define BENCHMARK_HEADING                                                                                    \
    "# row                   bytes ranks       median        first         tail before  after"
#define BENCHMARK_PRINT "%-18s %10d %5d %12.4f %12.4f %12.4f %6.0f %6.0f\n"
#define BENCHMARK_SCAN "%31s %d %d %lf %lf %lf %lf %lf"

/* The late_receiver row takes at least this long if the send waits for its receive, and else far less. */
#define LATE_RECEIVER_SECONDS 0.005
