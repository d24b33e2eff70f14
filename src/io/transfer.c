/* Independent transfers. A write touches exactly its own blocks, because reading the gaps and writing them
 * back would undo other ranks' writes. A read of many small blocks takes their gaps along. */
#include "base/memory.h"
#include "io/access.h"

#include <errno.h>
#include <unistd.h>

enum {
    STAGING_BYTES = 1 << 20,
    BLOCKS_AT_ONCE = 64
};

int transfer_block(struct file *file, bool writing, void *memory, int64_t offset, int64_t bytes,
                   int64_t *moved)
{
    if (writing)
        atomic_store_explicit(&file->unsynced, true, memory_order_relaxed);
    for (int64_t done = 0; done < bytes;) {
        ssize_t result = writing
                             ? pwrite(file->descriptor, (char *)memory + done, bytes - done, offset + done)
                             : pread(file->descriptor, (char *)memory + done, bytes - done, offset + done);
        if (result == 0)
            return writing ? EIO : 0;
        if (result < 0 && errno != EINTR)
            return errno;
        done += larger(result, 0);
        *moved += larger(result, 0);
    }
    return 0;
}

/* `packed` holds the bytes from `*moved` to `end`. */
static int move_packed(const struct transfer *transfer, char *packed, int64_t *moved, int64_t end)
{
    const struct view *view = &transfer->file->view;
    struct segment blocks[BLOCKS_AT_ONCE];
    while (*moved < end) {
        int count = datatype_segments(view->layout, transfer->position + *moved, transfer->position + end,
                                      blocks, BLOCKS_AT_ONCE);
        for (int i = 0; i < count; packed += blocks[i++].bytes) {
            int64_t expected = *moved + blocks[i].bytes;
            int number = transfer_block(transfer->file, transfer->writing, packed,
                                        view->displacement + blocks[i].offset, blocks[i].bytes, moved);
            if (*moved < expected)
                return number;
        }
    }
    return 0;
}

static int move_staged(const struct transfer *transfer, char *staging, int64_t *moved, int64_t end)
{
    int64_t start = *moved;
    if (transfer->writing)
        datatype_pack(transfer->type, transfer->buffer, start, staging, end - start);
    int number = move_packed(transfer, staging, moved, end);
    if (!transfer->writing)
        datatype_unpack(transfer->type, transfer->buffer, start, staging, *moved - start);
    return number;
}

/* Where a read of all the file's next STAGING_BYTES would end, or 0 if they hold too few blocks to pay. */
static int64_t sieve_reach(const struct transfer *transfer, int64_t moved, int64_t end)
{
    const struct view *view = &transfer->file->view;
    int64_t position = transfer->position + moved;
    if (transfer->writing || view->layout->contiguous || !view_ascends(view, transfer->position + end))
        return 0;
    struct segment blocks[BLOCKS_AT_ONCE];
    int64_t reach =
        view_position(view, view_offset(view, position) + STAGING_BYTES, transfer->position + end);
    int count = datatype_segments(view->layout, position, reach, blocks, BLOCKS_AT_ONCE);
    return count == BLOCKS_AT_ONCE ? reach - transfer->position : 0;
}

static int read_sieved(const struct transfer *transfer, char *staging, int64_t *moved, int64_t end)
{
    const struct view *view = &transfer->file->view;
    int64_t position = transfer->position + *moved, reach = transfer->position + end, read = 0;
    int64_t first = view_offset(view, position);
    int number = transfer_block(transfer->file, false, staging, first,
                                view_offset(view, reach - 1) + 1 - first, &read);
    int64_t bytes = view_position(view, first + read, reach) - position;
    struct datatype *in_file =
        datatype_slice(view->layout, position, position + bytes, view->displacement - first);
    struct datatype *in_memory = datatype_slice(transfer->type, *moved, *moved + bytes, 0);
    datatype_copy(transfer->buffer, in_memory, staging, in_file, bytes);
    datatype_release(in_file);
    datatype_release(in_memory);
    *moved += bytes;
    return number;
}

int transfer_alone(const struct transfer *transfer, int64_t *moved, int64_t end)
{
    const struct datatype *type = transfer->type;
    bool plain_view = transfer->file->view.layout->contiguous;
    char *staging = NULL;
    int number = 0;
    for (int64_t reach = *moved; !number && *moved == reach && reach < end;) {
        int64_t sieved = sieve_reach(transfer, *moved, end);
        reach = sieved ? sieved : plain_view && type->contiguous ? end : smaller(end, *moved + STAGING_BYTES);
        if (!sieved && type->contiguous) {
            number =
                move_packed(transfer, address_at(transfer->buffer, type->true_lower + *moved), moved, reach);
            continue;
        }
        if (!staging)
            staging = allocate(STAGING_BYTES);
        number = sieved ? read_sieved(transfer, staging, moved, reach)
                        : move_staged(transfer, staging, moved, reach);
    }
    free(staging);
    return number;
}
