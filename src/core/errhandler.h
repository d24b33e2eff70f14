/* Error handlers, and the step from an error class to the handler that the user chose. */
#pragma once

#include "base/arguments.h"
#include "base/object.h"

struct errhandler {
    struct object object;
    enum object_kind serves; /* OBJECT_NONE for the predefined ones, which serve all */
    struct callback user;
};

/* Gives an error from `call` to the handler of `scope`, or of the object that `failure_blame` named. With no
 * scope, that is MPI_COMM_SELF's, or the initial handler outside the world model. Returns the code if the
 * handler returns. A fatal handler prints the call, the rank and the failure's text. */
COLD int raise_error(struct scope *scope, const char *call, int code);

/* What MPI_FILE_NULL stands for: it holds the handler that new files inherit. */
extern struct scope default_file_scope;

/* The scope's handler, with a reference for the caller. */
struct errhandler *errhandler_of(struct scope *scope);

/* Fails with MPI_ERR_ERRHANDLER unless the handler may serve this kind of object. */
int errhandler_check(const struct errhandler *handler, enum object_kind kind);

/* A predefined handler by its handle, such as TN_ERRORS_ARE_FATAL. */
static inline struct errhandler *errhandler_predefined(int handle)
{
    return (struct errhandler *)low_handles[handle];
}

void errhandler_release(struct errhandler *handler);

static inline struct errhandler *errhandler_retain(struct errhandler *handler)
{
    object_retain(&handler->object);
    return handler;
}
