/* One read or write, from the call that starts it until its result is taken. */
#pragma once

#include "core/request.h"
#include "io/file.h"

/* Bytes as the file holds them, and where they are in memory and in the view. */
struct transfer {
    struct file *file;
    bool writing;
    void *buffer;
    struct datatype *type;
    int64_t position, bytes;
};

struct access {
    struct transfer transfer; /* it holds the file and the type */
    int64_t moved;
    int system_error;  /* an errno, maybe of another rank */
    int message_error; /* a class */

    /* A read that converts goes through `stored`, and ends in the user's buffer. */
    void *stored, *user_buffer;
    struct datatype *user_type;
    const struct representation *representation;
    int64_t native_bytes;
    int conversion_error;
    bool decoded;
};

/* Moves the transfer's bytes from `*moved` up to `end` with this rank's own system calls, and advances
 * `*moved`, which stops short at the end of the file. Returns an errno. */
int transfer_alone(const struct transfer *transfer, int64_t *moved, int64_t end);

/* The same for one block. */
int transfer_block(struct file *file, bool writing, void *memory, int64_t offset, int64_t bytes,
                   int64_t *moved);

/* Starts a collective access, which completes `request`. It never waits. */
void collective_start(struct access *access, struct request *request);
