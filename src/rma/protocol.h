/* The messages between an origin (origin.c) and a target (serve.c). They arrive in the order sent, so an
 * answer confirms all that went before its question, and answers need no names.
 *
 * Puts and gets too large for a packet are transfers: ordinary messages on the window's communicator, which
 * get the core's best protocol. Both sides start them in the same order, so two tags are enough.
 * Accumulates always go as packets, which keeps them in order. */
#pragma once

#include "core/active.h"
#include "rma/update.h"

enum message_kind {
    /* To a target. */
    MESSAGE_PUT,
    MESSAGE_GET,
    MESSAGE_ACCUMULATE,
    MESSAGE_SWAP, /* carries the new value, then the expected one */
    MESSAGE_PUT_TRANSFER,
    MESSAGE_GET_TRANSFER,
    MESSAGE_FLUSH,
    MESSAGE_DESCRIBE, /* a piece of a serialized datatype for `slot` */
    MESSAGE_LOCK,
    MESSAGE_UNLOCK,
    MESSAGE_COMPLETE,
    /* To an origin. */
    MESSAGE_POST,
    MESSAGE_ANSWER,
    MESSAGE_PLACED, /* a put's transfer is in the window */
    MESSAGE_GRANT
};

enum message_flag {
    FLAG_ASKS = 1,      /* wants an answer */
    FLAG_FETCHES = 2,   /* with the data that was in the window */
    FLAG_LONG = 4,      /* the header has all its members */
    FLAG_EXCLUSIVE = 8, /* of a lock */
    FLAG_MAY_PASS = 16, /* of a lock: see lock.c */
    FLAG_REFUSED = 32   /* of an answer: an access at `offset` was outside the attached memory */
};

struct header {
    uint8_t kind, flags;
    uint8_t op;
    uint8_t slot;   /* the target's layout, among those that this origin described; 0 for contiguous */
    int32_t rank;   /* the sender's */
    int64_t offset; /* in bytes from the window's base */
    int32_t window; /* the sender's handle */
    uint16_t basic;
    uint16_t bytes; /* of the window that this packet touches */

    /* With FLAG_LONG. */
    int64_t position; /* in the packed form of the layout, or in a description */
    int64_t total;    /* of a transfer or a description */
};

enum {
    /* This leaves room for a compare-and-swap in the packet's first cache line. */
    SHORT_HEADER_BYTES = offsetof(struct header, position),
    PACKET_DATA_LIMIT = PACKET_PAYLOAD_LIMIT - CACHE_LINE,
    SLOT_COUNT = 8,
    TAG_PUT = 0,
    TAG_GET = 1
};

/* Sends to the window that has `handle` at `process`. `data` is NULL if there is none. The lane must be
 * locked. */
ALWAYS_INLINE void protocol_send(const struct win *win, int process, int handle, struct header *header,
                                 const struct view *data, int64_t bytes)
{
    header->rank = win->rank;
    header->window = win->scope.object.handle;
    struct active_message message = {
        .service = ACTIVE_RMA,
        .context = (uint64_t)handle * LANE_COUNT + win->comm->context % LANE_COUNT,
        .header = header,
        .is_update = header->flags & FLAG_FETCHES,
        .header_bytes = header->flags & FLAG_LONG ? sizeof *header : SHORT_HEADER_BYTES,
    };
    if (data) {
        message.buffer = data->buffer;
        message.type = data->type;
        message.position = data->position;
        message.bytes = bytes;
    }
    active_send_locked(win->lane, process, &message);
}

/* Sends a message that is only a kind and needs no answer. */
static inline void protocol_notify(const struct win *win, int rank, enum message_kind kind)
{
    protocol_send(win, group_process(win->comm->group, rank), win->cards[rank].handle,
                  &(struct header){.kind = (uint8_t)kind}, NULL, 0);
}

/* serve.c. The lane must be locked. */

/* Uses up one MPI_Win_post of this rank, if one has arrived. */
bool serve_take_post(struct win *win, int rank);

void serve_forget(struct win *win);
