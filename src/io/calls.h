/* What all the calls that read or write a file come down to. */
#pragma once

#include "io/file.h"

/* With neither AT nor SHARED, a call uses the individual pointer. */
enum call_kind {
    READ = 0,
    WRITE = 1,
    AT = 2,
    SHARED = 4,
    COLLECTIVE = 8,
    ORDERED = SHARED | COLLECTIVE
};

struct call {
    int kind;
    int64_t offset; /* for AT */
    const void *buffer;
    int64_t count;
    struct datatype *type;
};

int access_and_wait(struct file *file, struct call call, struct status *status);
int access_start(struct file *file, struct call call, struct request **request);
int access_begin(struct file *file, struct call call);
int access_end(struct file *file, int kind, struct status *status);
