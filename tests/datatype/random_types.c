// Holds random nested datatypes against a naive type map: bounds, packing of any range, block lists,
// element counts and descriptions sent to another process.
// unit
// env: TERN_VECTORS=portable
#include "api/bodies.h"
#include "base/settings.h"
#include "datatype/datatype.h"

#include "check.h"

#include <sys/mman.h>

enum {
    ROUNDS = 4000,
    MOST_ENTRIES = 1500,
    MOST_BLOCKS = 24,
    ARENA_BYTES = 1 << 20
};

/* A type with its type map spelled out. The two markers stand for all that the map holds. */
struct model {
    struct datatype *type;
    int count;
    struct segment *entries;
    bool marked;
    int64_t lower, upper;
    int64_t parts_end; /* the highest upper bound of a part with data */
};

static uint64_t seed = 1;
static unsigned char *arena; /* between two pages that fault */

static int between(int low, int high)
{
    return low + random_below(&seed, high - low + 1);
}

static struct counts wide(const int64_t *values)
{
    return (struct counts){values, sizeof *values};
}

static void data_bounds(const struct model *model, int64_t *lower, int64_t *upper)
{
    *lower = *upper = model->count ? model->entries[0].offset : 0;
    for (int i = 0; i < model->count; i++) {
        *lower = smaller(*lower, model->entries[i].offset);
        *upper = larger(*upper, model->entries[i].offset + model->entries[i].bytes);
    }
}

static void settle(struct model *model)
{
    if (model->marked)
        return;
    int64_t alignment = 1;
    for (int i = 0; i < model->count; i++)
        alignment = larger(alignment, model->entries[i].bytes);
    data_bounds(model, &model->lower, &model->upper);
    if (!object_is_predefined(&model->type->object) && model->count)
        model->upper = model->parts_end;
    model->upper = model->lower + round_up(model->upper - model->lower, alignment);
}

static int64_t extent_of(const struct model *model)
{
    return model->upper - model->lower;
}

static void place(struct model *model, const struct model *old, int64_t displacement, int64_t length)
{
    for (int64_t i = 0; i < length; i++, displacement += extent_of(old)) {
        if (old->count && (!model->count || displacement + old->upper > model->parts_end))
            model->parts_end = displacement + old->upper;
        model->entries = realloc(model->entries, (model->count + old->count + 1) * sizeof *model->entries);
        for (int j = 0; j < old->count; j++)
            model->entries[model->count++] =
                (struct segment){displacement + old->entries[j].offset, old->entries[j].bytes};
        if (old->marked) {
            int64_t lower = displacement + old->lower, upper = displacement + old->upper;
            model->lower = model->marked ? smaller(model->lower, lower) : lower;
            model->upper = model->marked ? larger(model->upper, upper) : upper;
            model->marked = true;
        }
    }
}

static void mark(struct model *model, int64_t lower, int64_t extent)
{
    model->marked = true;
    model->lower = lower;
    model->upper = lower + extent;
}

static void discard(struct model *model)
{
    datatype_release(model->type);
    free(model->entries);
}

static struct model random_named(void)
{
    static const int handles[] = {TN_CHAR,        TN_SHORT,     TN_INT,       TN_DOUBLE,
                                  TN_LONG_DOUBLE, TN_SHORT_INT, TN_DOUBLE_INT};
    static const struct segment maps[][2] = {{{0, 1}},  {{0, 2}},         {{0, 4}},        {{0, 8}},
                                             {{0, 16}}, {{0, 2}, {4, 4}}, {{0, 8}, {8, 4}}};
    int choice = random_below(&seed, COUNT_OF(handles));
    struct model model = {datatype_predefined(handles[choice]), maps[choice][1].bytes ? 2 : 1,
                          .entries = malloc(sizeof *maps)};
    memcpy(model.entries, maps[choice], sizeof *maps);
    return model;
}

static void make_vector(struct model *model, const struct model *old, int room)
{
    int length = between(0, (int)smaller(room, 5)),
        count = between(0, (int)smaller(room / larger(length, 1), 70));
    int64_t stride = between(0, 7) ? length + between(0, 3) : between(-6, 6);
    if (between(0, 1)) {
        CHECK(!api_type_vector(count, length, stride, old->type, &model->type, false));
        stride *= extent_of(old);
    } else {
        stride = stride * extent_of(old) + between(0, 9);
        CHECK(!api_type_create_hvector(count, length, stride, old->type, &model->type, false));
    }
    for (int i = 0; i < count; i++)
        place(model, old, i * stride, length);
}

/* A short period makes lists that reduce to strides. */
static void make_indexed(struct model *model, const struct model *old, int room)
{
    int64_t lengths[MOST_BLOCKS], displacements[MOST_BLOCKS], gaps[MOST_BLOCKS], next = between(-4, 4);
    int count = between(0, (int)smaller(room / 3, MOST_BLOCKS)),
        period = between(0, 1) ? between(1, 4) : count;
    bool uniform = between(0, 1);
    for (int i = 0; i < count; i++) {
        lengths[i] = uniform && i ? lengths[0] : i >= period ? lengths[i - period] : between(0, 3);
        gaps[i] = i >= period ? gaps[i - period] : between(0, 20) ? between(0, 3) : -8;
        displacements[i] = next + gaps[i];
        next = displacements[i] + lengths[i];
        place(model, old, displacements[i] * extent_of(old), lengths[i]);
    }
    if (uniform && count)
        CHECK(!api_type_create_indexed_block(count, lengths[0], wide(displacements), old->type, &model->type,
                                             true));
    else
        CHECK(!api_type_indexed(count, wide(lengths), wide(displacements), old->type, &model->type, true));
}

static void make_array(struct model *model, const struct model *old, int room)
{
    int64_t sizes[2], subsizes[2], starts[2];
    int distributions[2], blocks[2], processes[2], coordinates[2],
        order = between(0, 1) ? TN_ORDER_C : TN_ORDER_FORTRAN;
    bool distributed = between(0, 1), chosen[2][16];
    for (int d = 0; d < 2; d++) {
        sizes[d] = between(1, (int)smaller(d ? room / sizes[0] : room, 16));
        subsizes[d] = between(0, (int)sizes[d]);
        starts[d] = between(0, (int)(sizes[d] - subsizes[d]));
        processes[d] = between(1, 3);
        coordinates[d] = random_below(&seed, processes[d]);
        distributions[d] = between(0, 1) ? TN_DISTRIBUTE_CYCLIC : TN_DISTRIBUTE_BLOCK;
        int least = distributions[d] == TN_DISTRIBUTE_CYCLIC ? 1 : (int)(sizes[d] - 1) / processes[d] + 1;
        int block = least + between(0, 2);
        blocks[d] = block == least ? TN_DISTRIBUTE_DFLT_DARG : block;
        for (int i = 0; i < sizes[d]; i++)
            chosen[d][i] = distributed ? i / block % processes[d] == coordinates[d]
                                       : i >= starts[d] && i < starts[d] + subsizes[d];
    }
    int fast = order == TN_ORDER_C;
    for (int64_t i = 0; i < sizes[0] * sizes[1]; i++)
        if (chosen[fast][i % sizes[fast]] && chosen[!fast][i / sizes[fast]])
            place(model, old, i * extent_of(old), 1);
    mark(model, 0, sizes[0] * sizes[1] * extent_of(old));
    if (distributed)
        CHECK(!api_type_create_darray(
            processes[0] * processes[1], coordinates[0] * processes[1] + coordinates[1], 2, wide(sizes),
            distributions, blocks, processes, order, old->type, &model->type, true));
    else
        CHECK(!api_type_create_subarray(2, wide(sizes), wide(subsizes), wide(starts), order, old->type,
                                        &model->type, true));
}

static struct model random_model(int depth);

static void make_struct(struct model *model, int depth)
{
    struct model members[5];
    struct datatype *types[5];
    int64_t lengths[5], displacements[5], next = between(-8, 8);
    int count = between(0, 5);
    for (int i = 0; i < count; i++) {
        members[i] = random_model(between(0, depth - 1));
        types[i] = members[i].type;
        lengths[i] = between(0, (int)smaller(3, (MOST_ENTRIES - model->count) / larger(members[i].count, 1)));
        displacements[i] = next + (between(0, 1) ? 0 : between(0, 24));
        next = displacements[i] + lengths[i] * extent_of(&members[i]);
        place(model, &members[i], displacements[i], lengths[i]);
    }
    CHECK(!api_type_create_struct(count, wide(lengths), wide(displacements), types, &model->type, true));
    for (int i = 0; i < count; i++)
        discard(&members[i]);
}

static void make_derived(struct model *model, int depth)
{
    struct model old = random_model(depth - 1);
    int room = MOST_ENTRIES / (int)larger(old.count, 1), count = between(0, (int)smaller(room, 20));
    switch (between(0, 4)) {
    case 0:
        place(model, &old, 0, count);
        CHECK(!api_type_contiguous(count, old.type, &model->type, false));
        break;
    case 1:
        make_vector(model, &old, room);
        break;
    case 2:
        make_indexed(model, &old, room);
        break;
    case 3:
        make_array(model, &old, room);
        break;
    default:
        place(model, &old, 0, 1);
        mark(model, between(-8, 8), between(0, 9) ? extent_of(&old) + between(0, 40) : -extent_of(&old));
        CHECK(!api_type_create_resized(old.type, model->lower, extent_of(model), &model->type, false));
    }
    discard(&old);
}

static struct model random_model(int depth)
{
    struct model model = {0};
    if (depth == 0)
        model = random_named();
    else if (between(0, 4) == 0)
        make_struct(&model, depth);
    else
        make_derived(&model, depth);
    settle(&model);
    return model;
}

static void check_bounds_and_counts(const struct model *model)
{
    int64_t lower, upper, size = 0, count;
    data_bounds(model, &lower, &upper);
    CHECK_EQUAL(model->type->lower, model->lower);
    CHECK_EQUAL(model->type->extent, extent_of(model));
    CHECK_EQUAL(model->type->true_lower, lower);
    CHECK_EQUAL(model->type->true_extent, upper - lower);
    for (int i = 0; i < model->count; size += model->entries[i++].bytes) {
        if (between(0, model->count / 4))
            continue;
        struct status status = {0};
        CHECK(!api_status_set_elements(&status, model->type, 2 * model->count + i));
        CHECK_EQUAL(status.bytes, 2 * model->type->size + size);
        CHECK(!api_get_elements(&status, model->type, &count));
        CHECK_EQUAL(count, 2 * model->count + i);
        status.bytes++;
        CHECK(!api_get_elements(&status, model->type, &count));
        CHECK_EQUAL(count, model->entries[i].bytes == 1 ? 2 * model->count + i + 1 : TN_UNDEFINED);
    }
    CHECK_EQUAL(model->type->size, size);
}

/* `offsets` tells where each packed byte lies, from `lower` to `upper`. */
static void check_range(const struct datatype *type, const int64_t offsets[], int64_t position, int64_t end,
                        int64_t lower, int64_t upper)
{
    int64_t span = upper - lower, bytes = end - position;
    unsigned char *memory = between(0, 1) ? arena : arena + ARENA_BYTES - span;
    unsigned char *expected = malloc(span + 1), *packed = malloc(bytes + 1);
    for (int64_t i = 0; i < span; i++)
        memory[i] = expected[i] = (unsigned char)(i * 7 + i / 251);
    packed[bytes] = 0xa5;
    datatype_pack(type, address_at(memory, -lower), position, packed, bytes);
    CHECK_EQUAL(packed[bytes], 0xa5);
    for (int64_t i = 0; i < bytes; i++) {
        CHECK_EQUAL(packed[i], memory[offsets[position + i] - lower]);
        expected[offsets[position + i] - lower] = packed[i] = (unsigned char)~packed[i];
    }
    datatype_unpack(type, address_at(memory, -lower), position, packed, bytes);
    CHECK(memcmp(memory, expected, span) == 0);
    while (position < end) {
        struct segment segments[5];
        int count = datatype_segments(type, position, end, segments, COUNT_OF(segments));
        CHECK(count > 0);
        for (int i = 0; i < count; i++)
            for (int64_t j = 0; j < segments[i].bytes; j++)
                CHECK_EQUAL(segments[i].offset + j, offsets[position++]);
    }
    CHECK_EQUAL(position, end);
    free(expected);
    free(packed);
}

static void check_movement(const struct model *model)
{
    struct model all = {0};
    place(&all, model, 0, between(1, (int)smaller(80, 2 * MOST_ENTRIES / larger(model->count, 1))));
    int64_t lower, upper, bytes = 0, description_bytes;
    data_bounds(&all, &lower, &upper);
    int64_t *offsets = calloc(all.count + 1, sizeof(int64_t[16]));
    for (int i = 0; i < all.count; i++)
        for (int j = 0; j < all.entries[i].bytes; j++)
            offsets[bytes++] = all.entries[i].offset + j;
    void *description = datatype_serialize(model->type, &description_bytes);
    struct datatype *twin = datatype_deserialize(description, description_bytes);
    CHECK_EQUAL(twin->extent, model->type->extent);
    CHECK_EQUAL(twin->basic, model->type->basic);
    if (upper - lower <= ARENA_BYTES / 8) {
        int position = between(0, (int)bytes);
        check_range(model->type, offsets, 0, bytes, lower, upper);
        check_range(model->type, offsets, position, between(position, (int)bytes), lower, upper);
        check_range(twin, offsets, position, bytes, lower, upper);
        struct datatype *slice = datatype_slice(model->type, position, between(position, (int)bytes), 0);
        check_range(slice, offsets + position, 0, slice->size, lower, upper);
        datatype_release(slice);
    }
    datatype_release(twin);
    free(description);
    free(offsets);
    free(all.entries);
}

/* A plane of a cube, given as a list of its rows, reduces to the strides of the subarray. */
static void check_reduction_to_strides(void)
{
    int64_t displacements[10 * 20];
    for (int i = 0; i < COUNT_OF(displacements); i++)
        displacements[i] = i / 20 * 1024 + i % 20 * 32 + 5;
    struct datatype *type;
    CHECK(!api_type_create_indexed_block(COUNT_OF(displacements), 2, wide(displacements),
                                         datatype_predefined(TN_DOUBLE), &type, true));
    const struct layout *outer = type->shape.layout, *inner = outer->part;
    CHECK(outer->kind == LAYOUT_STRIDE && outer->count == 10 && outer->stride == 8192);
    CHECK(inner->kind == LAYOUT_STRIDE && inner->count == 20 && inner->stride == 256 && !inner->part);
    datatype_release(type);
}

/* The example that MPI-1 gives for its markers. */
static void check_bound_markers(void)
{
    struct datatype *members[] = {datatype_predefined(DATATYPE_LB), datatype_predefined(TN_INT),
                                  datatype_predefined(DATATYPE_UB)};
    struct datatype *marked, *two;
    CHECK(!api_type_create_struct(3, wide((int64_t[]){1, 1, 1}), wide((int64_t[]){-3, 0, 6}), members,
                                  &marked, false));
    CHECK(!api_type_contiguous(2, marked, &two, false));
    CHECK(marked->lower == -3 && marked->extent == 9 && marked->size == 4);
    CHECK(two->lower == -3 && two->extent == 18 && two->true_lower == 0 && two->true_extent == 13);
    datatype_release(two);
    datatype_release(marked);
}

int main(void)
{
    CHECK(!settings_load(false));
    size_t page = sysconf(_SC_PAGESIZE);
    arena =
        (unsigned char *)mmap(NULL, ARENA_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
        page;
    CHECK(mprotect(arena, ARENA_BYTES, PROT_READ | PROT_WRITE) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct model model = random_model(round % 5);
        check_bounds_and_counts(&model);
        check_movement(&model);
        discard(&model);
    }
    check_reduction_to_strides();
    check_bound_markers();
    return 0;
}
