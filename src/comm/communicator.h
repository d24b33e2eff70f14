/* Communicators as src/comm sees them, and the steps that every constructor is made of. */
#pragma once

#include "comm/info.h"
#include "core/comm.h"

struct communicator {
    struct comm comm;
    uint64_t child_count;
    /* Whether some member's threads may call MPI at once, so that lanes pay. The same on all members. */
    bool threaded;
    struct link spanning; /* if it holds another job's process: see dynamic/contacts.c */
    struct attributes *attributes;
    struct info *hints; /* the user's, or NULL */
};

static inline struct communicator *communicator_of(struct comm *comm)
{
    return (struct communicator *)comm;
}

/* A communicator with no handle and no error handler, which takes over the caller's references to the groups.
 * `remote` is NULL for an intra-communicator. Free it with `comm_release`. */
struct comm *comm_create(struct group *group, struct group *remote, uint64_t context, bool threaded);

/* Gives a new communicator a handle for the user, and the caller's reference to `handler`. Returns it. */
struct comm *comm_publish(struct comm *comm, struct errhandler *handler);

/* Both of those, with what a child inherits from its parent. */
struct comm *comm_create_child(struct comm *parent, struct group *group, struct group *remote,
                               uint64_t context);

/* Adds a user's hints. `comm` and `info` may be NULL. */
void comm_take_hints(struct comm *comm, const struct info *info);

/* Deletes the attributes and detaches the send buffer: what must be done while the handle is valid. */
int comm_close(struct comm *comm);

/* What MPI_Comm_free does. */
int comm_free(struct comm **comm);

/* Fails with MPI_ERR_COMM for an inter-communicator. */
int comm_require_intra(const struct comm *comm);

/* What MPI_Comm_split does. With `is_near`, which must be an equivalence, only processes that it accepts stay
 * together. */
int comm_split(struct comm *comm, int color, int key, bool (*is_near)(int process), struct comm **newcomm);

/* Collective over the group, which needs no parent. Calls with the same `label` and group pair up in order.
 * The result is not published. */
int comm_create_agreed(struct group *group, uint64_t label, struct comm **newcomm);

/* Notes that the user asked for MPI_THREAD_MULTIPLE, in MPI_Init_thread or for a session. */
void comm_expect_threads(void);
bool comm_threads_expected(void);

/* Checks the arguments that the constructors with no parent share. */
int comm_check_string_tag(const char *stringtag, const struct errhandler *errhandler);
