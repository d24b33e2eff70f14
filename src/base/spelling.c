/* Weighted edit distance, one row at a time. */
#include "base/spelling.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum {
    LEFT_OUT = 1,
    EXTRA = 3,
    WRONG = 3
};

int spelling_distance(const char *typed, const char *name)
{
    int length = (int)strlen(name);
    int *row = NEW_ARRAY(int, length + 1);
    for (int j = 0; j <= length; j++)
        row[j] = j * LEFT_OUT;
    for (; *typed; typed++) {
        int diagonal = row[0];
        row[0] += EXTRA;
        for (int j = 1; j <= length; j++) {
            bool same = toupper((unsigned char)*typed) == toupper((unsigned char)name[j - 1]);
            int best =
                (int)smaller(diagonal + (same ? 0 : WRONG), smaller(row[j] + EXTRA, row[j - 1] + LEFT_OUT));
            diagonal = row[j];
            row[j] = best;
        }
    }
    int distance = row[length];
    free(row);
    return distance;
}
