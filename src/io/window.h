/* An aggregator's window: one aligned stretch of the file, held in memory for a round of a collective access.
 */
#pragma once

#include "io/file.h"

struct window {
    int64_t start;     /* in the file */
    int64_t low, high; /* the part in use, from `start` */
};

/* Both return an errno, and use the file's `window` buffer. */
int window_read(struct file *file, struct window window);

/* Writes the bytes that any of the layouts cover, and no others. Some of the `layouts` may be NULL.
 * `is_gapless` says whether they are known to leave no gap, and then whether they did. */
int window_write(struct file *file, struct window window, struct datatype *const layouts[], int count,
                 bool *is_gapless);
