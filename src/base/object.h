/* Handles. Every MPI object starts with a `struct object`, never moves, and is named by an index into one
 * table. A predefined object's index is its value in the standard ABI (TN_COMM_WORLD, TN_INT), and the
 * null handles have no entry. Looking up takes no lock. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

enum object_kind {
    OBJECT_NONE, /* also a request that no user holds */
    OBJECT_COMM,
    OBJECT_DATATYPE,
    OBJECT_ERRHANDLER,
    OBJECT_FILE,
    OBJECT_GROUP,
    OBJECT_INFO,
    OBJECT_KEYVAL,
    OBJECT_MESSAGE,
    OBJECT_OP,
    OBJECT_REQUEST,
    OBJECT_SESSION,
    OBJECT_WIN,
    OBJECT_TOOL /* what MPI_T's handles name */
};

enum {
    HANDLE_CHUNK_BITS = 12,
    HANDLE_CHUNK = 1 << HANDLE_CHUNK_BITS,
    FIRST_USER_HANDLE = HANDLE_CHUNK,
    LOW_HANDLES = 4 * HANDLE_CHUNK,
    HANDLE_LIMIT = 1 << 26 /* what MPICH's handles have room for */
};

struct object {
    int32_t handle;
    uint8_t kind;
    uint8_t flags;  /* each kind's own */
    uint16_t spare; /* zero but in requests */
    _Atomic int32_t references;
};

/* What communicators, windows, files and sessions start with: the objects that errors are raised on. */
struct scope {
    struct object object;
    struct errhandler *errhandler;
};

/* The first chunks lie together, so most handles need one load. */
extern struct object *low_handles[LOW_HANDLES];
extern struct object **handle_chunks[HANDLE_LIMIT / HANDLE_CHUNK];

static inline struct object *object_at(uintptr_t handle)
{
    if (likely(handle < LOW_HANDLES))
        return low_handles[handle];
    if (unlikely(handle >= HANDLE_LIMIT))
        return NULL;
    struct object **chunk = handle_chunks[handle >> HANDLE_CHUNK_BITS];
    return likely(chunk) ? chunk[handle % HANDLE_CHUNK] : NULL;
}

/* The live object of this kind that `handle` names, or NULL for any other value. */
static inline void *object_find(uintptr_t handle, enum object_kind kind)
{
    struct object *object = object_at(handle);
    return likely(object && object->kind == kind) ? object : NULL;
}

/* Gives a new object its handle and one reference. */
void object_register(struct object *object, enum object_kind kind);

/* Enters a predefined object, from an AT_LOAD function: some may be used before MPI_Init. */
void object_predefine(struct object *object, enum object_kind kind, int handle);

/* Retires the handle. The caller frees the object. */
void object_unregister(struct object *object);

static inline bool object_is_predefined(const struct object *object)
{
    return object->handle < FIRST_USER_HANDLE;
}

static inline void object_retain(struct object *object)
{
    if (!object_is_predefined(object))
        atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
}

/* True if that was the last reference, so that the caller must destroy the object. */
static inline bool object_release(struct object *object)
{
    /* Pairs with itself: the thread that destroys sees what all other holders wrote. */
    return !object_is_predefined(object) &&
           atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1;
}

/* Replaces the name that a user gave an object, which is NULL until then. */
void object_rename(char **name, const char *text);
