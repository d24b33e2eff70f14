/* Ping-pongs of derived types, and of the same data packed by the loop that a programmer would write.
 * Every type selects half of its buffer, and the size is that of the data sent. */
#include "sweep.h"

#include <stdlib.h>
#include <string.h>

struct record {
    double position[2], velocity[2];
    int id, cell;
};

enum {
    RECORD_BYTES = 2 * sizeof(double) + sizeof(int),
    /* The subarray has 3 rows of 2 doubles from each plane of 4 by 3. */
    PLANE_BYTES = sizeof(double[3][2]),
    /* The indexed type has two blocks, with 8 doubles in all, in every 16. */
    TWO_BLOCKS = 8,
};

typedef void mover(const struct point *point, char *spread, char *packed, bool packs);

static mover *move_by_hand;
static int *lengths, *places, blocks;

/* Inlined, so that the size is a constant. */
static inline __attribute__((always_inline)) void move(char *spread, char *packed, size_t bytes, bool packs)
{
    if (packs)
        memcpy(packed, spread, bytes);
    else
        memcpy(spread, packed, bytes);
}

#define EVERY_SECOND(block)                                                                                  \
    static void move_##block(const struct point *point, char *spread, char *packed, bool packs)              \
    {                                                                                                        \
        for (size_t done = 0, bytes = point->trial.bytes; done < bytes; done += block)                       \
            move(spread + 2 * done, packed + done, block, packs);                                            \
    }

EVERY_SECOND(1)
EVERY_SECOND(4)
EVERY_SECOND(8)
EVERY_SECOND(24)
EVERY_SECOND(32)
EVERY_SECOND(256)

static void move_records(const struct point *point, char *spread, char *packed, bool packs)
{
    for (char *end = spread + point->span; spread < end; spread += sizeof(struct record)) {
        move(spread, packed, 2 * sizeof(double), packs);
        move(spread + offsetof(struct record, id), packed + 2 * sizeof(double), sizeof(int), packs);
        packed += RECORD_BYTES;
    }
}

static void move_planes(const struct point *point, char *spread, char *packed, bool packs)
{
    for (char *end = spread + point->span; spread < end; spread += 2 * PLANE_BYTES)
        for (int row = 0; row < 3; row++, packed += 2 * sizeof(double))
            move(spread + (3 * row + 1) * sizeof(double), packed, 2 * sizeof(double), packs);
}

static void move_places(const struct point *point, char *spread, char *packed, bool packs)
{
    const int *list = places;
    for (size_t i = 0, count = point->trial.bytes / sizeof(double); i < count; i++)
        move(spread + list[i] * sizeof(double), packed + i * sizeof(double), sizeof(double), packs);
}

static void move_blocks(const struct point *point, char *spread, char *packed, bool packs)
{
    (void)point;
    for (int i = 0; i < blocks; packed += lengths[i++] * sizeof(double))
        move(spread + places[i] * sizeof(double), packed, lengths[i] * sizeof(double), packs);
}

static int units(const struct point *point)
{
    return point->trial.bytes / point->operation->unit;
}

static void commit(struct point *point, int count, mover *by_hand)
{
    MPI_Type_commit(&point->trial.type);
    point->trial.count = point->trial.bytes ? count : 0;
    move_by_hand = by_hand;
}

static void make_vector(struct point *point, MPI_Datatype element, mover *by_hand)
{
    MPI_Type_vector(units(point), 1, 2, element, &point->trial.type);
    commit(point, 1, by_hand);
}

static void make_bytes(struct point *point)
{
    make_vector(point, MPI_BYTE, move_1);
}

static void make_ints(struct point *point)
{
    make_vector(point, MPI_INT, move_4);
}

static void make_doubles(struct point *point)
{
    make_vector(point, MPI_DOUBLE, move_8);
}

static void make_hvector(struct point *point)
{
    int bytes = point->operation->unit;
    MPI_Type_create_hvector(units(point), bytes / (int)sizeof(double), 2 * bytes, MPI_DOUBLE,
                            &point->trial.type);
    commit(point, 1, move_256);
}

/* Frees `unit`. */
static void commit_resized(struct point *point, MPI_Datatype unit, mover *by_hand)
{
    MPI_Type_create_resized(unit, 0, 2 * point->operation->unit, &point->trial.type);
    MPI_Type_free(&unit);
    commit(point, units(point), by_hand);
}

static void make_resized(struct point *point)
{
    MPI_Datatype triple;
    MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
    commit_resized(point, triple, move_24);
}

static void make_struct(struct point *point)
{
    MPI_Datatype fields;
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, offsetof(struct record, id)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &fields);
    commit_resized(point, fields, move_records);
}

static void make_subarray(struct point *point)
{
    int planes = units(point) ? units(point) : 1;
    MPI_Type_create_subarray(3, (int[]){planes, 4, 3}, (int[]){planes, 3, 2}, (int[]){0, 0, 1}, MPI_ORDER_C,
                             MPI_DOUBLE, &point->trial.type);
    commit(point, 1, move_planes);
}

static void make_darray(struct point *point)
{
    int cycles = units(point) ? units(point) : 1;
    MPI_Type_create_darray(2, 0, 1, (int[]){8 * cycles}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){4},
                           (int[]){2}, MPI_ORDER_C, MPI_DOUBLE, &point->trial.type);
    commit(point, 1, move_32);
}

static int scramble(int number, int choices)
{
    return (int)(((uint32_t)number * 2654435761U >> 16) % (uint32_t)choices);
}

static void allocate_lists(int count)
{
    blocks = count;
    lengths = realloc(lengths, (count + 1) * sizeof *lengths);
    places = realloc(places, (count + 1) * sizeof *places);
    require(lengths && places, "out of memory");
}

static void make_indexed_block(struct point *point)
{
    allocate_lists(units(point));
    for (int i = 0; i < blocks; i++)
        places[i] = 2 * i + scramble(i, 2);
    MPI_Type_create_indexed_block(blocks, 1, places, MPI_DOUBLE, &point->trial.type);
    commit(point, 1, move_places);
}

static void make_indexed(struct point *point)
{
    allocate_lists(2 * units(point));
    for (int i = 0; i < blocks; i++) {
        places[i] = TWO_BLOCKS * i;
        lengths[i] = i % 2 ? TWO_BLOCKS - lengths[i - 1] : 1 + scramble(i, TWO_BLOCKS - 1);
    }
    MPI_Type_indexed(blocks, lengths, places, MPI_DOUBLE, &point->trial.type);
    commit(point, 1, move_blocks);
}

static void call_typed(struct point *point)
{
    struct trial *trial = &point->trial;
    if (point->variant != BY_HAND) {
        call_send(point);
    } else if (is_root(point)) {
        move_by_hand(point, trial->out, scratch, true);
        MPI_Send(scratch, trial->bytes, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(scratch, trial->bytes, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        move_by_hand(point, trial->in, scratch, false);
    }
}

/* For a check, leaves the bytes that the type selects marked in `scratch`. */
static void free_type(struct point *point)
{
    MPI_Type_free(&point->trial.type);
    if (point->is_check) {
        memset(scratch, UNTOUCHED, point->span);
        move_by_hand(point, scratch, point->trial.out, false);
    }
}

static double expect_selected(const struct point *point, long index)
{
    return (uint8_t)scratch[index] == UNTOUCHED ? UNTOUCHED : expect_from_root(point, index);
}

#define TYPE(make, bytes, more_flags)                                                                        \
    call_typed, expect_selected, PING_PONG | BY_HAND | more_flags, .spread = 2, .unit = bytes,               \
                                                                   .prepare = make, .finish = free_type

const struct operation datatype_operations[] = {
    {"vector_bytes", TYPE(make_bytes, 1, SLOW)},
    {"vector_ints", TYPE(make_ints, sizeof(int), 0)},
    {"vector_doubles", TYPE(make_doubles, sizeof(double), UNALIGNED)},
    {"hvector", TYPE(make_hvector, 256, 0)},
    {"resized", TYPE(make_resized, 3 * sizeof(double), 0)},
    {"struct", TYPE(make_struct, RECORD_BYTES, 0)},
    {"subarray", TYPE(make_subarray, PLANE_BYTES, 0)},
    {"darray", TYPE(make_darray, 4 * sizeof(double), 0)},
    {"indexed_block", TYPE(make_indexed_block, sizeof(double), SLOW)},
    {"indexed", TYPE(make_indexed, TWO_BLOCKS * sizeof(double), SLOW)},
    {0},
};
