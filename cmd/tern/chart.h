/* Draws time against size on a terminal, both on logarithmic scales. */
#pragma once

#include "measure.h"

/* One curve for each row that has more than one size. `mark_bytes`, if positive, is marked on the axis. */
void print_chart(const struct samples *samples, int mark_bytes);

/* As "64K" or "100". */
struct size_text {
    char text[16];
};

struct size_text size_as_text(int bytes);
