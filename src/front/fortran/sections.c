/* Copies array sections, or describes them with datatypes. */
#include "front/fortran/sections.h"

#include "base/copy.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

enum {
    RANK_LIMIT = 15
};

/* A section as runs of contiguous bytes, repeated along the dimensions that have gaps. */
struct shape {
    char *base;
    int64_t run_bytes, total_bytes;
    int rank; /* zero if it is contiguous */
    struct step {
        int64_t count, stride;
    } steps[RANK_LIMIT];
};

struct copy {
    MPI_Fint request; /* first, because it is the key of the tree */
    bool written, active;
    struct copy *next; /* of the same request */
    struct shape shape;
    _Alignas(max_align_t) char bytes[];
};

_Atomic int kept_copies;
static void *copies_by_request;
static pthread_mutex_t copies_lock = PTHREAD_MUTEX_INITIALIZER;

static void find_shape(const struct descriptor *array, struct shape *shape)
{
    shape->base = array->base;
    shape->run_bytes = shape->total_bytes = array->element_bytes;
    shape->rank = 0;
    for (int i = 0; i < array->rank; i++) {
        int64_t count = array->dimensions[i].upper - array->dimensions[i].lower + 1;
        int64_t stride = array->dimensions[i].stride * array->span;
        /* The array is empty, or of assumed size and so contiguous. */
        if (count <= 0) {
            shape->rank = 0;
            return;
        }
        shape->total_bytes *= count;
        if (!shape->rank && stride == shape->run_bytes)
            shape->run_bytes *= count;
        else if (count > 1)
            shape->steps[shape->rank++] = (struct step){count, stride};
    }
}

/* Moves the first `rank` dimensions at `place`, and returns the end of the packed bytes. */
static char *move(const struct shape *shape, int rank, char *place, char *packed, bool unpack)
{
    if (!rank) {
        copy_bytes(unpack ? place : packed, unpack ? packed : place, shape->run_bytes);
        return packed + shape->run_bytes;
    }
    struct step step = shape->steps[rank - 1];
    for (int64_t i = 0; i < step.count; i++)
        packed = move(shape, rank - 1, place + i * step.stride, packed, unpack);
    return packed;
}

static void copy_in(struct copy *copy)
{
    move(&copy->shape, copy->shape.rank, copy->shape.base, copy->bytes, false);
}

static void copy_out(struct copy *copy)
{
    if (copy->written)
        move(&copy->shape, copy->shape.rank, copy->shape.base, copy->bytes, true);
}

struct section section_copy_any(const struct descriptor *array)
{
    struct shape shape;
    find_shape(array, &shape);
    if (likely(!shape.rank))
        return (struct section){.address = buffer_from(array->base)};
    struct copy *copy = allocate(sizeof *copy + shape.total_bytes);
    *copy = (struct copy){.shape = shape};
    /* Even for a receive, which may fill only part of it. */
    copy_in(copy);
    return (struct section){.address = copy->bytes, .copy = copy};
}

/* A type for the first `count` items of a section whose runs hold a whole number of them: as many whole
 * slices of the last dimension as fit, then of the one before it, and so on down to single items. */
static MPI_Datatype leading_items(const struct shape *shape, MPI_Count count, MPI_Datatype item,
                                  int64_t extent)
{
    enum {
        LEVELS = RANK_LIMIT + 1
    };
    struct step steps[LEVELS] = {{shape->run_bytes / extent, extent}};
    memcpy(&steps[1], shape->steps, shape->rank * sizeof *steps);
    MPI_Datatype slices[LEVELS] = {item}, pieces[LEVELS], whole;
    MPI_Count items[LEVELS] = {1}, ones[LEVELS], offsets[LEVELS], offset = 0;
    for (int level = 0; level < shape->rank; level++) {
        PMPI_Type_create_hvector_c(steps[level].count, 1, steps[level].stride, slices[level],
                                   &slices[level + 1]);
        items[level + 1] = items[level] * steps[level].count;
    }
    for (int level = shape->rank, piece = 0; level >= 0; level--, piece++) {
        PMPI_Type_create_hvector_c(count / items[level], 1, steps[level].stride, slices[level],
                                   &pieces[piece]);
        ones[piece] = 1;
        offsets[piece] = offset;
        offset += count / items[level] * steps[level].stride;
        count %= items[level];
    }
    PMPI_Type_create_struct_c(shape->rank + 1, ones, offsets, pieces, &whole);
    PMPI_Type_commit(&whole);
    for (int level = 0; level <= shape->rank; level++) {
        PMPI_Type_free(&pieces[level]);
        if (level)
            PMPI_Type_free(&slices[level]);
    }
    return whole;
}

/* The type's extent if no item of it would straddle a gap, or else zero. */
static int64_t fitting_extent(const struct shape *shape, MPI_Datatype type)
{
    MPI_Aint lower, extent, true_lower, true_extent;
    if (type == MPI_DATATYPE_NULL || PMPI_Type_get_extent(type, &lower, &extent) ||
        PMPI_Type_get_true_extent(type, &true_lower, &true_extent))
        return 0;
    bool stays_inside = extent > 0 && true_lower >= 0 && true_lower + true_extent <= extent;
    return stays_inside && shape->run_bytes % extent == 0 ? extent : 0;
}

struct section section_describe_any(const struct descriptor *array, MPI_Count count, MPI_Datatype type)
{
    struct shape shape;
    find_shape(array, &shape);
    if (likely(!shape.rank) || count <= 0)
        return (struct section){.address = buffer_from(array->base), .count = count, .type = type};
    int64_t extent = fitting_extent(&shape, type);
    if (extent)
        return (struct section){shape.base, 1, leading_items(&shape, count, type, extent), .owns_type = true};
    struct section section = section_copy_any(array);
    section.count = count;
    section.type = type;
    return section;
}

int section_require_original(const struct section *section, const char *call)
{
    if (likely(!section->copy))
        return MPI_SUCCESS;
    return tern_refuse(
        call, TN_ERR_BUFFER,
        "the buffer is an array section with gaps that this call cannot skip: pass a contiguous array");
}

void section_release(struct section *section, bool written)
{
    if (section->owns_type)
        PMPI_Type_free(&section->type);
    if (section->copy) {
        section->copy->written = written;
        copy_out(section->copy);
        free(section->copy);
    }
}

static int compare_requests(const void *a, const void *b)
{
    MPI_Fint first = *(const MPI_Fint *)a, second = *(const MPI_Fint *)b;
    return (first > second) - (first < second);
}

void section_keep(struct section *section, bool written, MPI_Request request, bool persistent)
{
    struct copy *copy = section->copy;
    if (likely(!copy) || request == MPI_REQUEST_NULL) {
        section_close(section, false);
        return;
    }
    copy->request = PMPI_Request_c2f(request);
    copy->written = written;
    copy->active = !persistent;
    pthread_mutex_lock(&copies_lock);
    struct copy *first = *(struct copy **)tsearch(copy, &copies_by_request, compare_requests);
    if (first == copy) {
        kept_copies++;
    } else {
        copy->next = first->next;
        first->next = copy;
    }
    pthread_mutex_unlock(&copies_lock);
}

static struct copy *copies_of(MPI_Fint request, bool forget)
{
    pthread_mutex_lock(&copies_lock);
    struct copy **node = tfind(&request, &copies_by_request, compare_requests), *first = node ? *node : NULL;
    if (first && forget) {
        tdelete(&request, &copies_by_request, compare_requests);
        kept_copies--;
    }
    pthread_mutex_unlock(&copies_lock);
    return first;
}

void copies_start(const MPI_Fint requests[], int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        for (struct copy *copy = copies_of(requests[i], false); copy && !copy->active; copy = copy->next) {
            copy_in(copy);
            copy->active = true;
        }
    }
}

static void settle(MPI_Fint request, MPI_Request now, bool abandons)
{
    int is_freed = now == MPI_REQUEST_NULL, is_complete = is_freed && !abandons;
    struct copy *copy = copies_of(request, is_freed);
    if (copy && copy->active && !is_freed)
        PMPI_Request_get_status(now, &is_complete, MPI_STATUS_IGNORE);
    for (struct copy *next; copy; copy = next) {
        next = copy->next;
        if (copy->active && is_complete) {
            copy_out(copy);
            copy->active = false;
        }
        /* Nothing will tell when an abandoned operation ends, so its copy has to stay. */
        if (is_freed && !copy->active)
            free(copy);
    }
}

void copies_settle(const MPI_Fint requests[], const MPI_Request now[], int64_t count, bool abandons)
{
    for (int64_t i = 0; i < count; i++)
        settle(requests[i], now[i], abandons);
}
