/* Reads and writes windows. Ranks' layouts may overlap, so only a map with a bit for each byte tells whether
 * they leave gaps. */
#include "io/window.h"

#include "base/memory.h"
#include "io/access.h"

#include <errno.h>

enum {
    WORD_BITS = 64,
    BLOCKS_AT_ONCE = 128
};

int window_read(struct file *file, struct window window)
{
    int64_t bytes = window.high - window.low, moved = 0;
    int number =
        transfer_block(file, false, file->window + window.low, window.start + window.low, bytes, &moved);
    /* The ranks asked only for what the file held when they began. */
    return number || moved == bytes ? number : ENODATA;
}

static inline void set_bits(uint64_t map[], uint64_t first, uint64_t last)
{
    uint64_t *word = &map[first / WORD_BITS], *last_word = &map[last / WORD_BITS];
    uint64_t bits = UINT64_MAX << first % WORD_BITS;
    for (; word < last_word; bits = UINT64_MAX)
        *word++ |= bits;
    *word |= bits & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
}

static void mark_covered(uint64_t map[], const struct datatype *layout, int64_t low)
{
    struct segment blocks[BLOCKS_AT_ONCE];
    for (int64_t position = 0; position < layout->size;) {
        int count = datatype_segments(layout, position, layout->size, blocks, BLOCKS_AT_ONCE);
        for (int i = 0; i < count; position += blocks[i++].bytes)
            set_bits(map, blocks[i].offset - low, blocks[i].offset - low + blocks[i].bytes - 1);
    }
}

/* The first bit from `from` on that has this value, or else `end`. The map has a word for bit `end`. */
static int64_t find_bit(const uint64_t map[], int64_t from, int64_t end, bool value)
{
    uint64_t flip = value ? 0 : UINT64_MAX;
    int64_t index = from / WORD_BITS;
    uint64_t word = (map[index] ^ flip) & UINT64_MAX << from % WORD_BITS;
    while (!word && index < end / WORD_BITS)
        word = map[++index] ^ flip;
    return word ? smaller(end, index * WORD_BITS + __builtin_ctzll(word)) : end;
}

int window_write(struct file *file, struct window window, struct datatype *const layouts[], int count,
                 bool *is_gapless)
{
    int64_t bytes = window.high - window.low, moved = 0;
    if (*is_gapless)
        return transfer_block(file, true, file->window + window.low, window.start + window.low, bytes,
                              &moved);
    uint64_t *map = NEW_ARRAY(uint64_t, bytes / WORD_BITS + 1);
    for (int i = 0; i < count; i++)
        if (layouts[i])
            mark_covered(map, layouts[i], window.low);
    int number = 0;
    for (int64_t first = 0; first < bytes && !number;) {
        int64_t end = find_bit(map, first, bytes, false);
        *is_gapless = end - first == bytes;
        number = transfer_block(file, true, file->window + window.low + first,
                                window.start + window.low + first, end - first, &moved);
        first = find_bit(map, end, bytes, true);
    }
    free(map);
    return number;
}
