/* Makes and runs the plans that datatype/plan.h describes. */
#include "datatype/plan.h"

#include "base/memory.h"
#include "datatype/blocks.h"
#include "datatype/vectors.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    WINDOW_BYTES = 64,
    FEWEST_RECORDS = 8,
    PREFETCH_BYTES = 4096,
    /* A batch stays in the first-level cache while its fields are moved in turn. */
    BATCH_RECORDS = 64
};

static uint64_t low_bits(int64_t count)
{
    return UINT64_MAX >> (WINDOW_BYTES - count);
}

#if defined(__x86_64__)
#define WITH_COMPRESS __attribute__((target("avx512f,avx512bw,avx512vbmi2")))

static bool has_compress(void)
{
    return vectors_available() == VECTORS_AVX512 && __builtin_cpu_supports("avx512vbmi2");
}

/* Compressing and expanding in registers is far faster than the forms that address memory. */
WITH_COMPRESS ALWAYS_INLINE void move_window(char *memory, char *packed, uint64_t mask, uint64_t dense,
                                             enum direction direction)
{
    if (direction == PACK) {
        __m512i bytes = _mm512_maskz_loadu_epi8(mask, memory);
        _mm512_mask_storeu_epi8(packed, dense, _mm512_mask_compress_epi8(bytes, mask, bytes));
    } else {
        __m512i bytes = _mm512_maskz_loadu_epi8(dense, packed);
        _mm512_mask_storeu_epi8(memory, mask, _mm512_mask_expand_epi8(bytes, mask, bytes));
    }
}

/* Two half-full windows make one whole vector, which spares the packed side its masks. */
WITH_COMPRESS ALWAYS_INLINE void move_half_windows(char *first, char *second, char *packed, uint64_t mask,
                                                   enum direction direction)
{
    if (direction == PACK) {
        __m512i low = _mm512_maskz_loadu_epi8(mask, first), high = _mm512_maskz_loadu_epi8(mask, second);
        low = _mm512_mask_compress_epi8(low, mask, low);
        high = _mm512_mask_compress_epi8(high, mask, high);
        _mm512_storeu_si512(packed, _mm512_inserti64x4(low, _mm512_castsi512_si256(high), 1));
    } else {
        __m512i low = _mm512_loadu_si512(packed), high = _mm512_shuffle_i64x2(low, low, 0xee);
        _mm512_mask_storeu_epi8(first, mask, _mm512_mask_expand_epi8(low, mask, low));
        _mm512_mask_storeu_epi8(second, mask, _mm512_mask_expand_epi8(high, mask, high));
    }
}

/* Also prefetches what lies `ahead` bytes on, unless that is 0. */
ALWAYS_INLINE char *window_at(char *memory, int64_t offset, int64_t ahead)
{
    if (ahead)
        __builtin_prefetch(address_at(memory, offset + ahead));
    return address_at(memory, offset);
}

WITH_COMPRESS ALWAYS_INLINE void move_windows_as(const struct plan *plan, char *memory, int64_t stride,
                                                 char *packed, int64_t rounds, int64_t ahead,
                                                 enum direction direction)
{
    if (plan->step_count == 1) {
        struct plan_step only = plan->steps[0];
        int64_t i = 0;
        for (; only.bytes == WINDOW_BYTES / 2 && i + 2 <= rounds; i += 2)
            move_half_windows(window_at(memory, i * stride, ahead),
                              window_at(memory, (i + 1) * stride, ahead), packed + i * only.bytes, only.mask,
                              direction);
        for (; i < rounds; i++)
            move_window(window_at(memory, i * stride, ahead), packed + i * only.bytes, only.mask,
                        low_bits(only.bytes), direction);
        return;
    }
    const struct plan_step *end = plan->steps + plan->step_count;
    for (int64_t i = 0; i < rounds; i++) {
        for (const struct plan_step *step = plan->steps; step < end; step++) {
            int64_t bytes = step->bytes;
            move_window(window_at(memory, i * stride + step->offset, ahead), packed, step->mask,
                        low_bits(bytes), direction);
            packed += bytes;
        }
    }
}

WITH_COMPRESS static void move_windows(const struct plan *plan, char *memory, int64_t stride, char *packed,
                                       int64_t rounds, bool is_long, enum direction direction)
{
    if (is_long)
        move_windows_as(plan, memory, stride, packed, rounds, round_up(PREFETCH_BYTES, stride), direction);
    else if (direction == PACK)
        move_windows_as(plan, memory, stride, packed, rounds, 0, PACK);
    else
        move_windows_as(plan, memory, stride, packed, rounds, 0, UNPACK);
}
#else
static bool has_compress(void)
{
    return false;
}
#endif

/* Covers blocks with windows, in order. Returns how many, or 0 if a plan has no room for them. */
static int cover_with_windows(const struct segment blocks[], int count, struct plan_step windows[])
{
    int used = 0;
    int64_t reached = 0;
    for (int i = 0; i < count; i++) {
        int64_t end = blocks[i].offset + blocks[i].bytes;
        for (int64_t offset = blocks[i].offset; offset < end; offset = reached) {
            if (!used || offset < reached || offset - windows[used - 1].offset >= WINDOW_BYTES) {
                if (used == PLAN_STEPS)
                    return 0;
                windows[used++] = (struct plan_step){.offset = offset};
            }
            struct plan_step *window = &windows[used - 1];
            int64_t bytes = smaller(end - offset, WINDOW_BYTES - (offset - window->offset));
            window->mask |= low_bits(bytes) << (offset - window->offset);
            window->bytes += bytes;
            reached = offset + bytes;
        }
    }
    return used;
}

static struct plan *new_plan(int windowed_records, const struct plan_step steps[], int count)
{
    struct plan *plan = allocate((int64_t)(sizeof *plan + count * sizeof *steps));
    plan->windowed_records = windowed_records;
    plan->step_count = count;
    memcpy(plan->steps, steps, count * sizeof *steps);
    return plan;
}

static struct plan *plan_windows(const struct segment fields[], int field_count, int64_t stride)
{
    struct plan_step windows[PLAN_STEPS];
    int count = cover_with_windows(fields, field_count, windows);
    int records = 1;
    if (count == 1) {
        int span = WINDOW_BYTES - __builtin_clzll(windows[0].mask);
        struct plan_step record = windows[0];
        for (; stride >= span && stride <= WINDOW_BYTES && records * stride + span <= WINDOW_BYTES;
             records++) {
            windows[0].mask |= record.mask << (records * stride);
            windows[0].bytes += record.bytes;
        }
    }
    /* A window costs about as much as two plain moves. */
    return count && 2 * count <= records * field_count ? new_plan(records, windows, count) : NULL;
}

struct plan *plan_make(const struct layout *stride)
{
    if ((stride->count && stride->count < FEWEST_RECORDS) || layout_blocks(stride->part) > PLAN_STEPS)
        return NULL;
    struct segment fields[PLAN_STEPS];
    int count = layout_segments(stride->part, 0, 0, stride->part_bytes, fields, PLAN_STEPS);
    struct plan *plan = has_compress() ? plan_windows(fields, count, stride->stride) : NULL;
    if (plan || !stride->part || stride->part_bytes > (int64_t)count * WINDOW_BYTES)
        return plan;
    struct plan_step steps[PLAN_STEPS];
    for (int i = 0; i < count; i++)
        steps[i] = (struct plan_step){.offset = fields[i].offset, .bytes = fields[i].bytes};
    return new_plan(0, steps, count);
}

int64_t plan_move(const struct layout *stride, char *memory, char *packed, int64_t count, bool is_long,
                  enum direction direction)
{
    const struct plan *plan = stride->plan;
#if defined(__x86_64__)
    if (plan->windowed_records) {
        int64_t rounds = count / plan->windowed_records;
        move_windows(plan, memory, stride->stride * plan->windowed_records, packed, rounds, is_long,
                     direction);
        return rounds * plan->windowed_records;
    }
#endif
    for (int64_t first = 0; first < count; first += BATCH_RECORDS) {
        char *field = packed + first * stride->part_bytes;
        for (int i = 0; i < plan->step_count; field += plan->steps[i++].bytes) {
            char *start = address_at(memory, first * stride->stride + plan->steps[i].offset);
            blocks_move_grid(&(struct grid){start, stride->stride, 0},
                             &(struct grid){field, stride->part_bytes, 0}, plan->steps[i].bytes,
                             smaller(BATCH_RECORDS, count - first), 1, direction);
        }
    }
    return count;
}
