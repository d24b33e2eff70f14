/* The lock that MPI_Win_lock takes on a rank's part of a window. */
#pragma once

#include "rma/protocol.h"

/* These may wait, with no lock held. `flags` has FLAG_EXCLUSIVE and FLAG_MAY_PASS. Acquiring does nothing if
 * this process has the lock, and so does releasing if it does not. */
int target_lock(struct target *target, uint8_t flags);
int target_unlock(struct target *target);

/* The handlers of MESSAGE_LOCK, MESSAGE_UNLOCK and MESSAGE_GRANT. */
void lock_serve_request(struct win *win, int process, const struct header *header);
void lock_serve_release(struct win *win);
void lock_receive_grant(struct target *target, const struct header *header);
