/* Unix sockets with abstract names, which vanish with their owner and so leave no file behind. Such names
 * have no permissions, so both ends check that the other is the same user. All descriptors are
 * close-on-exec. On failure these return -1 and set errno. */
#pragma once

#include "base/compiler.h"

#include <sys/types.h>

/* `flags` is 0 or SOCK_NONBLOCK. Listening fails with EADDRINUSE if the name is taken. */
int local_listen(const char *name, int flags);
int local_connect(const char *name, int flags);

/* Fails with EACCES for another user's connection. */
int local_accept(int listener, int flags);

/* One send, which never raises SIGPIPE, with a descriptor or -1. */
int64_t local_send(int socket, const void *data, int64_t length, int descriptor);

/* One receive. `descriptor` gets one that came along, or -1; `sender` is set if the socket has SO_PASSCRED.
 * Both may be NULL. */
int64_t local_receive(int socket, void *data, int64_t length, int *descriptor, pid_t *sender);
