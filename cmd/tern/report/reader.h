/* What the two halves of the reader share while they read one rank. Nothing in a file is trusted. */
#pragma once

#include "trace.h"

enum {
    TRACE_RANK_LIMIT = 1 << 20
};

/* Keeps differences and sums of times, and of sizes, from overflowing. */
#define TIME_LIMIT (INT64_C(1) << 61)
#define BYTES_LIMIT (INT64_C(1) << 54)

struct reader {
    struct trace *trace;
    struct rank_trace *rank;
    int rank_number;
    const struct file_contents *file;
    int64_t offset; /* of what is being read */

    point_list ticks;             /* to the host's clock */
    const point_list *host_clock; /* from that to the trace's */
    /* From the rank's numbers to the trace's, plus one; 0 where a number means nothing. */
    uint32_t *sites, *comms;
    int64_t number_limit;
    int64_t last_alive;
};

/* Fails, naming the file and the place in it. */
int reader_damaged(const struct reader *reader, const char *what);

/* False if the time is impossible. */
bool reader_time(const struct reader *reader, int64_t ticks, int64_t *time);

int reader_take_notes(struct reader *reader);
