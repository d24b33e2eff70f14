/* The forms in which arguments reach a function's body, whichever ABI or language they came from. */
#pragma once

#include "api/constants.h"
#include "base/compiler.h"

struct datatype;
struct object;

/* Whether it stands for MPI_IN_PLACE or MPI_BUFFER_AUTOMATIC, and so holds no data. */
static inline bool buffer_is_special(const void *buffer)
{
    return buffer == TN_IN_PLACE || buffer == TN_BUFFER_AUTOMATIC;
}

/* An array of counts or displacements as the user passed it: of int, or of 64-bit integers. */
struct counts {
    const void *values;
    int width;
};

static inline int64_t counts_at(struct counts counts, int64_t index)
{
    return counts.width == sizeof(int) ? ((const int *)counts.values)[index]
                                       : ((const int64_t *)counts.values)[index];
}

/* The same for an array that a body fills. */
struct counts_out {
    void *values;
    int width;
};

static inline void counts_set(struct counts_out counts, int64_t index, int64_t value)
{
    if (counts.width == sizeof(int))
        ((int *)counts.values)[index] = (int)value;
    else
        ((int64_t *)counts.values)[index] = value;
}

/* Where a spawn reports on each process, or NULL. Only the body knows their number, so it cannot be converted
 * afterwards, and `failure` is the user's MPI_ERR_SPAWN. */
struct spawn_codes {
    int *codes;
    int failure;
};

enum {
    /* Most calls must leave MPI_ERROR alone, so the entry layer copies `error` out unless it is this. */
    STATUS_ERROR_UNTOUCHED = -1
};

struct status {
    int source, tag, error;
    bool cancelled;
    int64_t bytes;
};

/* An attribute's value remembers how it was set, because C and Fortran then read it differently. */
struct attribute_value {
    enum {
        ATTRIBUTE_POINTER, /* C reads `wide` itself */
        ATTRIBUTE_INT,     /* C reads a pointer to `narrow`, which equals `wide` */
        ATTRIBUTE_AINT     /* C reads a pointer to `wide` */
    } form;
    int narrow;
    intptr_t wide;
};

/* The object that a tool variable is bound to. Only the variable knows its kind, or that there is none. */
struct bound_object {
    const void *handle;
    /* The object of this `enum object_kind` that the handle names, or NULL. */
    struct object *(*find)(const void *handle, int kind);
};

typedef void (*user_function)(void);

/* A user's function, or none if `function` is NULL, with the way to call it. */
struct callback {
    user_function function;
    const struct callers *callers;
};

/* How one binding calls users' functions: each converts the arguments to its ABI and language, and returns
 * an error code of the core. They run on application threads only, with no lock held. */
struct callers {
    /* Splits a count that is too large for the binding. */
    void (*reduce)(user_function function, const void *in, void *inout, int64_t count, struct datatype *type);
    /* Returns the code as the handler left it. */
    int (*handle_error)(user_function function, struct object *scope, int code);
    int (*copy_attribute)(user_function function, struct object *owner, int keyval, void *extra,
                          const struct attribute_value *value, struct attribute_value *copy, bool *copied);
    int (*delete_attribute)(user_function function, struct object *owner, int keyval, void *extra,
                            const struct attribute_value *value);
    int (*query_request)(user_function function, void *extra, struct status *status);
    int (*free_request)(user_function function, void *extra);
    int (*cancel_request)(user_function function, void *extra, bool complete);
    int (*convert_data)(user_function function, void *user_buffer, struct datatype *type, int64_t count,
                        void *file_buffer, int64_t position, void *extra);
    int (*file_extent)(user_function function, struct datatype *type, int64_t *extent, void *extra);
    void (*report_event)(user_function function, struct object *instance, struct object *registration,
                         int safety, void *extra);
    void (*report_dropped)(user_function function, int64_t count, struct object *registration, int source,
                           int safety, void *extra);
    void (*free_registration)(user_function function, struct object *registration, int safety, void *extra);
};
