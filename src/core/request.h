/* Requests. Sends and receives are requests with no class; every other kind of operation supplies one.
 * A request belongs to its communicator's lane, holds that communicator, and is changed under that lane's
 * lock. Its memory and handle are reused but never freed. */
#pragma once

#include "core/comm.h"
#include "datatype/datatype.h"

struct request;

/* What MPI_Start, MPI_Wait, MPI_Cancel and MPI_Request_free do for one kind. Any member may be NULL. */
struct request_class {
    const char *name; /* for reports, as in "a nonblocking collective" */
    /* Present only for persistent kinds, which are made inactive. No lock is held. */
    int (*start)(struct request *request);
    /* The request is complete: fills in `status` (never NULL; it starts empty) and returns the result, with
     * `fail`. No lock is held, and MPI_Request_get_status may call it more than once. */
    int (*result)(struct request *request, struct status *status);
    /* No lock is held. Where this is NULL, cancelling is an error. */
    int (*cancel)(struct request *request);
    /* Frees `owner`. The lane is locked, and it may be on the helper if the user freed an active request. */
    void (*destroy)(struct request *request);
    /* Called with no lock held when the user lets go of the request, by completing or freeing it. */
    int (*forget)(struct request *request);
    /* For reports: the plain send or receive that a running request is waiting for. The lane is locked. */
    const struct request *(*stands_for)(const struct request *request);
    bool must_complete; /* freeing it while it is active is an error, as for collectives */
    bool ends_plainly;  /* unless it has an error, its status is empty and it needs only `destroy` */
    bool external;      /* it may complete with no message, so a wait for it is never a deadlock */
};

enum request_state {
    REQUEST_COMPLETE,
    REQUEST_INACTIVE,  /* persistent, and not started */
    REQUEST_RUNNING,   /* it has a class */
    REQUEST_POSTED,    /* a receive in the posted queue */
    REQUEST_RECEIVING, /* matched, and data is still to come */
    REQUEST_QUEUED,    /* a send in its channel's backlog */
    REQUEST_OFFERED,   /* a send that waits for the receiver's answer */
    REQUEST_STREAMING  /* a send whose data is leaving */
};

enum request_flag {
    REQUEST_DETACHED = 1, /* nobody will wait for it: it is released on completion */
    REQUEST_WATCHED = 2,
    REQUEST_CANCELLED = 4,
    REQUEST_SYNCHRONOUS = 8,
    REQUEST_CONSUMED = 16,   /* `buffer` is a consumer */
    REQUEST_AWAITS_END = 32, /* a send that is not over until the receiver says so */
    REQUEST_ENDS_SEND = 64,  /* a receive that must tell its sender when it has everything */
    REQUEST_IS_SEND = 128
};

/* Told when a request completes: under the lane's lock, maybe on the helper. It may start new operations,
 * and may release the request. */
struct watcher {
    void (*completed)(struct watcher *watcher, struct request *request);
};

/* Kept to two cache lines, because millions may be outstanding. */
struct request {
    struct object object; /* its `flags` are request_flags, and `spare` is its lane plus one */
    _Atomic uint8_t state;
    bool started; /* a queued send whose header has left */
    int16_t error;
    union {
        struct match_entry entry; /* once a receive is matched, its source and tag are the message's */
        struct {
            struct link link;
            uint64_t address; /* of the sender's data, if we may read it ourselves */
        } transfer;           /* of a receive that is REQUEST_RECEIVING */
    };
    struct comm *comm;
    const struct request_class *class;
    struct watcher *watcher;
    union {
        void *owner;  /* a class's own state; in the pool, the next request */
        void *buffer; /* of a send or receive */
    };
    struct datatype *type;
    int64_t bytes;    /* once a receive completes, how many it took */
    int64_t position; /* bytes moved so far; once a receive completes, the size of the message */
    int32_t process;
    int32_t partner;  /* the peer's request; until that is known, the bytes of an offered send's head */
    uint32_t ordinal; /* of the message among those on its channel */
    uint32_t check;   /* once a receive completes, the sender's */
};

_Static_assert(sizeof(struct request) == 2 * CACHE_LINE, "see above");

ALWAYS_INLINE bool request_is_complete(const struct request *request)
{
    /* Pairs with the release in `request_complete`. */
    return atomic_load_explicit(&request->state, memory_order_acquire) == REQUEST_COMPLETE;
}

/* Stands in for the communicator of a request that has none. It carries no messages. */
extern struct comm no_comm;

/* The rest take the lane's lock themselves, so they may be called with or without it. */

/* A request of some class: running, or inactive if the class is persistent. */
struct request *request_create(struct comm *comm, const struct request_class *class, void *owner);

/* Marks it complete and wakes whoever waits. Without a `result` function, `request->error` is its result. */
void request_complete(struct request *request);

/* Gives a request back. One that is still going on is released when it completes. */
void request_release(struct request *request);

/* Has `watcher` told when this request completes: at once if it already has. */
void request_watch(struct request *request, struct watcher *watcher);

/* The status (which may be NULL) and the result, through `fail`, of a complete request. */
int request_result(struct request *request, struct status *status);
