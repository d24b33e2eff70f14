/* Sending and receiving, for every layer above. Calls take the lane's lock themselves, so they may be made
 * with or without it. The rank is never MPI_PROC_NULL. Sizes are packed bytes. A request holds its type.
 *
 * A standard send may wait for its receive whatever its size, so algorithms must not rely on buffering. */
#pragma once

#include "core/request.h"

struct route {
    struct comm *comm;
    enum traffic traffic;
    int rank, tag;
    /* Travels with a message and is not matched on: collectives put their kind and root here. */
    uint32_t check;
};

enum send_mode {
    SEND_STANDARD,
    SEND_SYNCHRONOUS
};

struct request *send_start(const struct route *route, const void *buffer, struct datatype *type,
                           int64_t bytes, enum send_mode mode);

/* A message longer than `bytes` completes the request with MPI_ERR_TRUNCATE. */
struct request *receive_start(const struct route *route, void *buffer, struct datatype *type, int64_t bytes);

/* Takes a message's packed bytes straight from the transport, as a reduction does. Pieces come in order, and
 * all but the last are a multiple of 64 bytes. It is called under the lane's lock, maybe on the helper. */
struct consumer {
    void (*consume)(struct consumer *consumer, int64_t position, const void *data, int64_t bytes);
};

struct request *receive_start_consumer(const struct route *route, struct consumer *consumer, int64_t bytes);

/* If the receive has no message yet, it lets go of its buffer and will drop the message that it takes. */
void receive_abandon(struct request *request);

/* Blocking forms, for cold code. No lock may be held. `status` may be NULL. */
int send_and_wait(const struct route *route, const void *buffer, struct datatype *type, int64_t bytes,
                  enum send_mode mode);
int receive_and_wait(const struct route *route, void *buffer, struct datatype *type, int64_t bytes,
                     struct status *status);
