/* Ports, at which the roots of two groups meet. */
#pragma once

#include "core/comm.h"
#include "transport/tcp/tcp.h"

enum {
    PORT_NAME_BYTES = 256 /* the least of any ABI's MPI_MAX_PORT_NAME */
};

/* What a port's name says. */
struct port_address {
    struct wire_name owner;
    struct invitation invitation;
    struct card card;
};

void port_name_format(const struct port_address *address, char name[PORT_NAME_BYTES]);

/* Fails with MPI_ERR_PORT. */
int port_name_parse(const char *name, struct port_address *address);

/* Lets other jobs connect from now on, and describes this process. */
int contacts_open(struct contact *mine);

int port_open(char name[PORT_NAME_BYTES]);
int port_close(const char *name);

/* For the transport, which holds lane 0's lock. */
bool port_find_invitation(struct invitation *invitation);

/* How a root's attempt to meet another ended: with an inter-communicator of the two, or an error. */
struct meeting {
    struct comm *pair;
    int error;
};

/* Both wait this many seconds at most; 0 means for ever. */
struct meeting port_accept(const char *name, int64_t seconds);
struct meeting port_connect(const char *name, int64_t seconds);

/* Collective over both groups, after their roots' meeting, which it uses up. */
int meeting_join_groups(struct meeting meeting, struct comm *comm, int root, struct comm **inter);

/* A communicator is being destroyed, under lane 0's lock: it may be the one of MPI_Comm_get_parent. */
void spawn_forget_parent(const struct comm *comm);
