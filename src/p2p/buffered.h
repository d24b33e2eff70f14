/* The buffers that users attach for buffered sends, as their owners see them. */
#pragma once

struct send_buffer;

/* When a communicator or session is freed: waits until the buffer's messages have left, and detaches it.
 * With NULL it does so for the process's buffer. No lock may be held. */
int send_buffer_close(struct send_buffer **buffer);
