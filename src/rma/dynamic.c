/* The memory attached to a dynamic window. Only its owner knows it, so the target checks each access. */
#include "api/bodies.h"
#include "base/memory.h"
#include "rma/window.h"

#include <inttypes.h>

struct region {
    uintptr_t start, end;
};

/* How many regions start at or below an address. Among those that start alike, empty ones come first. */
static int regions_up_to(const struct win *win, uintptr_t address)
{
    int count = 0;
    for (int step = win->region_count; step > 0; step /= 2)
        while (count + step <= win->region_count && win->regions[count + step - 1].start <= address)
            count += step;
    return count;
}

static bool covers(const struct win *win, uintptr_t start, int64_t bytes)
{
    uintptr_t end = start + bytes;
    if (end < start)
        return false;
    for (int i = regions_up_to(win, start) - 1; i >= 0 && i < win->region_count; i++) {
        if (win->regions[i].start > start)
            break;
        if (win->regions[i].end >= end)
            return true;
        if (win->regions[i].end > start)
            start = win->regions[i].end;
    }
    return false;
}

bool window_has_attached(const struct win *win, int64_t address, const struct datatype *type,
                         int64_t position, int64_t bytes)
{
    if (type->contiguous)
        return covers(win, (uintptr_t)address + type->true_lower + position, bytes);
    struct segment segments[64];
    for (int64_t end = position + bytes; position < end;) {
        int count = datatype_segments(type, position, end, segments, LENGTH_OF(segments));
        for (int i = 0; i < count; i++) {
            if (!covers(win, (uintptr_t)address + segments[i].offset, segments[i].bytes))
                return false;
            position += segments[i].bytes;
        }
    }
    return true;
}

COLD static int fail_flavor(void)
{
    return fail(TN_ERR_RMA_FLAVOR, "the window was not made by MPI_Win_create_dynamic");
}

static int insert_region(struct win *win, struct region region)
{
    int index = regions_up_to(win, region.start);
    const struct region *clash = NULL;
    if (index > 0 && win->regions[index - 1].end > region.start)
        clash = &win->regions[index - 1];
    else if (index < win->region_count && win->regions[index].start < region.end)
        clash = &win->regions[index];
    if (clash && region.start == region.end && clash->start == region.start)
        index--;
    else if (clash)
        return fail(TN_ERR_RMA_ATTACH,
                    "the memory from %#" PRIxPTR " to %#" PRIxPTR " overlaps that from %#" PRIxPTR
                    " to %#" PRIxPTR ", which is attached already",
                    region.start, region.end, clash->start, clash->end);

    win->regions = reallocate(win->regions, (win->region_count + 1) * (int64_t)sizeof region);
    memmove(win->regions + index + 1, win->regions + index, (win->region_count++ - index) * sizeof region);
    win->regions[index] = region;
    return 0;
}

int api_win_attach(struct win *win, void *base, int64_t size)
{
    if (win->flavor != TN_WIN_FLAVOR_DYNAMIC)
        return fail_flavor();
    if (size < 0)
        return fail(TN_ERR_SIZE, "the size is %" PRId64 "; it must not be negative", size);
    lane_lock(win->lane);
    int error = insert_region(win, (struct region){(uintptr_t)base, (uintptr_t)base + size});
    lane_unlock(win->lane);
    return error;
}

int api_win_detach(struct win *win, const void *base)
{
    if (win->flavor != TN_WIN_FLAVOR_DYNAMIC)
        return fail_flavor();
    lane_lock(win->lane);
    int index = regions_up_to(win, (uintptr_t)base) - 1;
    bool found = index >= 0 && win->regions[index].start == (uintptr_t)base;
    if (found)
        memmove(win->regions + index, win->regions + index + 1,
                (--win->region_count - index) * sizeof(struct region));
    lane_unlock(win->lane);
    return found ? 0 : fail(TN_ERR_RMA_ATTACH, "no memory that starts at %p is attached to the window", base);
}
