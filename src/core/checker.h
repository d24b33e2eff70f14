/* What `mpiexec --check` adds: see tool/check. These are called only if `settings.check` is on. */
#pragma once

#include "core/request.h"

enum {
    /* In a request's `error`: its result is not known until `judge` has been called. */
    REQUEST_UNJUDGED = -1
};

struct checker {
    /* A user's send or receive has its buffer, type and size, and has not begun. The lane is locked. */
    void (*begin)(struct request *request);
    /* It is complete: returns what was wrong with it, through `fail`, and forgets it. */
    int (*judge)(struct request *request);
    void (*forget)(struct request *request);
    /* The program has been given a handle that it must free (+1), or has freed one (-1). */
    void (*count_handle)(int handle, int change);
    /* All ranks have entered MPI_Finalize. */
    int (*finalize)(void);
};

extern struct checker checker;
