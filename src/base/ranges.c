/* Joins consecutive ranks. */
#include "base/ranges.h"

void ranges_print_ranks(FILE *out, const int ranks[], int count)
{
    fputs(count == 1 ? "rank " : "ranks ", out);
    for (int i = 0; i < count;) {
        int end = i + 1;
        while (end < count && ranks[end] == ranks[end - 1] + 1)
            end++;
        fprintf(out, "%s%d", i ? "," : "", ranks[i]);
        if (end - i > 1)
            fprintf(out, "-%d", ranks[end - 1]);
        i = end;
    }
}
