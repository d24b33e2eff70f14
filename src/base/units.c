/* Chooses a unit and rounds. */
#include "base/units.h"

#include "base/compiler.h"

#include <stdio.h>

struct amount units_time(double nanoseconds)
{
    static const char *const names[] = {"ns", "us", "ms", "s"};
    double value = nanoseconds;
    int unit = 0;
    for (; value >= 999.5 && unit + 1 < LENGTH_OF(names); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.*f %s", decimals, value, names[unit]);
    return amount;
}

struct amount units_bytes(int64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, value >= 100 ? "%.0f %s" : "%.3g %s", value, names[unit]);
    return amount;
}
