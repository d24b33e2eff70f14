/* The buffers of a collective: some elements of a type, or one block of them for each rank. */
#pragma once

#include "api/constants.h"
#include "datatype/datatype.h"

/* Where the blocks of a v or w form lie. */
struct spread {
    struct counts counts, displacements;
    struct datatype **types; /* of a w form, whose displacements are bytes; else NULL */
    int length;
};

/* Read as blocks, and with no spread, it is `count` elements for each rank, back to back. */
struct data {
    void *address;
    struct datatype *type;
    int64_t count;
    const struct spread *spread;
};

static inline struct data data_of(const void *address, int64_t count, struct datatype *type)
{
    return (struct data){(void *)address, type, count, NULL};
}

static inline struct data data_of_bytes(const void *address, int64_t bytes)
{
    return data_of(address, bytes, datatype_predefined(TN_BYTE));
}

static inline struct data data_empty(void)
{
    return data_of_bytes(NULL, 0);
}

static inline int64_t data_bytes(struct data data)
{
    return data.count * data.type->size;
}

/* The lowest byte of the first element. */
static inline void *data_start(struct data data)
{
    return address_at(data.address, data.type->true_lower);
}

/* `count` elements from element `first` on. */
static inline struct data data_slice(struct data data, int64_t first, int64_t count)
{
    return data_of(address_at(data.address, first * data.type->extent), count, data.type);
}

static inline struct data data_block(struct data blocks, int index)
{
    const struct spread *spread = blocks.spread;
    if (likely(!spread))
        return data_slice(blocks, index * blocks.count, blocks.count);
    int64_t count = counts_at(spread->counts, index);
    if (count == 0)
        return data_of(blocks.address, 0, blocks.type);
    int64_t displacement = counts_at(spread->displacements, index);
    if (!spread->types)
        return data_slice(blocks, displacement, count);
    return data_of(address_at(blocks.address, displacement), count, spread->types[index]);
}

/* The blocks from `first` to before `end` as one, if each starts where the one before it ends. */
static inline struct data data_blocks(struct data blocks, int first, int end)
{
    const struct spread *spread = blocks.spread;
    if (!spread)
        return data_slice(blocks, first * blocks.count, (end - first) * blocks.count);
    int64_t start = counts_at(spread->displacements, first);
    int64_t stop = counts_at(spread->displacements, end - 1) + counts_at(spread->counts, end - 1);
    return data_slice(blocks, start, stop - start);
}

static inline int64_t data_total_bytes(struct data blocks, int block_count)
{
    if (!blocks.spread)
        return block_count * data_bytes(blocks);
    int64_t bytes = 0;
    for (int i = 0; i < block_count; i++)
        bytes += data_bytes(data_block(blocks, i));
    return bytes;
}
