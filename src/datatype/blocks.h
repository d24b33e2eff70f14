/* The innermost loops of packing: they move small blocks with loads and stores of a fixed width. */
#pragma once

#include "datatype/plan.h"

#include <string.h>

/* Where the blocks of a grid lie on one side of a move. */
struct grid {
    char *first;
    int64_t stride, row_stride;
};

/* Moves `rows` rows of `count` blocks of `width` bytes. */
void blocks_move_grid(const struct grid *memory, const struct grid *packed, int64_t width, int64_t count,
                      int64_t rows, enum direction direction);

/* Moves the parts of a list of plain blocks from `first` up to `end`. */
void blocks_move_listed(const struct layout *list, int64_t first, int64_t end, char *memory, char *packed,
                        enum direction direction);
