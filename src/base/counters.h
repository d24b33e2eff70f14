/* Performance counters. Each lane keeps its own under its lock; see `progress_read_counters`. */
#pragma once

#include <stdint.h>

struct counters {
#define COUNTER(field, class, unit, meaning) int64_t field;
#include "base/counters_table.h"
#undef COUNTER
};
