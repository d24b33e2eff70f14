/* Operations that go to a target as messages. Those that return a class may wait, with no lock held. */
#pragma once

#include "rma/protocol.h"

/* An operation whose arguments have been checked. */
struct access {
    struct target *target;
    int64_t offset; /* of the target buffer, in bytes from the window's base */
    struct datatype *type;
    int64_t bytes;
    struct request *request; /* may be NULL; whoever takes it over to complete it later sets it to NULL */
};

/* one_copy.c: does a put or a get without the target if that is possible and pays, and says whether it did.
 */
bool one_copy_try(const struct access *access, const struct view *here, bool is_get);

/* A put or a get. */
int origin_move(struct access *access, const struct view *here, bool is_get);

/* Takes the position in the target from `update->memory`. Advances the views. */
int origin_accumulate(struct access *access, struct update *update);

int origin_compare_and_swap(struct access *access, const void *value, const void *expected, void *result);

/* Sends a request for a lock, or its release. The lane must be locked. */
void origin_ask_for_lock(struct target *target, uint8_t flags);
void origin_give_up_lock(struct target *target);

enum completion {
    COMPLETE_LOCALLY,  /* the origin's buffers may be used again */
    COMPLETE_IN_ORDER, /* and the target will have applied all before it sees the next message */
    COMPLETE_REMOTELY
};

/* These also report accesses that the target of a dynamic window refused. */
int origin_complete(struct target *target, enum completion completion);
int origin_complete_all(struct win *win, enum completion completion);

/* Handles MESSAGE_ANSWER and MESSAGE_PLACED. */
void origin_receive(struct target *target, const struct header *header, const void *data);

void origin_forget(struct target *target);
