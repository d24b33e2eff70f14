/* A type's layout as bytes, for a process that must pack or unpack on another's behalf. The form is 64-bit
 * words: the bounds, then the shape. A layout that several parts share is written once and then named by
 * its number, so the description is no larger than the layout. */
#include "base/memory.h"
#include "datatype/recipe.h"

#include <search.h>

enum tag {
    TAG_BLOCK = -1,
    TAG_STRIDE = -2,
    TAG_LIST = -3
    /* Any other tag is the number of an earlier layout. */
};

struct writer {
    int64_t *words;
    int64_t count, capacity;
    void *written; /* a tree of `struct written` */
    int64_t layout_count;
};

struct written {
    const struct layout *layout;
    int64_t number;
};

static int compare_written(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t)((const struct written *)first)->layout;
    uintptr_t b = (uintptr_t)((const struct written *)second)->layout;
    return (a > b) - (a < b);
}

static void put(struct writer *writer, int64_t word)
{
    if (writer->count == writer->capacity) {
        writer->capacity = larger(32, 2 * writer->capacity);
        writer->words = reallocate(writer->words, writer->capacity * (int64_t)sizeof word);
    }
    writer->words[writer->count++] = word;
}

static void put_shape(struct writer *writer, struct shape shape)
{
    const struct layout *layout = shape.layout;
    put(writer, shape.offset);
    if (!layout) {
        put(writer, TAG_BLOCK);
        put(writer, shape.bytes);
        return;
    }
    struct written entry = {.layout = layout};
    struct written **earlier = tfind(&entry, &writer->written, compare_written);
    if (earlier) {
        put(writer, (*earlier)->number);
        return;
    }
    put(writer, layout->kind == LAYOUT_STRIDE ? TAG_STRIDE : TAG_LIST);
    put(writer, layout->count);
    if (layout->kind == LAYOUT_STRIDE)
        put(writer, layout->stride);
    for (int64_t i = 0; i < (layout->kind == LAYOUT_STRIDE ? 1 : layout->count); i++)
        put_shape(writer, layout_part(layout, i));
    entry.number = writer->layout_count++;
    tsearch(copy_of(&entry, sizeof entry), &writer->written, compare_written);
}

void *datatype_serialize(const struct datatype *type, int64_t *bytes)
{
    struct writer writer = {0};
    put(&writer, type->basic ? type->basic->object.handle : 0);
    put(&writer, type->lower);
    put(&writer, type->extent);
    put(&writer, type->true_lower);
    put(&writer, type->true_extent);
    put_shape(&writer, type->shape);
    put(&writer, writer.layout_count);
    tdestroy(writer.written, free);
    *bytes = writer.count * (int64_t)sizeof(int64_t);
    return writer.words;
}

struct reader {
    const char *next;
    struct shape *layouts;
    int64_t layout_count;
};

static int64_t take(struct reader *reader)
{
    int64_t word;
    memcpy(&word, reader->next, sizeof word);
    reader->next += sizeof word;
    return word;
}

static struct shape take_shape(struct reader *reader)
{
    int64_t offset = take(reader);
    int64_t tag = take(reader);
    if (tag >= 0)
        return shape_share(reader->layouts[tag], offset);
    int64_t count = take(reader);
    if (tag == TAG_BLOCK)
        return (struct shape){offset, count, NULL};
    struct shape shape;
    if (tag == TAG_STRIDE) {
        int64_t stride = take(reader);
        shape = shape_repeat(take_shape(reader), count, stride);
    } else {
        struct shape_list list = {0};
        for (int64_t i = 0; i < count; i++)
            shape_list_append(&list, take_shape(reader));
        shape = shape_list_finish(&list);
    }
    reader->layouts[reader->layout_count++] = shape;
    return shape_share(shape, offset);
}

struct datatype *datatype_deserialize(const void *description, int64_t bytes)
{
    struct reader reader = {.next = (const char *)description + bytes - sizeof(int64_t)};
    reader.layouts = NEW_ARRAY(struct shape, take(&reader));
    reader.next = description;
    int basic = (int)take(&reader);
    int64_t lower = take(&reader), extent = take(&reader);
    int64_t true_lower = take(&reader), true_extent = take(&reader);
    struct datatype *type = datatype_of_shape(take_shape(&reader), extent);
    if (basic)
        type->unit = type->basic = datatype_predefined(basic);
    type->lower = lower;
    type->true_lower = true_lower;
    type->true_extent = true_extent;
    for (int64_t i = 0; i < reader.layout_count; i++)
        layout_release(reader.layouts[i].layout);
    free(reader.layouts);
    return type;
}
