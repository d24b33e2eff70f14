/* The helper thread: it moves transfers, tasks and active messages while the application computes outside
 * MPI, and otherwise sleeps. It blocks all signals and never runs user code. */
#pragma once

#include <stdint.h>

void helper_start(void);
void helper_stop(void);

/* Has the helper poll lane 0 after about this time, unless the application does. Lane 0 must be locked. */
void helper_check_within(int64_t nanoseconds);
