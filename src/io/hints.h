/* The hints that a file honours. Rank 0's count for all ranks. */
#pragma once

#include "base/compiler.h"

struct file;
struct info;

enum aggregation {
    AGGREGATE_AUTOMATICALLY,
    AGGREGATE_ALWAYS,
    AGGREGATE_NEVER
};

struct hints {
    /* As given; 0 if not. */
    int64_t buffer_size, block_size, nodes, striping_unit, striping_factor;
    enum aggregation reads, writes;
    bool sync_on_close;

    /* What follows from them. */
    int aggregators;
    int64_t window_bytes;
};

/* Collective, on a settled file. Hints that `info` does not name keep their values. */
int hints_apply(struct file *file, const struct info *info);
