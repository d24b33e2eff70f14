/* Frames: the messages between ranks and mpiexec, and between mpiexec's agents. A frame is a header and a
 * sequence of ints and byte strings. Reading never passes the end: a short or malformed frame becomes
 * `damaged` and yields zeros, so a reader takes all its fields and checks once. */
#pragma once

#include "base/compiler.h"

enum {
    FRAME_LIMIT = 1 << 30
};

/* A growing run of bytes. All zeros is an empty one. */
struct bytes {
    char *data;
    int64_t length, capacity;
};

void bytes_append(struct bytes *bytes, const void *data, int64_t length);
void bytes_drop_front(struct bytes *bytes, int64_t length);
void bytes_free(struct bytes *bytes);

struct frame_header {
    int32_t length; /* with the header */
    int32_t type;
    int32_t node; /* between agents: where it is going */
};

struct frame {
    struct bytes bytes;
    int64_t position;
    bool damaged;
};

static inline struct frame_header *frame_header(const struct frame *frame)
{
    return (struct frame_header *)(void *)frame->bytes.data;
}

static inline int frame_type(const struct frame *frame)
{
    return frame_header(frame)->type;
}

/* A new frame of a type, which starts with some ints: FRAME(type, job, rank). */
#define FRAME(...) frame_make((const int[]){__VA_ARGS__}, LENGTH_OF(((const int[]){__VA_ARGS__})))
struct frame frame_make(const int type_and_ints[], int count);
void frame_free(struct frame *frame);

void frame_put_int(struct frame *frame, int value);
void frame_put_bytes(struct frame *frame, const void *data, int64_t length);
void frame_put_text(struct frame *frame, const char *text);   /* may be NULL */
void frame_put_list(struct frame *frame, char *const *texts); /* ends with NULL; may be NULL */

/* Appends the part of `source` that has not been read. */
void frame_put_rest(struct frame *frame, const struct frame *source);

/* Bytes and texts point into the frame. */
int frame_get_int(struct frame *frame);
int frame_get_below(struct frame *frame, int limit); /* from 0 to limit - 1 */
int frame_get_count(struct frame *frame);            /* of fields that follow */
char *frame_get_bytes(struct frame *frame, int *length);
void frame_get_exactly(struct frame *frame, void *data, int64_t length);
char *frame_get_optional_text(struct frame *frame);
const char *frame_get_text(struct frame *frame); /* never NULL */
char **frame_get_list(struct frame *frame);      /* free the array */

/* Copies out the first frame of a stream. Returns its length, 0 if it is not whole yet, or -1 for junk. */
int frame_parse(const char *stream, int64_t length, struct frame *frame);

/* Blocking transfers on a Unix socket, with a descriptor or -1. Sending frees the frame. `descriptor` may be
 * NULL when none is expected. On failure errno is set. */
bool frame_send(int socket, struct frame frame, int descriptor);
bool frame_receive(int socket, struct frame *frame, int *descriptor);
