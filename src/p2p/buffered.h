/* The buffers that users attach for buffered sends. */
#pragma once

#include "core/message.h"

struct send_buffer;

/* Copies a message into the buffer that serves its communicator, and starts to send the copy. The caller
 * releases the request, and must not watch it. No lock may be held. */
int send_buffered(const struct route *route, const void *buffer, struct datatype *type, int64_t bytes,
                  struct request **request);

/* When a communicator or session is freed: waits until the buffer's messages have left, and detaches it.
 * With NULL it does so for the process's buffer. No lock may be held. */
int send_buffer_close(struct send_buffer **buffer);
