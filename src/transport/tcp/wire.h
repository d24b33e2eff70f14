/* What travels on a connection, in the sender's byte order: the magic number refuses any other.
 *
 *   dialler                       acceptor
 *   hello (nonce, proof)     ->
 *                            <-   challenge (nonce, proof)
 *   proof                    ->
 *   one byte of choice, from whichever has the lower (job, rank); then frames both ways
 *
 * A proof is a keyed hash of all that came before it, so the key never travels and nothing can be replayed.
 */
#pragma once

#include "transport/packet.h"
#include "transport/tcp/siphash.h"

#define WIRE_MAGIC UINT64_C(0x313070636e726554) /* "Terncp01": the digits are the protocol's version */

enum {
    WIRE_CHOICE = 'Y'
};

struct wire_name {
    uint64_t job;
    int32_t rank, job_size;
};

struct hello {
    uint64_t magic;
    struct wire_name from, to;
    uint64_t invitation; /* the number of the invitation whose key is used, or 0 for the jobs' own */
    struct digest nonce, proof;
};

struct challenge {
    struct digest nonce, proof;
};

struct transcript {
    struct hello hello;
    struct challenge challenge;
    struct digest proof;
};

/* A frame is a `struct packet`, with one of these in `stamp`, and `length` bytes of payload. */
enum frame {
    FRAME_PACKET,
    FRAME_BULK,    /* the payload is a `struct piece`, and that piece's data follows the frame */
    FRAME_GOODBYE, /* the end of this connection is no longer a loss */
    FRAME_RETURN,  /* a session has started MPI again, so it is */
    FRAME_ASK,     /* a `struct ask`; one at a time */
    FRAME_GRANT,   /* of the whole ask; the payload is the `struct terms` that hold from now on */
    FRAME_TERMS    /* new terms alone, for a sender whose allowance has become too large */
};

struct piece {
    int64_t total, bytes;
};

struct ask {
    int64_t bytes;
    int64_t least_round_trip; /* nanoseconds */
    int64_t lost_under;       /* the window that held when segments were lost since the last ask, or 0 */
};

struct terms {
    int64_t allowance; /* bytes that may be in flight unasked */
    int64_t window;    /* the receiving host's; ask for half of it at a time, or one packet */
};

enum {
    FIRST_ALLOWANCE = 4096 + 256,
    LEAST_UNIT = sizeof(struct packet) + PACKET_PAYLOAD_LIMIT,
    /* By the rule of ledger.c, two full packets: one arrives while the next is being granted. */
    FIRST_WINDOW = LEAST_UNIT * 3 / 2,
    WINDOW_LIMIT = 64 << 20
};
