/* Shows what a job's ranks were doing when it ran out of time. */
#pragma once

#include <stdint.h>

/* Runs `tern inspect` on this host, passes on its output, and then sends HEAD_INSPECTED. */
void inspection_start(uint64_t job_id);
