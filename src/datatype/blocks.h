/* The innermost loops of packing: they move small blocks with loads and stores of a fixed width. */
#pragma once

#include "datatype/plan.h"

#include <string.h>

/* Moves `count` blocks of `width` bytes. */
void blocks_move_strided(char *memory, int64_t memory_stride, char *packed, int64_t packed_stride,
                         int64_t width, int64_t count, enum direction direction);

/* Moves the parts of a list of plain blocks from `first` up to `end`. */
void blocks_move_listed(const struct layout *list, int64_t first, int64_t end, char *memory, char *packed,
                        enum direction direction);
