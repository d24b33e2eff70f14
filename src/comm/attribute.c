/* Keyvals, and the lists of attributes that use them. An attribute holds its keyval, so a keyval that the
 * user has freed still runs its callbacks. */
#include "comm/attribute.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"

#include <pthread.h>

struct keyval {
    struct object object;
    enum object_kind serves;
    atomic_bool freed;
    struct callback copy, delete;
    void *extra;
};

/* A list, newest first. */
struct attributes {
    struct attributes *next;
    struct keyval *keyval;
    struct attribute_value value;
    bool leaving; /* its delete callback is running, and may still read it */
};

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;

static void keyval_release(struct keyval *keyval)
{
    if (object_release(&keyval->object)) {
        object_unregister(&keyval->object);
        free(keyval);
    }
}

static struct keyval *keyval_find(int number, enum object_kind kind)
{
    struct keyval *keyval = object_find(number, OBJECT_KEYVAL);
    if (keyval && keyval->serves == kind)
        return keyval;
    if (keyval)
        fail(TN_ERR_KEYVAL, "keyval %d was made for another kind of object", number);
    else if (number == TN_KEYVAL_INVALID)
        fail(TN_ERR_KEYVAL, "the keyval is MPI_KEYVAL_INVALID");
    else
        fail(TN_ERR_KEYVAL, "keyval %d is predefined, was freed or was never made", number);
    return NULL;
}

static struct attributes *find(struct attributes *list, const struct keyval *keyval)
{
    while (list && list->keyval != keyval)
        list = list->next;
    return list;
}

static void add(struct attributes **attributes, struct keyval *keyval, struct attribute_value value)
{
    struct attributes *attribute = NEW(struct attributes);
    object_retain(&keyval->object);
    pthread_mutex_lock(&lists_lock);
    *attribute = (struct attributes){.next = *attributes, .keyval = keyval, .value = value};
    *attributes = attribute;
    pthread_mutex_unlock(&lists_lock);
}

/* Marks the attribute of this keyval, or with NULL the newest one, for deletion by the caller. */
static struct attributes *claim(struct attributes **attributes, const struct keyval *keyval)
{
    pthread_mutex_lock(&lists_lock);
    struct attributes *attribute = *attributes;
    while (attribute && (attribute->leaving || (keyval && attribute->keyval != keyval)))
        attribute = attribute->next;
    if (attribute)
        attribute->leaving = true;
    pthread_mutex_unlock(&lists_lock);
    return attribute;
}

/* If the callback fails, the attribute stays. */
static int delete_claimed(struct object *owner, struct attributes **attributes, struct attributes *attribute)
{
    struct keyval *keyval = attribute->keyval;
    int error = 0;
    if (keyval->delete.function)
        error = keyval->delete.callers->delete_attribute(
            keyval->delete.function, owner, keyval->object.handle, keyval->extra, &attribute->value);
    pthread_mutex_lock(&lists_lock);
    attribute->leaving = false;
    struct attributes **link = attributes;
    while (*link != attribute)
        link = &(*link)->next;
    if (!error)
        *link = attribute->next;
    pthread_mutex_unlock(&lists_lock);
    if (error)
        return fail(error, "the delete callback of keyval %d failed", keyval->object.handle);
    keyval_release(keyval);
    free(attribute);
    return 0;
}

int attribute_delete(struct object *owner, struct attributes **attributes, int keyval)
{
    struct keyval *key = keyval_find(keyval, owner->kind);
    if (!key)
        return TN_ERR_KEYVAL;
    struct attributes *attribute = claim(attributes, key);
    return attribute ? delete_claimed(owner, attributes, attribute) : 0;
}

int attribute_delete_all(struct object *owner, struct attributes **attributes)
{
    int error = 0;
    struct attributes *attribute;
    while (!error && *attributes && (attribute = claim(attributes, NULL)))
        error = delete_claimed(owner, attributes, attribute);
    return error;
}

int attribute_set(struct object *owner, struct attributes **attributes, int keyval,
                  struct attribute_value value)
{
    struct keyval *key = keyval_find(keyval, owner->kind);
    if (!key)
        return TN_ERR_KEYVAL;
    /* The old value's callback may free the keyval. */
    object_retain(&key->object);
    int error = attribute_delete(owner, attributes, keyval);
    if (!error)
        add(attributes, key, value);
    keyval_release(key);
    return error;
}

int attribute_get(struct object *owner, struct attributes **attributes, int keyval,
                  const struct attribute_value **value, int *found)
{
    struct keyval *key = keyval_find(keyval, owner->kind);
    if (!key)
        return TN_ERR_KEYVAL;
    pthread_mutex_lock(&lists_lock);
    struct attributes *attribute = find(*attributes, key);
    pthread_mutex_unlock(&lists_lock);
    *found = attribute != NULL;
    if (attribute)
        *value = &attribute->value;
    return 0;
}

/* The attributes that have a copy callback, oldest first. Callbacks may change the list itself. */
static struct attributes *snapshot(struct attributes **attributes)
{
    struct attributes *reversed = NULL;
    pthread_mutex_lock(&lists_lock);
    for (struct attributes *attribute = *attributes; attribute; attribute = attribute->next) {
        if (!attribute->keyval->copy.function)
            continue;
        struct attributes *copy = copy_of(attribute, sizeof *attribute);
        object_retain(&copy->keyval->object);
        copy->next = reversed;
        reversed = copy;
    }
    pthread_mutex_unlock(&lists_lock);
    return reversed;
}

static int copy_one(struct object *owner, const struct attributes *original, struct attributes **copies)
{
    struct keyval *keyval = original->keyval;
    struct attribute_value value = {0};
    bool copied = false;
    int error = keyval->copy.callers->copy_attribute(keyval->copy.function, owner, keyval->object.handle,
                                                     keyval->extra, &original->value, &value, &copied);
    if (error)
        return fail(error, "the copy callback of keyval %d failed", keyval->object.handle);
    if (copied)
        add(copies, keyval, value);
    return 0;
}

int attribute_copy_all(struct object *owner, struct attributes **attributes, struct attributes **copies)
{
    int error = 0;
    struct attributes *next;
    for (struct attributes *original = snapshot(attributes); original; original = next) {
        if (!error)
            error = copy_one(owner, original, copies);
        next = original->next;
        keyval_release(original->keyval);
        free(original);
    }
    return error;
}

static int create_keyval(enum object_kind serves, struct callback copy, struct callback delete, int *number,
                         void *extra)
{
    struct keyval *keyval = NEW(struct keyval);
    keyval->serves = serves;
    keyval->copy = copy;
    keyval->delete = delete;
    keyval->extra = extra;
    object_register(&keyval->object, OBJECT_KEYVAL);
    *number = keyval->object.handle;
    return 0;
}

static int free_keyval(enum object_kind serves, int *number)
{
    struct keyval *keyval = keyval_find(*number, serves);
    if (!keyval)
        return TN_ERR_KEYVAL;
    /* Delete callbacks that free their keyval do so once for each attribute. */
    if (!atomic_exchange(&keyval->freed, true))
        keyval_release(keyval);
    *number = TN_KEYVAL_INVALID;
    return 0;
}

int api_comm_create_keyval(struct callback comm_copy_attr_fn, struct callback comm_delete_attr_fn,
                           int *comm_keyval, void *extra_state)
{
    return create_keyval(OBJECT_COMM, comm_copy_attr_fn, comm_delete_attr_fn, comm_keyval, extra_state);
}

int api_type_create_keyval(struct callback type_copy_attr_fn, struct callback type_delete_attr_fn,
                           int *type_keyval, void *extra_state)
{
    return create_keyval(OBJECT_DATATYPE, type_copy_attr_fn, type_delete_attr_fn, type_keyval, extra_state);
}

int api_win_create_keyval(struct callback win_copy_attr_fn, struct callback win_delete_attr_fn,
                          int *win_keyval, void *extra_state)
{
    return create_keyval(OBJECT_WIN, win_copy_attr_fn, win_delete_attr_fn, win_keyval, extra_state);
}

int api_comm_free_keyval(int *comm_keyval)
{
    return free_keyval(OBJECT_COMM, comm_keyval);
}

int api_type_free_keyval(int *type_keyval)
{
    return free_keyval(OBJECT_DATATYPE, type_keyval);
}

int api_win_free_keyval(int *win_keyval)
{
    return free_keyval(OBJECT_WIN, win_keyval);
}
