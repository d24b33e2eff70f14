/* Lists of ranks as people read them. */
#pragma once

#include <stdio.h>

/* Prints "rank 3" or "ranks 0-2,7" for ascending ranks. */
void ranges_print_ranks(FILE *out, const int ranks[], int count);
