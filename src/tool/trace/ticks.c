/* Chooses the tracer's clock and relates it to the monotonic one. */
#include "tool/trace/ticks.h"

#include <stdio.h>
#include <string.h>

bool ticks_are_cycles;

void ticks_choose(void)
{
    char source[16] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (!file)
        return;
    ticks_are_cycles = fgets(source, sizeof source, file) && strcmp(source, "tsc\n") == 0;
    fclose(file);
}

/* Takes the tightest of a few readings, because any one may be interrupted. */
struct instant ticks_instant(void)
{
    struct instant best = {0};
    int64_t tightest = INT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t before = ticks_now();
        int64_t nanoseconds = clock_now();
        int64_t spread = ticks_now() - before;
        if (spread < tightest) {
            tightest = spread;
            best = (struct instant){before + spread / 2, nanoseconds};
        }
    }
    return best;
}
