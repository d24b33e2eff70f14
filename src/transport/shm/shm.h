/* Packets between the ranks of one host. Each ordered pair has a ring on each lane, with one writer and one
 * reader. A packet's header and small payload lie in the ring, and the header's stamp is the flag that the
 * reader polls. A larger payload lies in a cell, whose number follows the header.
 *
 * A pair also has one line, the mailbox, that belongs to whoever last received through it. A reply that goes
 * back in the line that brought the question saves the cache a round trip. The mailbox's stamp names its
 * writer, and the line of the ring that it comes before.
 *
 * The caller serialises all use of a port and its links. tests/model holds a model of the ring. */
#pragma once

#include "transport/shm/bell.h"
#include "transport/shm/distance.h"

#include <string.h>

enum {
    HOT_LINK_LIMIT = 16,
    KEPT_CELL_LIMIT = 16,
    HALF_CELL = CELL_BYTES / 2,
    CREDIT_BATCH = RING_LINES / 4,
    STAMP_FIRST = 1,
    STAMP_FLIP = 3, /* laps alternate between 1 and 2, and 0 is never a packet */
    STAMP_WRITER = 128,
    CLAIM_AHEAD = 4,
    MAILBOX_REST = 64,                                       /* lines of the ring */
    MAILBOX_PAYLOAD = CACHE_LINE - sizeof(struct packet) - 2 /* the last two bytes are the signals */
};

/* This rank's end of the two rings between it and one peer. */
struct shm_link {
    struct shm_ring *out;
    struct shm_rank *peer;
    uint32_t out_line, written, write_limit;
    uint8_t out_stamp;
    uint8_t mailbox_stamp; /* ours, for line 0 */
    struct packet *mailbox;
    uint32_t written_at_mailbox, mailbox_rests_until;
    bool used_ring_before;
    uint8_t lines_to_claim; /* see `shm_claim_ahead` */
    uint8_t signals_sent, signals_taken;

    /* Atomic only so that `shm_has_packets` may look without the lock. */
    _Atomic bool has_mailbox;
    _Atomic uint8_t in_stamp;
    _Atomic uint32_t in_line;
    struct shm_ring *in;
    uint32_t consumed, credited;

    struct shm_port *port;
    int index;
    uint32_t written_at_last_cell, consumed_at_last_send;
    struct shm_distance distance;
    bool cell_is_warm;            /* the one just reserved is in our cache */
    uint32_t next_half, end_half; /* what is left of a cell that was taken for two short pieces */
    uint32_t rings_while_cold, consumed_when_ranked;
    /* Lines of `out` that hold old payload, in which any byte could look like a stamp. */
    bool holds_payload[RING_LINES + RING_SLACK];
};

/* This rank's side of one lane. */
struct shm_port {
    struct shm_rank_lane *shared;
    /* The links that are polled. Other senders ring the doorbell. */
    _Atomic int hot_count;
    _Atomic(struct shm_link *) hot[HOT_LINK_LIMIT];
    int doorbell_words;

    int lane;
    char *cells;
    struct shm_ring *rings;
    struct shm_link **links; /* by local index */
    int sweep;
    bool has_demoted;
    int rest; /* cycles that are due before the next poll of a shared line */

    /* Cells just read, whoever's they are: they are in our cache, so they are the cheapest to write. */
    uint32_t kept[KEPT_CELL_LIMIT];
    uint32_t kept_first, kept_end;
    /* Our own cells that are known to be free, taken in turn. */
    uint8_t spare[CELLS_PER_RANK];
    int spare_next, spare_end, cells_in_use;
};

void shm_port_init(struct shm_port *port, int lane);
void shm_link_init(struct shm_link *link, struct shm_port *port, int index);

/* Touches the link's pages, so that its first packets do not have to. */
void shm_link_prepare(struct shm_link *link);

/* The same for the cells that a long message uses. The port must have a link. */
void shm_prepare_cells(struct shm_port *port);

/* Calls `found` with each sender whose ring is not polled and may hold a packet. */
void shm_answer_doorbell(struct shm_port *port, void (*found)(struct shm_port *port, int index));

/* Notes that a cold link had traffic, so that it may become hot. */
void shm_link_warm(struct shm_link *link);

/* Whether a poll would find something. It needs no lock, and is only a hint. */
bool shm_has_packets(struct shm_port *port);

void shm_ring_doorbell(struct shm_port *port, struct shm_rank *rank, int sender);
/* For a packet that was just published and is not one of a burst: lets its reader find it sooner. */
void shm_demote(const struct shm_link *link, const struct packet *packet, int64_t length);

bool shm_refresh_room(struct shm_link *link, uint32_t lines);
void shm_return_credit(struct shm_link *link);

/* Where a large payload lies. Cells are numbered across the host. */
struct shm_place {
    uint32_t half; /* twice the cell's number, plus one for its second half */
    bool ends_cell;
};

/* False if no cell is free. */
bool shm_take_place(struct shm_link *link, int64_t length, struct shm_place *place);
bool shm_has_cell(struct shm_port *port, bool is_sparing);

/* Chooses the cell for the next piece of a long message, and returns how long the piece may be, or 0 if no
 * cell is free. `wants_half` promises that another piece follows. */
int64_t shm_prepare_piece(struct shm_link *link, bool is_sparing, bool wants_half);
void shm_drop_cell(struct shm_port *port, uint32_t cell);

/* Whether the peer has read every cell that we sent it. */
bool shm_cells_are_read(const struct shm_link *link);

ALWAYS_INLINE bool shm_has_warm_cell(const struct shm_port *port)
{
    return port->kept_end != port->kept_first;
}

/* When two ranks take turns to write one line, a turn can cost a single transfer of it. That needs the waiter
 * to leave the line alone while its peer makes the answer, so it rests before it polls: for these cycles,
 * which go by how much the peer has to do. */
enum shm_rest {
    REST_NOT_AT_ALL = 0,
    REST_FOR_NOTE = 50,
    REST_FOR_MESSAGE = 108,
    REST_FOR_STEP = 140,    /* of a collective, or a synchronous send */
    REST_FOR_PACKING = 190, /* of a derived type */
    REST_FOR_ACCESS = 220,
    REST_FOR_MEETING = 220, /* for what a far peer sends after it has learnt that we came last */
    REST_FOR_UPDATE = 275,
    REST_FOR_DISTANCE = 90 /* is added for a far peer */
};

/* After writing the line. */
ALWAYS_INLINE void shm_give_turn(struct shm_link *link, enum shm_rest rest)
{
    link->port->rest = (int)rest + (link->distance.is_far ? REST_FOR_DISTANCE : 0);
}

ALWAYS_INLINE void shm_rest(struct shm_port *port)
{
    if (port->rest) {
        cpu_delay(port->rest);
        port->rest = 0;
    }
}

/* Before reading the line. A load from a near core takes the line over, but one from a far core brings only a
 * copy, and writing the answer would cost a second transfer. */
ALWAYS_INLINE void shm_await_turn(struct shm_link *link, const void *line)
{
    shm_rest(link->port);
    if (link->distance.is_far)
        prefetch_for_write(line);
}

/* For a rank that is likely to send soon: takes the lines for another packet like its last one away from the
 * peer, whose prefetcher has read them, so that writing them does not have to wait. */
ALWAYS_INLINE void shm_claim_ahead(const struct shm_link *link)
{
    for (int line = 0; line < link->lines_to_claim; line++)
        prefetch_for_write(link->out->lines[link->out_line + line]);
}

ALWAYS_INLINE bool shm_doorbell_rang(struct shm_port *port)
{
    uint64_t bits = 0;
    for (int word = 0; word < port->doorbell_words; word++)
        bits |= atomic_load_explicit(&port->shared->doorbell[word], memory_order_relaxed);
    return bits;
}

ALWAYS_INLINE uint32_t shm_lines_for(int64_t length)
{
    /* As a branch, this lets the processor fetch the next packet before this one's length has arrived. */
    if (__builtin_expect_with_probability(length <= MAILBOX_PAYLOAD || length > SHM_INLINE_LIMIT, 1, 1.0))
        return 1;
    return (uint32_t)(sizeof(struct packet) + length + CACHE_LINE - 1) / CACHE_LINE;
}

/* The place for a packet of this length, or NULL if there is no room. Fill in its payload and header, then
 * call `shm_publish`. */
ALWAYS_INLINE struct packet *shm_reserve(struct shm_link *link, int64_t length, void **payload)
{
    if (length <= MAILBOX_PAYLOAD && atomic_load_explicit(&link->has_mailbox, memory_order_relaxed) &&
        (int32_t)(link->written - link->mailbox_rests_until) >= 0) {
        *payload = link->mailbox + 1;
        return link->mailbox;
    }
    /* The line after the packet must be free too, because `shm_publish` may have to clear it. */
    uint32_t lines = shm_lines_for(length);
    if (unlikely(link->write_limit - link->written <= lines) && !shm_refresh_room(link, lines))
        return NULL;
    struct packet *packet = (struct packet *)link->out->lines[link->out_line];
    *payload = packet + 1;
    if (length > SHM_INLINE_LIMIT) {
        struct shm_place place;
        if (!shm_take_place(link, length, &place))
            return NULL;
        memcpy(packet + 1, &place, sizeof place);
        *payload = link->port->cells + (size_t)place.half * HALF_CELL;
        link->written_at_last_cell = link->written + 1;
    }
    return packet;
}

/* Moves past a packet, and returns its stamp. */
ALWAYS_INLINE uint8_t shm_advance_ring(struct shm_link *link, int64_t length)
{
    uint32_t line = link->out_line;
    uint32_t next = line + shm_lines_for(length);
    uint8_t stamp = link->out_stamp;
    for (uint32_t payload_line = line + 1; payload_line < next; payload_line++)
        link->holds_payload[payload_line] = true;
    if (unlikely(next >= RING_LINES)) {
        link->written += RING_LINES - line;
        link->out_stamp ^= STAMP_FLIP;
        next = 0;
    } else {
        link->written += next - line;
    }
    link->out_line = next;
    if (unlikely(link->holds_payload[next])) {
        link->holds_payload[next] = false;
        ((struct packet *)link->out->lines[next])->stamp = 0;
    }
    /* In a burst of small packets, lines are claimed ahead so that their misses overlap. */
    if (length <= MAILBOX_PAYLOAD && link->consumed == link->consumed_at_last_send &&
        link->write_limit - link->written > CLAIM_AHEAD)
        prefetch_for_write(link->out->lines[next + CLAIM_AHEAD]);
    link->consumed_at_last_send = link->consumed;
    bool pays = length <= MAILBOX_PAYLOAD || (length <= SHM_INLINE_LIMIT && link->distance.is_far);
    link->lines_to_claim = pays ? (uint8_t)shm_lines_for(length) : 0;
    return stamp;
}

ALWAYS_INLINE void shm_publish(struct shm_link *link, struct packet *packet, int64_t length)
{
    uint8_t stamp;
    bool is_alone = link->consumed != link->consumed_at_last_send;
    if (packet == link->mailbox) {
        stamp = (uint8_t)(link->mailbox_stamp + link->out_line);
        atomic_store_explicit(&link->has_mailbox, false, memory_order_relaxed);
        link->written_at_mailbox = link->written;
        link->lines_to_claim = 0;
        shm_give_turn(link, REST_FOR_MESSAGE);
    } else {
        stamp = shm_advance_ring(link, length);
    }
    packet->length = (uint16_t)length;
    /* Pairs with the acquire in `shm_peek`. */
    __atomic_store_n(&packet->stamp, stamp, __ATOMIC_RELEASE);
    if (length > MAILBOX_PAYLOAD && is_alone && link->distance.is_far)
        shm_demote(link, packet, length);

    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!atomic_load_explicit(&link->out->polled, memory_order_relaxed)))
        shm_ring_doorbell(link->port, link->peer, segment.own_index);
    bell_ring(link->peer);
}

/* `shm_peek` for those who may not hold the lock. */
ALWAYS_INLINE const struct packet *shm_look(const struct shm_link *link)
{
    uint32_t line = atomic_load_explicit(&link->in_line, memory_order_relaxed);
    const struct packet *packet = (const struct packet *)link->in->lines[line];
    uint8_t wanted = atomic_load_explicit(&link->in_stamp, memory_order_relaxed);
    bool in_ring = __atomic_load_n(&packet->stamp, __ATOMIC_ACQUIRE) == wanted;
    /* The mailbox is read second: if it comes before that packet, it was also written before it. */
    if (!atomic_load_explicit(&link->has_mailbox, memory_order_relaxed) &&
        __atomic_load_n(&link->mailbox->stamp, __ATOMIC_ACQUIRE) ==
            (link->mailbox_stamp ^ STAMP_WRITER) + line)
        return link->mailbox;
    return in_ring ? packet : NULL;
}

/* After a packet whose answer takes longer to make than a message's. */
ALWAYS_INLINE void shm_expect_slow_answer(struct shm_link *link, enum shm_rest rest)
{
    if (!link->port->rest)
        return;
    shm_give_turn(link, rest);
    if (rest >= REST_FOR_ACCESS && link->distance.is_far)
        cache_demote((char *)link->mailbox);
}

/* The next packet from the peer, or NULL. It stays there until `shm_consume`. */
ALWAYS_INLINE const struct packet *shm_peek(struct shm_link *link)
{
    if (!atomic_load_explicit(&link->has_mailbox, memory_order_relaxed))
        shm_await_turn(link, link->mailbox);
    else
        shm_rest(link->port);
    return shm_look(link);
}

/* Each side has a counter in the mailbox's line that it may step at any time, so that an acknowledgement and
 * the reply after it travel together. */
ALWAYS_INLINE uint8_t *shm_signal_of(const struct shm_link *link, bool own)
{
    return (uint8_t *)link->mailbox + CACHE_LINE - 1 - ((link->mailbox_stamp >= STAMP_WRITER) == own);
}

ALWAYS_INLINE void shm_signal(struct shm_link *link)
{
    __atomic_store_n(shm_signal_of(link, true), ++link->signals_sent, __ATOMIC_RELAXED);
    bell_ring(link->peer);
}

/* True once for each of the peer's signals. */
ALWAYS_INLINE bool shm_take_signal(struct shm_link *link)
{
    shm_await_turn(link, link->mailbox);
    bool signalled = __atomic_load_n(shm_signal_of(link, false), __ATOMIC_RELAXED) != link->signals_taken;
    link->signals_taken += signalled;
    return signalled;
}

ALWAYS_INLINE const struct shm_place *shm_place_of(const struct packet *packet)
{
    return (const struct shm_place *)(packet + 1);
}

ALWAYS_INLINE const void *shm_payload(const struct shm_link *link, const struct packet *packet)
{
    if (packet->length > SHM_INLINE_LIMIT)
        return link->port->cells + (size_t)shm_place_of(packet)->half * HALF_CELL;
    return packet + 1;
}

ALWAYS_INLINE void shm_consume_from_ring(struct shm_link *link, const struct packet *packet, int64_t length)
{
    bool in_cell = length > SHM_INLINE_LIMIT;
    uint32_t line = atomic_load_explicit(&link->in_line, memory_order_relaxed);
    uint32_t next = line + shm_lines_for(length);
    if (unlikely(next >= RING_LINES)) {
        link->consumed += RING_LINES - line;
        uint8_t stamp = atomic_load_explicit(&link->in_stamp, memory_order_relaxed);
        atomic_store_explicit(&link->in_stamp, stamp ^ STAMP_FLIP, memory_order_relaxed);
        next = 0;
    } else {
        link->consumed += next - line;
    }
    atomic_store_explicit(&link->in_line, next, memory_order_relaxed);
    if (in_cell && shm_place_of(packet)->ends_cell)
        shm_drop_cell(link->port, shm_place_of(packet)->half / 2);
    if (in_cell || unlikely(link->consumed - link->credited >= CREDIT_BATCH))
        shm_return_credit(link);
}

ALWAYS_INLINE void shm_consume(struct shm_link *link, const struct packet *packet)
{
    if (packet != link->mailbox) {
        shm_claim_ahead(link);
        shm_consume_from_ring(link, packet, packet->length);
        return;
    }
    atomic_store_explicit(&link->has_mailbox, true, memory_order_relaxed);
    /* When packets cross, or come in bursts, one line that both sides want is slower than a ring each. */
    bool used_ring = link->written != link->written_at_mailbox;
    link->mailbox_rests_until = link->written + (used_ring && link->used_ring_before ? MAILBOX_REST : 0);
    link->used_ring_before = used_ring && !link->used_ring_before;
    distance_count_turns(&link->distance, 1);
}
