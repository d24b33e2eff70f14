// Holds random views, hints and kinds of access against a plain model of the file.
// ranks: 1 2 5
// env: ranks=2 TERN_TRANSPORTS=tcp
#include "scratch.h"

#include <fcntl.h>
#include <stdbool.h>

enum {
    ROUNDS = 80,
    LONGEST_TILE = 600,
    MOST_BYTES = 30000,
    FILE_LIMIT = 40000,
    UNTOUCHED = 0xee
};

enum method {
    INDEPENDENT,
    INDEPENDENT_NONBLOCKING,
    COLLECTIVE,
    COLLECTIVE_POINTER,
    SPLIT,
    TWO_NONBLOCKING,
    METHOD_COUNT
};

/* All ranks draw the same numbers, so each knows what the others do. */
static uint64_t seed = 3;
static unsigned char model[FILE_LIMIT];
static int model_size;

/* The file repeats a tile, whose bytes each belong to some ranks, or to none. */
static struct {
    int displacement, length;
    unsigned owners[LONGEST_TILE];
} tile;

static int below(int limit)
{
    return random_below(&seed, limit);
}

static void draw_tile(void)
{
    int longest_run = 1 << below(8);
    bool gaps = below(2), shared = below(4) == 0;
    tile.displacement = below(3000);
    tile.length = 1 + below(LONGEST_TILE);
    for (int i = 0; i < tile.length;) {
        unsigned owners = gaps && !below(4) ? 0 : 1U << below(ranks) | (shared ? 1U << below(ranks) : 0);
        for (int run = 1 + below(longest_run); run && i < tile.length; run--)
            tile.owners[i++] = owners;
    }
}

static void set_view(MPI_File file)
{
    int displacements[LONGEST_TILE], count = 0;
    for (int i = 0; i < tile.length; i++)
        if (tile.owners[i] >> rank & 1)
            displacements[count++] = i;
    MPI_Datatype blocks, filetype;
    MPI_Type_create_indexed_block(count, 1, displacements, MPI_BYTE, &blocks);
    MPI_Type_create_resized(blocks, 0, tile.length, &filetype);
    MPI_Type_commit(&filetype);
    static const char *const choices[] = {"automatic", "enable", "enable", "disable"};
    char text[16];
    MPI_Info info;
    MPI_Info_create(&info);
    snprintf(text, sizeof text, "%d", 1500 + below(12000));
    MPI_Info_set(info, "cb_buffer_size", text);
    snprintf(text, sizeof text, "%d", 1 + below(ranks));
    MPI_Info_set(info, "cb_nodes", text);
    MPI_Info_set(info, "romio_cb_write", choices[below(4)]);
    MPI_Info_set(info, "romio_cb_read", choices[below(4)]);
    MPI_File_set_view(file, tile.displacement, MPI_BYTE, filetype, "native", info);
    MPI_Info_free(&info);
    MPI_Type_free(&blocks);
    MPI_Type_free(&filetype);
}

/* Draws a range of a rank's view, and lists the offsets of its bytes. Returns how many. */
static int draw_range(int owner, int *position, int offsets[])
{
    int count = 0;
    for (int i = 0; i < MOST_BYTES; i++)
        if (tile.owners[i % tile.length] >> owner & 1)
            offsets[count++] = tile.displacement + i;
    *position = below(2) ? below(count + 1) : 0;
    count = below(6) ? below(count - *position + 1) : 0;
    memmove(offsets, offsets + *position, count * sizeof *offsets);
    return count;
}

/* Returns the bytes moved. `type` holds one byte. */
static int transfer(MPI_File file, bool writing, enum method method, int position, unsigned char *data,
                    int count, MPI_Datatype type, int stride)
{
    MPI_Status statuses[2];
    MPI_Request requests[2];
    int half = count / 2;
#define EITHER(write, read, ...) (writing ? write(file, __VA_ARGS__) : read(file, __VA_ARGS__))
    switch (method) {
    case INDEPENDENT:
        EITHER(MPI_File_write_at, MPI_File_read_at, position, data, count, type, statuses);
        break;
    case INDEPENDENT_NONBLOCKING:
        EITHER(MPI_File_iwrite_at, MPI_File_iread_at, position, data, count, type, requests);
        MPI_Wait(requests, statuses);
        break;
    case COLLECTIVE:
        EITHER(MPI_File_write_at_all, MPI_File_read_at_all, position, data, count, type, statuses);
        break;
    case COLLECTIVE_POINTER:
        MPI_File_seek(file, position, MPI_SEEK_SET);
        EITHER(MPI_File_write_all, MPI_File_read_all, data, count, type, statuses);
        break;
    case SPLIT:
        EITHER(MPI_File_write_at_all_begin, MPI_File_read_at_all_begin, position, data, count, type);
        EITHER(MPI_File_write_at_all_end, MPI_File_read_at_all_end, data, statuses);
        break;
    default:
        MPI_File_seek(file, position, MPI_SEEK_SET);
        EITHER(MPI_File_iwrite_all, MPI_File_iread_all, data, half, type, &requests[0]);
        EITHER(MPI_File_iwrite_all, MPI_File_iread_all, data + (size_t)half * stride, count - half, type,
               &requests[1]);
        MPI_Waitall(2, requests, statuses);
        return count_in(&statuses[0], type) + count_in(&statuses[1], type);
    }
    return count_in(statuses, type);
}

/* Ranks that write the same byte write the same value. */
static unsigned char value_at(int offset, int round)
{
    return (unsigned char)(offset * 13 + offset / 256 + round * 7);
}

static void check_access(MPI_File file, bool writing, int round)
{
    static int offsets[MOST_BYTES], own_offsets[MOST_BYTES];
    static unsigned char data[2 * MOST_BYTES];
    int own_position = 0, own_count = 0, stride = 1 + below(2);
    for (int owner = 0; owner < ranks; owner++) {
        int position, count = draw_range(owner, &position, owner == rank ? own_offsets : offsets);
        for (int i = 0; writing && i < count; i++) {
            int offset = owner == rank ? own_offsets[i] : offsets[i];
            model[offset] = value_at(offset, round);
            model_size = offset < model_size ? model_size : offset + 1;
        }
        own_position = owner == rank ? position : own_position;
        own_count = owner == rank ? count : own_count;
    }
    memset(data, UNTOUCHED, sizeof data);
    for (size_t i = 0; writing && i < (size_t)own_count; i++)
        data[i * stride] = value_at(own_offsets[i], round);
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_BYTE, 0, stride, &type);
    MPI_Type_commit(&type);
    int moved = transfer(file, writing, below(METHOD_COUNT), own_position, data, own_count, type, stride);
    MPI_Type_free(&type);
    int within = 0;
    for (size_t i = 0; i < (size_t)own_count; i++) {
        within += own_offsets[i] < model_size;
        CHECK_EQUAL(data[i * stride], own_offsets[i] < model_size ? model[own_offsets[i]] : UNTOUCHED);
        CHECK(stride == 1 || data[i * stride + 1] == UNTOUCHED);
    }
    CHECK_EQUAL(moved, within);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check_contents_and_end(MPI_File file)
{
    static unsigned char contents[FILE_LIMIT];
    int descriptor = open(scratch_path, O_RDONLY);
    CHECK_EQUAL(read(descriptor, contents, sizeof contents), model_size);
    CHECK(memcmp(contents, model, model_size) == 0);
    close(descriptor);
    MPI_Offset end, expected = 0;
    for (int offset = tile.displacement; offset < model_size; offset++)
        expected += tile.owners[(offset - tile.displacement) % tile.length] >> rank & 1;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &end);
    CHECK_EQUAL(end, expected);
}

int main(void)
{
    scratch_begin();
    MPI_File file = scratch_open(MPI_INFO_NULL);
    for (int round = 0; round < ROUNDS; round++) {
        draw_tile();
        set_view(file);
        MPI_File_set_atomicity(file, below(8) == 0);
        check_access(file, true, round);
        check_contents_and_end(file);
        model_size = below(model_size + 1);
        memset(model + model_size, 0, FILE_LIMIT - model_size);
        MPI_File_set_size(file, model_size);
        check_access(file, false, round);
    }
    MPI_File_close(&file);
    return scratch_end();
}
