/* Cuts a range of packed bytes out of a layout, sharing all the parts that stay whole. */
#include "datatype/recipe.h"

static struct shape slice(struct shape whole, int64_t position, int64_t end)
{
    const struct layout *layout = whole.layout;
    if (!layout || position == end)
        return (struct shape){whole.offset + position, end - position, NULL};
    if (position == 0 && end == whole.bytes)
        return shape_share(whole, 0);
    struct shape_list list = {0};
    for (int64_t index = layout_find(layout, position); position < end;) {
        struct shape part = layout_part(layout, index);
        int64_t skip = position - layout_position(layout, index);
        int64_t repeats = layout->kind == LAYOUT_STRIDE && !skip ? (end - position) / part.bytes : 0;
        part.offset += whole.offset;
        struct shape piece = repeats ? shape_repeat(shape_share(part, 0), repeats, layout->stride)
                                     : slice(part, skip, smaller(part.bytes, skip + end - position));
        shape_list_append(&list, piece);
        position += piece.bytes;
        index += larger(repeats, 1);
    }
    return shape_list_finish(&list);
}

struct datatype *datatype_slice(const struct datatype *type, int64_t position, int64_t end, int64_t shift)
{
    struct shape all = datatype_array(type);
    all.offset += shift;
    return datatype_of_shape(slice(all, position, end), end - position);
}
