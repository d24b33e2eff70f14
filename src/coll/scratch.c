/* Working memory: a bump allocator over a list of blocks. */
#include "coll/scratch.h"

#include "base/memory.h"

enum {
    SMALLEST_BLOCK = 16384
};

struct scratch_block {
    struct scratch_block *next;
    int64_t bytes;
    char space[];
};

static bool open_block(struct scratch *scratch, int64_t bytes)
{
    struct scratch_block *block = *scratch->unused_blocks;
    if (!block || block->bytes < bytes) {
        bytes = larger(bytes, SMALLEST_BLOCK);
        block = try_allocate_buffer((int64_t)sizeof *block + CACHE_LINE + bytes);
        if (!block)
            return false;
        block->bytes = bytes;
        block->next = *scratch->unused_blocks;
        *scratch->unused_blocks = block;
    }
    scratch->unused_blocks = &block->next;
    scratch->space = block->space + (-(uintptr_t)block->space % CACHE_LINE);
    scratch->space_bytes = block->bytes;
    return true;
}

void *scratch_take(struct scratch *scratch, int64_t bytes)
{
    bytes = round_up(bytes, SCRATCH_ALIGNMENT);
    if (bytes > scratch->space_bytes && !open_block(scratch, bytes))
        return NULL;
    void *memory = scratch->space;
    scratch->space += bytes;
    scratch->space_bytes -= bytes;
    return memory;
}

void scratch_move_blocks(struct scratch *scratch, struct scratch_block **list)
{
    while (*list)
        list = &(*list)->next;
    *list = scratch->blocks;
    scratch->blocks = NULL;
}

void scratch_free_blocks(struct scratch_block *blocks)
{
    while (blocks) {
        struct scratch_block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}
