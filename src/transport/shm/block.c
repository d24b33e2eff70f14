/* Blocks lie past the rings. Offsets are never reused: a destroyed block becomes a hole. */
#include "transport/shm/block.h"

#include "base/error.h"
#include "transport/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* The kernel would grant any size, and end the job only when the pages are touched. */
static int check_size(int64_t bytes)
{
    struct sysinfo system;
    sysinfo(&system);
    int64_t memory = (int64_t)((system.totalram + system.totalswap) * system.mem_unit);
    if (bytes > memory)
        return fail(TN_ERR_NO_MEM, "%" PRId64 " bytes are more than this host's %" PRId64, bytes, memory);
    return 0;
}

int shm_block_create(int64_t bytes, struct shm_block *block)
{
    int error = check_size(bytes);
    if (error)
        return error;
    int64_t whole = round_up(larger(bytes, 1), getpagesize());
    int64_t offset = segment.blocks_start + atomic_fetch_add(&segment.header->block_bytes, whole);
    error = segment_extend(offset + whole);
    return error ? error : shm_block_map(offset, bytes, block);
}

int shm_block_map(int64_t offset, int64_t bytes, struct shm_block *block)
{
    *block = (struct shm_block){segment_map(offset, larger(bytes, 1)), offset, bytes};
    if (!block->address)
        return fail(TN_ERR_NO_MEM, "cannot map %" PRId64 " bytes of shared memory: %s", bytes,
                    strerror(errno));
    return 0;
}

void shm_block_unmap(struct shm_block *block)
{
    munmap(block->address, larger(block->bytes, 1));
    block->address = NULL;
}

void shm_block_destroy(struct shm_block *block)
{
    shm_block_unmap(block);
    fallocate(segment.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block->offset,
              round_up(larger(block->bytes, 1), getpagesize()));
}
