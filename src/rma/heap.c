/* The allocator of mappable memory, with MPI_Alloc_mem and MPI_Free_mem. A chunk holds slots of one size, a
 * power of two, or else one large allocation. All bookkeeping is private, so pages stay untouched until the
 * program uses them, and a stray write by another rank cannot damage it. */
#include "rma/heap.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "core/process.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_CLASS = 6, /* a class is the logarithm of its slots' size */
    LARGEST_CLASS = 20,
    CHUNK_BYTES = 2 << 20, /* at least, and also at least CHUNK_SLOTS slots */
    CHUNK_SLOTS = 16,
    SLOT_NONE = -1,
    SLOT_IN_USE = -2
};

#define LARGEST_ALLOCATION (INT64_C(1) << 56)

struct chunk {
    struct shm_block block;
    char *first_slot;
    int64_t slot_bytes;
    struct link *class; /* NULL for a large allocation */
    struct link link;   /* in `class`, while a slot is free */
    int slot_count, used_count;
    int fresh;      /* this slot and those after it were never used */
    int first_free; /* the rest follow through `next_free` */
    int next_free[];
};

static pthread_mutex_t heap_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct link classes[LARGEST_CLASS + 1];
static struct chunk **chunks; /* by address */
static int chunk_count;

AT_LOAD static void prepare_classes(void)
{
    for (int i = 0; i < LENGTH_OF(classes); i++)
        list_init(&classes[i]);
}

static int chunks_up_to(const void *address)
{
    int low = 0;
    for (int high = chunk_count; low < high;) {
        int middle = (low + high) / 2;
        if ((uintptr_t)chunks[middle]->block.address <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_local_peers(void)
{
    return job.local_count > 1 && process_is_local(job.local_ranks[job.local_index == 0]);
}

static int create_block(int64_t bytes, struct shm_block *block)
{
    /* The kernel refuses absurd sizes only for private memory, so it is asked for that in any case. */
    void *private = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (private == MAP_FAILED)
        return fail(TN_ERR_NO_MEM, "cannot allocate %" PRId64 " bytes: %s", bytes, strerror(errno));
    if (has_local_peers() && !shm_block_create(bytes, block))
        munmap(private, bytes);
    else
        *block = (struct shm_block){private, PLACE_PRIVATE, bytes};
    return 0;
}

static int create_chunk(int64_t slot_bytes, int64_t alignment, struct link *class, struct chunk **result)
{
    int slot_count = class ? (int)larger(CHUNK_BYTES / slot_bytes, CHUNK_SLOTS) : 1;
    struct shm_block block;
    int error = create_block(slot_bytes * slot_count + larger(alignment - PAGE_BYTES, 0), &block);
    if (error)
        return error;

    struct chunk *chunk = allocate((int64_t)(sizeof *chunk + slot_count * sizeof(int)));
    *chunk = (struct chunk){.block = block,
                            .first_slot = address_at(NULL, round_up((intptr_t)block.address, alignment)),
                            .slot_bytes = slot_bytes,
                            .class = class,
                            .slot_count = slot_count,
                            .first_free = SLOT_NONE};
    if (class)
        list_append(class, &chunk->link);

    int index = chunks_up_to(block.address);
    chunks = reallocate(chunks, (chunk_count + 1) * (int64_t)sizeof(struct chunk *));
    memmove(chunks + index + 1, chunks + index, (chunk_count++ - index) * sizeof(struct chunk *));
    chunks[index] = chunk;
    *result = chunk;
    return 0;
}

static void destroy_chunk(int index)
{
    struct chunk *chunk = chunks[index];
    memmove(chunks + index, chunks + index + 1, (--chunk_count - index) * sizeof(struct chunk *));
    if (chunk->class)
        list_remove(&chunk->link);
    if (chunk->block.offset == PLACE_PRIVATE)
        munmap(chunk->block.address, chunk->block.bytes);
    else
        shm_block_destroy(&chunk->block);
    free(chunk);
}

static int find_chunk_with_room(int64_t bytes, int64_t alignment, struct chunk **chunk)
{
    if (bytes > 1 << LARGEST_CLASS || alignment > PAGE_BYTES)
        return create_chunk(round_up(larger(bytes, 1), PAGE_BYTES), alignment, NULL, chunk);
    int bits = SMALLEST_CLASS;
    while (1 << bits < larger(bytes, alignment))
        bits++;
    if (list_is_empty(&classes[bits]))
        return create_chunk(1 << bits, alignment, &classes[bits], chunk);
    *chunk = CONTAINER_OF(classes[bits].next, struct chunk, link);
    return 0;
}

static void *take_slot(struct chunk *chunk)
{
    int slot = chunk->first_free;
    if (slot == SLOT_NONE)
        slot = chunk->fresh++;
    else
        chunk->first_free = chunk->next_free[slot];
    chunk->next_free[slot] = SLOT_IN_USE;
    if (++chunk->used_count == chunk->slot_count && chunk->class)
        list_remove(&chunk->link);
    return chunk->first_slot + slot * chunk->slot_bytes;
}

int heap_allocate(int64_t bytes, const struct info *info, void **address)
{
    int64_t alignment = info_get_number(info, "mpi_minimum_memory_alignment", CACHE_LINE);
    if (alignment <= 0 || (alignment & (alignment - 1)))
        alignment = CACHE_LINE;
    if (larger(bytes, alignment) > LARGEST_ALLOCATION)
        return fail(TN_ERR_NO_MEM, "cannot allocate %" PRId64 " bytes aligned to %" PRId64, bytes, alignment);

    pthread_mutex_lock(&heap_mutex);
    struct chunk *chunk = NULL;
    int error = find_chunk_with_room(bytes, alignment, &chunk);
    if (chunk)
        *address = take_slot(chunk);
    pthread_mutex_unlock(&heap_mutex);
    return error;
}

static bool return_slot(int index, const void *address)
{
    struct chunk *chunk = chunks[index];
    uint64_t offset = (uintptr_t)address - (uintptr_t)chunk->first_slot;
    uint64_t slot = offset / chunk->slot_bytes;
    if (offset % chunk->slot_bytes || slot >= (uint64_t)chunk->fresh || chunk->next_free[slot] != SLOT_IN_USE)
        return false;

    chunk->next_free[slot] = chunk->first_free;
    chunk->first_free = (int)slot;
    if (chunk->used_count-- == chunk->slot_count && chunk->class)
        list_append(chunk->class, &chunk->link);
    /* A class keeps its last chunk, so that a loop that allocates and frees makes no system call. */
    if (chunk->used_count == 0 && (!chunk->class || chunk->class->next != chunk->class->previous))
        destroy_chunk(index);
    return true;
}

int heap_free(void *address)
{
    pthread_mutex_lock(&heap_mutex);
    int index = chunks_up_to(address) - 1;
    bool freed = index >= 0 && return_slot(index, address);
    pthread_mutex_unlock(&heap_mutex);
    return freed ? 0 : fail(TN_ERR_BASE, "%p did not come from MPI_Alloc_mem, or was freed already", address);
}

struct place heap_locate(const void *address, int64_t bytes)
{
    struct place place = {.chunk = PLACE_PRIVATE};
    pthread_mutex_lock(&heap_mutex);
    int index = chunks_up_to(address) - 1;
    if (index >= 0)
        place = place_in_block(&chunks[index]->block, address, bytes);
    pthread_mutex_unlock(&heap_mutex);
    return place.chunk_bytes ? place : mapping_locate(address, bytes);
}

int api_alloc_mem(int64_t size, struct info *info, void *baseptr)
{
    if (size < 0)
        return fail(TN_ERR_SIZE, "the size is %" PRId64 "; it must not be negative", size);
    return heap_allocate(size, info, baseptr);
}

int api_free_mem(void *base)
{
    return base ? heap_free(base) : 0;
}
