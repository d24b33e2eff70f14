/* Blocks of memory that every local rank can map, named by their offset in the host's segment. They start
 * zeroed and aligned to a page, and take memory only where they are touched. Each mapping costs a system
 * call and one of the kernel's 65,530 mappings. Thread-safe. Errors are MPI_ERR_NO_MEM, through `fail`. */
#pragma once

#include <stdint.h>

struct shm_block {
    void *address;
    int64_t offset, bytes;
};

int shm_block_create(int64_t bytes, struct shm_block *block);

/* Maps a block that another rank created, or a part of one that starts at a page. */
int shm_block_map(int64_t offset, int64_t bytes, struct shm_block *block);

void shm_block_unmap(struct shm_block *block);

/* Unmaps a block and gives its memory back. Any one rank calls it, once no other uses the block. */
void shm_block_destroy(struct shm_block *block);
