/* The stream transport: TCP between a job's ranks, and TCP or Unix sockets between jobs.
 * Like the network's own operations, these are called under lane 0's lock. */
#pragma once

#include "transport/network.h"
#include "transport/tcp/card.h"
#include "transport/tcp/wire.h"
#include "transport/tcp/x25519.h"

extern const struct network tcp_network;

/* Listens, exchanges cards and starts the background connections. Collective over the job. */
int tcp_open_for_job(const struct network_user *user, bool with_shared_memory);

/* After that: false if the rank gave no valid card. */
bool tcp_card_of(int rank, struct card *card);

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
