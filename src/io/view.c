/* Sets views, and maps between positions and offsets. */
#include "api/bodies.h"
#include "datatype/recipe.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>

/* Leaves room to add a window to any offset. */
#define OFFSET_LIMIT (INT64_MAX / 2)

struct view view_of_bytes(void)
{
    struct datatype *byte = datatype_predefined(TN_BYTE);
    return (struct view){0, byte, byte, &native_representation, byte, 1};
}

void view_clear(struct view *view)
{
    datatype_release(view->etype);
    datatype_release(view->filetype);
    datatype_release(view->layout);
}

int view_locate(const struct view *view, int64_t etypes, int64_t bytes, int64_t *position)
{
    const struct datatype *layout = view->layout;
    if (etypes < 0)
        return fail(TN_ERR_ARG, "the offset is %" PRId64 "; it must not be negative", etypes);
    __int128_t end = (__int128_t)etypes * view->etype_bytes + bytes;
    if (end <= OFFSET_LIMIT) {
        __int128_t last = layout->size && end ? (end - 1) / layout->size * layout->extent : 0;
        last += (__int128_t)view->displacement + layout->true_lower;
        *position = (int64_t)end - bytes;
        if (last >= 0 && last + layout->true_extent <= OFFSET_LIMIT)
            return TN_SUCCESS;
    }
    return fail(TN_ERR_ARG,
                "%" PRId64 " bytes at offset %" PRId64
                " of the view are not within a file's first 2^62 bytes",
                bytes, etypes);
}

int64_t view_offset(const struct view *view, int64_t position)
{
    struct segment byte;
    datatype_segments(view->layout, position, position + 1, &byte, 1);
    return view->displacement + byte.offset;
}

bool view_ascends(const struct view *view, int64_t end)
{
    const struct datatype *layout = view->layout;
    return layout_order(end <= layout->size ? layout->shape.layout : layout->elements) == ORDER_ASCENDING;
}

int64_t view_position(const struct view *view, int64_t offset, int64_t end)
{
    const struct datatype *layout = view->layout;
    offset -= view->displacement;
    /* A filetype that is used once may reach past its own extent, where its repeats would overlap it. */
    if (end <= layout->size)
        return smaller(end, shape_position_at(layout->shape, offset));
    return smaller(end, shape_position_at(datatype_array(layout), offset));
}

int64_t view_etypes_within(const struct view *view, int64_t size)
{
    if (view->layout->size == 0)
        return 0;
    int64_t first = view_position(view, size, view->layout->size);
    int64_t position = first < view->layout->size ? first : view_position(view, size, OFFSET_LIMIT);
    return (position + view->etype_bytes - 1) / view->etype_bytes;
}

static int check_order(const struct datatype *type, const char *role, bool writable)
{
    enum order order = layout_order(type->shape.layout);
    if (type->true_lower < 0)
        return fail(TN_ERR_IO, "the %s has the displacement %" PRId64 "; none may be negative", role,
                    type->true_lower);
    if (order == ORDER_BACKWARD)
        return fail(TN_ERR_IO,
                    "the %s's displacements decrease; sort its blocks, and permute the data in memory", role);
    if (order == ORDER_OVERLAPPING && writable)
        return fail(TN_ERR_IO, "the %s's blocks overlap, which needs MPI_MODE_RDONLY", role);
    return TN_SUCCESS;
}

static int check_displacement(const struct file *file, int64_t displacement)
{
    bool sequential = file->mode & TN_MODE_SEQUENTIAL;
    if (sequential != (displacement == TN_DISPLACEMENT_CURRENT) || (!sequential && displacement < 0))
        return fail(TN_ERR_ARG, "the displacement is %" PRId64 "; it must %s", displacement,
                    sequential ? "be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL" : "not be negative");
    return TN_SUCCESS;
}

/* Completes a view that has its two types. */
static int make_view(const struct file *file, struct view *view, const char *representation)
{
    bool writable = !(file->mode & TN_MODE_RDONLY);
    int error = file->split ? fail(TN_ERR_IO, "a split collective has begun; end it first")
                            : check_displacement(file, view->displacement);
    if (!error)
        error = representation_find(representation, &view->representation);
    if (!error)
        error = representation_layout(view->representation, view->filetype, &view->layout);
    if (!error)
        error = representation_bytes(view->representation, view->etype, 1, &view->etype_bytes);
    if (!error)
        error = check_order(view->etype, "etype", writable);
    if (!error)
        error = check_order(view->layout, "filetype", writable);
    if (error)
        return error;
    if (view->layout->size && (view->etype_bytes == 0 || view->layout->size % view->etype_bytes))
        return fail(TN_ERR_TYPE, "the filetype's %" PRId64 " bytes are not whole etypes of %" PRId64,
                    view->layout->size, view->etype_bytes);
    /* A rank with nothing to access may pass an empty type for both. */
    view->etype_bytes = larger(view->etype_bytes, 1);
    return TN_SUCCESS;
}

static int find_current_displacement(struct file *file, int64_t *displacement)
{
    int64_t etypes = 0;
    int error = ledger_add_to_pointer(file, 0, &etypes);
    if (!error)
        error = api_file_get_byte_offset(file, etypes, displacement);
    return file_agree(file, error);
}

int api_file_set_view(struct file *file, int64_t displacement, struct datatype *etype,
                      struct datatype *filetype, const char *representation, struct info *info)
{
    struct view view = view_of_bytes();
    view.displacement = displacement;
    datatype_retain(view.etype = etype);
    datatype_retain(view.filetype = filetype);
    int error = file_agree(file, make_view(file, &view, representation));
    if (!error && displacement == TN_DISPLACEMENT_CURRENT)
        error = find_current_displacement(file, &view.displacement);
    if (error) {
        view_clear(&view);
        return error;
    }
    view_clear(&file->view);
    file->view = view;
    file->pointer = 0;
    /* The others wait for rank 0's hints, so they find the shared pointer reset. */
    if (file->comm->rank == 0)
        ledger_set_pointer(file, 0);
    return hints_apply(file, info);
}

static struct datatype *committed_clone(struct datatype *type)
{
    struct datatype *clone = datatype_clone(type);
    api_type_commit(&clone);
    return clone;
}

int api_file_get_view(struct file *file, int64_t *displacement, struct datatype **etype,
                      struct datatype **filetype, char *representation)
{
    *displacement = file->view.displacement;
    *etype = committed_clone(file->view.etype);
    *filetype = committed_clone(file->view.filetype);
    snprintf(representation, TN_MAX_DATAREP_STRING, "%s", representation_name(file->view.representation));
    return TN_SUCCESS;
}

int api_file_get_byte_offset(struct file *file, int64_t etypes, int64_t *offset)
{
    int64_t position = 0;
    int error = view_locate(&file->view, etypes, 1, &position);
    if (!error)
        *offset = view_offset(&file->view, position);
    return error;
}

int api_file_get_type_extent(struct file *file, struct datatype *type, int64_t *extent)
{
    struct datatype *layout;
    int error = representation_layout(file->view.representation, type, &layout);
    if (error)
        return error;
    *extent = layout->extent;
    datatype_release(layout);
    return TN_SUCCESS;
}
