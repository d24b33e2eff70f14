/* What the core asks of a network. A network moves packets and bulk data between processes, reliably and
 * in order for each pair, and knows nothing of communicators. All calls in both directions are made under
 * lane 0's lock, by application threads or the helper. None may block, and the core's callbacks may send.
 *
 * Processes are named by the core's numbers (core/process.h): below `job.size` they are this job's ranks. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"
#include "base/counters.h"
#include "transport/packet.h"

#include <string.h>
#include <sys/uio.h>

/* How long after a peer's sudden end it is reported. A launcher that ends the job sooner gives the real
 * cause. */
#define LAUNCHER_GRACE (3 * SECOND)

enum send_result {
    SEND_DONE,    /* the data was sent or copied */
    SEND_PENDING, /* bulk only: the data must stay as it is until `sent` is called */
    SEND_RETRY    /* nothing was taken; the core offers it again after a poll */
};

static inline void join_pieces(char *into, const struct iovec *pieces, int piece_count)
{
    for (int i = 0; i < piece_count; i++)
        if (pieces[i].iov_len)
            into = mempcpy(into, pieces[i].iov_base, pieces[i].iov_len);
}

/* The core's side. `deliver`, `place` and `placed` are called in the order in which a peer sent. */
struct network_user {
    /* The payload is valid during the call, and need not be aligned. */
    void (*deliver)(int process, const struct packet *packet, const void *payload);
    /* Bulk data is about to arrive: returns where its `bytes` bytes go, or NULL if the peer is at fault. */
    void *(*place)(int process, const struct packet *packet, int64_t bytes);
    void (*placed)(int process, const struct packet *packet, int64_t bytes);
    void (*sent)(void *token);
    /* Asks for a poll within this time even if the application is computing, as for coalesced sends. */
    void (*poll_within)(int64_t nanoseconds);
    /* A connection that was not closed in order has ended. Does not return. */
    void (*lost)(int process, const char *reason);
    /* Has another rank of this host poll soon, even if it is asleep or computing. */
    void (*wake)(int process);
    struct counters *counters;
};

struct network {
    const char *name;
    /* The payload is the pieces joined, `packet->length` bytes in all. Connects on first use. */
    enum send_result (*send)(int process, const struct packet *packet, const struct iovec *pieces,
                             int piece_count);
    /* Sends a header (its `length` is 0) and any amount of data without copying the data. */
    enum send_result (*send_bulk)(int process, const struct packet *packet, const void *data, int64_t bytes,
                                  void *token);
    /* Writes what was coalesced and delivers what has arrived. True if anything moved. */
    bool (*poll)(void);
    /* Readable whenever a poll would do something, a send that was refused included. */
    int (*descriptor)(void);
    /* Called before a sleep on the descriptor: the longest that it may last, in nanoseconds (0: poll again).
     */
    int64_t (*prepare_sleep)(void);
    /* True once everything that was accepted would reach its peers even if this process left now. */
    bool (*is_drained)(void);
};

/* Checks TERN_TRANSPORTS, and tells whether it lets ranks share memory. Fails through `fail`. */
int network_read_setting(bool *allows_shared_memory);

/* Chooses and opens the network that this job's ranks use between them, and exchanges their addresses.
 * Collective over the job. Returns an error class through `fail`. */
int network_open_for_job(const struct network_user *user, const struct network **network);

/* After that: whether this host and others are containers on one machine, with more ranks than processors. */
bool network_hosts_crowd_machine(void);

/* MPI is no longer in use here, and all is drained: from now on a peer that leaves is not a loss.
 * With `finished` false, a session has started it again. */
void network_set_finished(bool finished);
