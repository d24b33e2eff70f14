/* A collective's working memory, all of which goes back at once. Small needs come from the structure itself,
 * and a persistent collective finds its blocks again at each start. */
#pragma once

#include "base/compiler.h"

enum {
    SCRATCH_INLINE_BYTES = 2048,
    SCRATCH_ALIGNMENT = 16
};

struct scratch_block;

struct scratch {
    char *space;
    int64_t space_bytes;
    struct scratch_block *blocks, **unused_blocks;
    _Alignas(SCRATCH_ALIGNMENT) char inline_space[SCRATCH_INLINE_BYTES];
};

/* Makes all of its memory available again. `blocks` must start as NULL. */
static inline void scratch_rewind(struct scratch *scratch)
{
    scratch->space = scratch->inline_space;
    scratch->space_bytes = SCRATCH_INLINE_BYTES;
    scratch->unused_blocks = &scratch->blocks;
}

/* NULL if memory has run out. */
void *scratch_take(struct scratch *scratch, int64_t bytes);

/* Hands its blocks over to a list that outlives it. */
void scratch_move_blocks(struct scratch *scratch, struct scratch_block **list);

void scratch_free_blocks(struct scratch_block *blocks);
