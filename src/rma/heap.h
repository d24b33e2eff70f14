/* Memory that every local rank can map: what MPI_Alloc_mem and MPI_Win_allocate give out. It is cut from
 * chunks, so that small allocations share a mapping, here and in each rank that maps them. Thread-safe. */
#pragma once

#include "comm/info.h"
#include "transport/shm/block.h"

enum {
    PLACE_PRIVATE = -1
};

/* Names an address to the other ranks of this host. */
struct place {
    int64_t chunk; /* its offset in the host's segment, or PLACE_PRIVATE if no other rank can map it */
    int64_t chunk_bytes;
    int64_t offset; /* in the chunk */
};

/* Aligned to a cache line, or as the hint mpi_minimum_memory_alignment says. Fails with MPI_ERR_NO_MEM. */
int heap_allocate(int64_t bytes, const struct info *info, void **address);

/* Fails with MPI_ERR_BASE unless `heap_allocate` gave this address. */
int heap_free(void *address);

/* Where these bytes are, if they are all in one chunk, be it ours or one that we have mapped. */
struct place heap_locate(const void *address, int64_t bytes);

/* The address of another rank's place, or NULL if it cannot be mapped. Each success needs one release. */
void *mapping_acquire(const struct place *place);
void mapping_release(const struct place *place);

/* `heap_locate` among the chunks of other ranks. */
struct place mapping_locate(const void *address, int64_t bytes);

static inline struct place place_in_block(const struct shm_block *block, const void *address, int64_t bytes)
{
    int64_t offset = (int64_t)((uintptr_t)address - (uintptr_t)block->address);
    if (offset < 0 || offset > block->bytes - larger(bytes, 1))
        return (struct place){.chunk = PLACE_PRIVATE};
    return (struct place){block->offset, block->bytes, offset};
}
