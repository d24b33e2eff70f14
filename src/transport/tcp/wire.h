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
    FRAME_BULK,   /* the payload is a `struct piece`, and that piece's data follows the frame */
    FRAME_GOODBYE /* unless more follows, the end of this connection is not a loss */
};

struct piece {
    int64_t total, bytes;
};
