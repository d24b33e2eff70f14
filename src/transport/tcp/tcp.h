/* The stream transport: TCP between a job's ranks, and TCP or Unix sockets between jobs.
 * Like the network's own operations, these are called under lane 0's lock. */
#pragma once

#include "transport/network.h"
#include "transport/tcp/card.h"
#include "transport/tcp/wire.h"
#include "transport/tcp/x25519.h"

extern const struct network tcp_network;

/* Makes the network's descriptor, the first time. Both forms of opening call it. */
int tcp_start(const struct network_user *user);

/* Listens, exchanges cards and starts the background connections. Collective over the job. Another transport
 * may add bytes of its own to the card. */
int tcp_open_for_job(const struct network_user *user, bool with_shared_memory, const void *extra,
                     size_t extra_bytes);

/* After that: false if the rank gave no valid card. */
bool tcp_card_of(int rank, struct card *card);

/* Copies those added bytes, or zeros where there are none. */
void tcp_card_extra_of(int rank, void *extra, size_t bytes);

/* The key that this job's ranks share. */
struct digest tcp_job_key(void);

/* False while the transport only keeps idle connections, so that it needs few polls. */
bool tcp_is_busy(void);

void tcp_set_finished(bool finished);

/* All that another job needs to reach a process and to recognise it. None of it is secret. */
struct contact {
    struct wire_name name;
    uint8_t public_key[X25519_BYTES];
    struct card card;
};

/* Whoever proves the key may connect although its job is unknown here: this is what a port's name holds. */
struct invitation {
    uint64_t number;
    struct digest key;
};

/* What the transport asks about other jobs. */
struct tcp_directory {
    int (*process_of)(struct wire_name name);
    /* Fills in the key of an open invitation, or returns false. */
    bool (*find_invitation)(struct invitation *invitation);
    /* Whether it would matter if this process died. */
    bool (*is_connected)(int process);
};

/* Starts to listen for other jobs, the first time, and describes this process. */
int tcp_open_between_jobs(const struct network_user *user, const struct tcp_directory *directory,
                          struct contact *mine);

/* Lets a process of another job connect, and be connected to. */
void tcp_add_contact(const struct contact *contact);

/* Starts to connect to a process that has not heard of this job. Failing is not a loss. */
void tcp_visit(struct wire_name name, const struct card *card, struct invitation invitation);

enum tcp_reach {
    TCP_DIALLING,
    TCP_REACHED,
    TCP_UNREACHABLE
};

/* How a visit stands. For TCP_UNREACHABLE, `reason` lasts until the lock is released. */
enum tcp_reach tcp_reach_of(int process, const char **reason);
