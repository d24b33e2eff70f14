/* The handle table. Retired handles are reused oldest first and only once many have gathered, so that a
 * stale handle is nearly always reported and does not name a newer object. */
#include "base/object.h"

#include "base/error.h"
#include "base/memory.h"

#include <pthread.h>
#include <string.h>

enum {
    RETIRED_BEFORE_REUSE = 256
};

struct object *low_handles[LOW_HANDLES];
struct object **handle_chunks[HANDLE_LIMIT / HANDLE_CHUNK];

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int32_t never_used = FIRST_USER_HANDLE;
/* A queue: entries from `first` up to `end`. */
static struct {
    int32_t *handles;
    int32_t first, end, capacity;
} retired;

static struct object **slot_of(int32_t handle)
{
    if (handle < LOW_HANDLES)
        return &low_handles[handle];
    return &handle_chunks[handle >> HANDLE_CHUNK_BITS][handle % HANDLE_CHUNK];
}

static int32_t take_handle(void)
{
    if (retired.end - retired.first > RETIRED_BEFORE_REUSE)
        return retired.handles[retired.first++];
    if (never_used == HANDLE_LIMIT)
        die("more than %d MPI objects and requests are alive at once; free or complete some", HANDLE_LIMIT);
    if (never_used >= LOW_HANDLES && never_used % HANDLE_CHUNK == 0)
        handle_chunks[never_used >> HANDLE_CHUNK_BITS] = NEW_ARRAY(struct object *, HANDLE_CHUNK);
    return never_used++;
}

void object_register(struct object *object, enum object_kind kind)
{
    object->kind = (uint8_t)kind;
    atomic_init(&object->references, 1);
    pthread_mutex_lock(&table_lock);
    object->handle = take_handle();
    *slot_of(object->handle) = object;
    pthread_mutex_unlock(&table_lock);
}

void object_predefine(struct object *object, enum object_kind kind, int handle)
{
    object->kind = (uint8_t)kind;
    object->handle = handle;
    low_handles[handle] = object;
}

static void make_room_for_retired(void)
{
    int32_t count = retired.end - retired.first;
    int32_t capacity = 2 * count + 4 * RETIRED_BEFORE_REUSE;
    int32_t *handles = NEW_ARRAY(int32_t, capacity);
    for (int32_t i = 0; i < count; i++)
        handles[i] = retired.handles[retired.first + i];
    free(retired.handles);
    retired.handles = handles;
    retired.first = 0;
    retired.end = count;
    retired.capacity = capacity;
}

void object_unregister(struct object *object)
{
    pthread_mutex_lock(&table_lock);
    *slot_of(object->handle) = NULL;
    if (retired.end == retired.capacity)
        make_room_for_retired();
    retired.handles[retired.end++] = object->handle;
    pthread_mutex_unlock(&table_lock);
    object->kind = OBJECT_NONE;
}

void object_rename(char **name, const char *text)
{
    int length = (int)strnlen(text, TN_MAX_OBJECT_NAME - 1);
    /* The standard makes trailing spaces insignificant. */
    while (length && text[length - 1] == ' ')
        length--;
    free(*name);
    *name = format_text("%.*s", length, text);
}
