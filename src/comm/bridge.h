/* Joining two groups, which may belong to different jobs, into an inter-communicator. */
#pragma once

#include "core/message.h"

/* How a leader talks to the other group's leader. */
struct bridge {
    /* Sends `out` and receives the other leader's block, which the caller frees. Both call it at once. */
    int (*exchange)(struct bridge *bridge, const void *out, int64_t out_bytes, void **in, int64_t *in_bytes);
};

/* A bridge whose `exchange` sends messages on a route. */
struct message_bridge {
    struct bridge bridge;
    struct route route;
};

int bridge_exchange_messages(struct bridge *bridge, const void *out, int64_t out_bytes, void **in,
                             int64_t *in_bytes);

/* Collective over both groups. Only the leader uses `bridge`; if its exchange fails, its whole group fails
 * with it. The result inherits the error handler of `local`. */
int bridge_groups(struct comm *local, int leader, struct bridge *bridge, struct comm **inter);
