/* Amounts as people read them. The results are values, so several may stand in one printf. */
#pragma once

#include <stdint.h>

struct amount {
    char text[32];
};

/* Three digits and a unit, as in "1.25 ms". */
struct amount units_time(double nanoseconds);

/* As in "17 B", "64 KiB" or "1.5 MiB". */
struct amount units_bytes(int64_t bytes);
