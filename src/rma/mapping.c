/* This rank's mappings of other ranks' chunks. A few are kept after their last use, so that making and
 * freeing windows needs no system call. One whose chunk is gone is harmless: it maps a hole in the segment,
 * and is right again if a new chunk takes the same range. */
#include "base/list.h"
#include "base/memory.h"
#include "rma/heap.h"

#include <pthread.h>

enum {
    IDLE_MAPPING_LIMIT = 64
};

struct mapping {
    struct link link;
    struct shm_block block;
    int64_t users;
};

static pthread_mutex_t mapping_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct link mappings = {&mappings, &mappings}; /* idle ones are in order of their release */
static int idle_count;

static struct mapping *find_mapping(const struct place *place)
{
    for (struct link *link = mappings.previous; link != &mappings; link = link->previous) {
        struct mapping *mapping = (struct mapping *)link;
        if (mapping->block.offset == place->chunk && mapping->block.bytes == place->chunk_bytes)
            return mapping;
    }
    return NULL;
}

static struct mapping *create_mapping(const struct place *place)
{
    struct shm_block block;
    if (shm_block_map(place->chunk, place->chunk_bytes, &block))
        return NULL;
    struct mapping *mapping = NEW(struct mapping);
    mapping->block = block;
    list_append(&mappings, &mapping->link);
    idle_count++;
    return mapping;
}

static void drop_oldest_idle_mapping(void)
{
    struct mapping *mapping = (struct mapping *)mappings.next;
    while (mapping->users)
        mapping = (struct mapping *)mapping->link.next;
    list_remove(&mapping->link);
    shm_block_unmap(&mapping->block);
    free(mapping);
    idle_count--;
}

void *mapping_acquire(const struct place *place)
{
    if (place->chunk == PLACE_PRIVATE)
        return NULL;
    pthread_mutex_lock(&mapping_mutex);
    struct mapping *mapping = find_mapping(place);
    if (!mapping)
        mapping = create_mapping(place);
    if (mapping && mapping->users++ == 0)
        idle_count--;
    pthread_mutex_unlock(&mapping_mutex);
    return mapping ? address_at(mapping->block.address, place->offset) : NULL;
}

void mapping_release(const struct place *place)
{
    pthread_mutex_lock(&mapping_mutex);
    struct mapping *mapping = find_mapping(place);
    if (mapping && --mapping->users == 0) {
        list_remove(&mapping->link);
        list_append(&mappings, &mapping->link);
        if (++idle_count > IDLE_MAPPING_LIMIT)
            drop_oldest_idle_mapping();
    }
    pthread_mutex_unlock(&mapping_mutex);
}

struct place mapping_locate(const void *address, int64_t bytes)
{
    struct place place = {.chunk = PLACE_PRIVATE};
    pthread_mutex_lock(&mapping_mutex);
    for (struct link *link = mappings.next; link != &mappings && !place.chunk_bytes; link = link->next)
        place = place_in_block(&((struct mapping *)link)->block, address, bytes);
    pthread_mutex_unlock(&mapping_mutex);
    return place;
}
