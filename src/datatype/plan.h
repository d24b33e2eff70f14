/* Plans: how to move many repeats of a small record without walking its layout each time.
 *
 * With AVX-512 a record is a few windows of 64 bytes, each with a mask of the bytes that belong to it, and
 * one compress or expand instruction moves a window. Masked-out bytes are neither read nor written, and
 * cannot fault. Without it, a batch of records is moved one field after another at a fixed width. */
#pragma once

#include "datatype/layout.h"

enum direction {
    PACK,
    UNPACK
};

enum {
    PLAN_STEPS = 32
};

struct plan_step {
    int64_t offset, bytes;
    uint64_t mask; /* of a window */
};

struct plan {
    /* How many records the steps cover if they are windows; 0 if they are the fields of one record. */
    int windowed_records;
    int step_count;
    struct plan_step steps[];
};

/* A plan for a stride (free it), or NULL if walking it is as fast. */
struct plan *plan_make(const struct layout *stride);

/* Moves up to `count` whole records of a stride that has a plan, and returns how many. With `is_long` it
 * prefetches, which masked accesses do not get the processor to do. */
int64_t plan_move(const struct layout *stride, char *memory, char *packed, int64_t count, bool is_long,
                  enum direction direction);
