/* Sending. A packet on a quiet connection is written at once. Those that follow it closely share one system
 * call, made at the next poll, at a size limit or by the helper thread. Long bulk data is never copied: the
 * queue borrows it. Tokens go back to the core only from a poll, never from inside a send. */
#include "transport/tcp/private.h"

#include "base/memory.h"
#include "base/settings.h"

#include <errno.h>
#include <string.h>

#define BURST_GAP (20 * MICROSECOND) /* a send later than this after a write starts a new burst */
#define COALESCING_DELAY (100 * MICROSECOND)

enum {
    COALESCING_BYTES = 64 << 10,
    QUEUE_LIMIT = 256 << 10, /* of copied bytes for each peer */
    VECTOR_LIMIT = 32
};

struct borrowed {
    struct link link;
    int64_t position; /* it goes after this many copied bytes */
    const char *data;
    int64_t bytes;
    bool has_token;
    void *token;
};

/* An idle peer holds no buffer. The largest that was given up serves the next. */
static char *spare;
static int64_t spare_capacity;

static struct link repaid = {&repaid, &repaid};

bool output_is_empty(const struct output *output)
{
    return !output->bytes;
}

static char *extend(struct output *output, int64_t bytes)
{
    if (!output->bytes) {
        output->bytes = spare;
        output->capacity = spare_capacity;
        spare = NULL;
        spare_capacity = 0;
        tcp.busy_outputs++;
    }
    if (unlikely(output->end + bytes > output->capacity)) {
        if (output->start)
            memmove(output->bytes, output->bytes + output->start, output->end - output->start);
        output->end -= output->start;
        output->start = 0;
        /* Half stays free, so that moving costs no more than the copying before it. */
        output->capacity = larger(output->capacity, 2 * (output->end + bytes));
        output->bytes = reallocate(output->bytes, output->capacity);
    }
    output->end += bytes;
    return output->bytes + output->end - bytes;
}

static void release_buffer(struct output *output)
{
    if (output->capacity > spare_capacity) {
        free(spare);
        spare = output->bytes;
        spare_capacity = output->capacity;
    } else {
        free(output->bytes);
    }
    output->bytes = NULL;
    output->start = output->end = 0;
    tcp.busy_outputs--;
}

static void append_frame(struct output *output, struct packet header, enum frame frame,
                         const struct iovec *pieces, int piece_count)
{
    header.stamp = (uint8_t)frame;
    char *frame_start = extend(output, (int64_t)sizeof header + header.length);
    join_pieces(mempcpy(frame_start, &header, sizeof header), pieces, piece_count);
}

static struct borrowed *first_borrowed(const struct output *output)
{
    return list_is_empty(&output->borrowed) ? NULL
                                            : CONTAINER_OF(output->borrowed.next, struct borrowed, link);
}

/* Lists the start of the queue, and returns its size in bytes. */
static int64_t gather(const struct output *output, struct msghdr *message)
{
    int64_t next = output->start, total = 0;
    const struct link *link = output->borrowed.next;
    for (; link != &output->borrowed && message->msg_iovlen + 2 < VECTOR_LIMIT; link = link->next) {
        const struct borrowed *borrowed = CONTAINER_OF(link, struct borrowed, link);
        int64_t end = output->start + borrowed->position - output->written;
        message->msg_iov[message->msg_iovlen++] = (struct iovec){output->bytes + next, end - next};
        message->msg_iov[message->msg_iovlen++] = (struct iovec){(void *)borrowed->data, borrowed->bytes};
        total += end - next + borrowed->bytes;
        next = end;
    }
    if (link == &output->borrowed) {
        message->msg_iov[message->msg_iovlen++] = (struct iovec){output->bytes + next, output->end - next};
        total += output->end - next;
    }
    return total;
}

static void consume(struct output *output, int64_t bytes)
{
    for (;;) {
        struct borrowed *borrowed = first_borrowed(output);
        int64_t copied =
            smaller(bytes, borrowed ? borrowed->position - output->written : output->end - output->start);
        output->start += copied;
        output->written += copied;
        bytes -= copied;
        if (!borrowed || borrowed->position > output->written)
            break;
        int64_t taken = smaller(bytes, borrowed->bytes);
        borrowed->data += taken;
        borrowed->bytes -= taken;
        bytes -= taken;
        if (borrowed->bytes)
            return;
        list_remove(&borrowed->link);
        if (borrowed->has_token)
            list_append(&repaid, &borrowed->link);
        else
            free(borrowed);
    }
    if (output->start == output->end)
        release_buffer(output);
}

void output_discard(struct peer *peer)
{
    lease_release_all(peer);
    list_leave(&peer->output.link);
    if (!output_is_empty(&peer->output))
        consume(&peer->output, INT64_MAX);
}

static void flush(struct peer *peer)
{
    struct output *output = &peer->output;
    struct connection *connection = peer->connection;
    list_leave(&output->link);
    while (!output_is_empty(output)) {
        struct iovec vector[VECTOR_LIMIT];
        struct msghdr message = {.msg_iov = vector};
        int64_t offered = gather(output, &message);
        ssize_t taken = socket_send(connection->socket, &message);
        if (taken >= 0) {
            consume(output, taken);
        } else if (errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM) {
            health_note_write_error(peer, errno);
            output_discard(peer);
        }
        if (taken < offered)
            break;
    }
    connection_await_room(connection, !output_is_empty(output));
    health_note_write(peer);
    output->written_in_poll = tcp.poll_number;
    output->written_at = clock_now();
}

void output_schedule(struct peer *peer)
{
    if (list_is_empty(&peer->output.link))
        list_append(&tcp.unflushed, &peer->output.link);
}

bool output_flush_all(void)
{
    bool moved = false;
    for (;; moved = true) {
        if (!list_is_empty(&tcp.unflushed)) {
            flush(CONTAINER_OF(tcp.unflushed.next, struct peer, output.link));
        } else if (!list_is_empty(&repaid)) {
            struct borrowed *borrowed = CONTAINER_OF(repaid.next, struct borrowed, link);
            list_remove(&borrowed->link);
            tcp.user->sent(borrowed->token);
            free(borrowed);
        } else {
            return moved;
        }
    }
}

static bool can_write(const struct peer *peer)
{
    return peer->state == PEER_OPEN && !peer->connection->awaits_room;
}

static bool is_full(const struct peer *peer)
{
    return peer->output.end - peer->output.start + peer->lease.copied_bytes > QUEUE_LIMIT;
}

/* False if the peer has left. */
static bool prepare(struct peer *peer)
{
    peer->is_used = tcp.carries_traffic = true;
    if (unlikely(peer->state == PEER_IDLE))
        dial_start(peer, NULL);
    return peer->state <= PEER_OPEN;
}

static void write_soon(struct peer *peer)
{
    struct output *output = &peer->output;
    bool is_waiting = !list_is_empty(&output->link);
    if (first_borrowed(output)) {
        output_schedule(peer); /* only a poll can have left it writable, and will flush it */
    } else if (output->end - output->start >= COALESCING_BYTES) {
        flush(peer);
    } else if (is_waiting || tcp.in_poll) {
        output_schedule(peer);
    } else if (!settings.helper || output->written_in_poll != tcp.poll_number ||
               clock_now() - output->written_at > BURST_GAP) {
        flush(peer);
    } else {
        if (list_is_empty(&tcp.unflushed))
            tcp.user->poll_within(COALESCING_DELAY);
        output_schedule(peer);
    }
}

void output_append_packet(struct peer *peer, const struct packet *packet, const struct iovec *pieces,
                          int piece_count)
{
    append_frame(&peer->output, *packet, FRAME_PACKET, pieces, piece_count);
}

void output_append_bulk(struct peer *peer, const struct packet *packet, struct bulk *bulk, int64_t bytes)
{
    struct output *output = &peer->output;
    struct packet header = *packet;
    struct piece piece = {bulk->total, bytes};
    header.length = sizeof piece;
    append_frame(output, header, FRAME_BULK, &(struct iovec){&piece, sizeof piece}, 1);
    if (bulk->is_copied) {
        join_pieces(extend(output, bytes), &(struct iovec){(void *)bulk->data, bytes}, 1);
    } else {
        struct borrowed *borrowed = NEW(struct borrowed);
        *borrowed = (struct borrowed){.position = output->written + output->end - output->start,
                                      .data = bulk->data,
                                      .bytes = bytes,
                                      .has_token = bytes == bulk->bytes,
                                      .token = bulk->token};
        list_append(&output->borrowed, &borrowed->link);
    }
    bulk->data += bytes;
    bulk->bytes -= bytes;
}

enum send_result output_send(int process, const struct packet *packet, const struct iovec *pieces,
                             int piece_count)
{
    struct peer *peer = peer_of(process);
    if (unlikely(!prepare(peer)))
        return SEND_DONE;
    if (unlikely(is_full(peer)))
        return SEND_RETRY;
    if (peer->needs_leases && !lease_admits(peer, (int64_t)sizeof *packet + packet->length))
        lease_hold_packet(peer, packet, pieces, piece_count);
    else
        output_append_packet(peer, packet, pieces, piece_count);
    if (likely(can_write(peer) && !output_is_empty(&peer->output)))
        write_soon(peer);
    return SEND_DONE;
}

/* Data that is short and cannot leave now is copied, so that an eager send does not wait for its peer. */
enum send_result output_send_bulk(int process, const struct packet *packet, const void *data, int64_t bytes,
                                  void *token)
{
    struct peer *peer = peer_of(process);
    struct output *output = &peer->output;
    if (!prepare(peer))
        return SEND_DONE;
    bool writes_now = can_write(peer) && !first_borrowed(output);
    bool is_held = peer->needs_leases && !lease_admits(peer, bytes);
    bool is_short = bytes <= COALESCING_BYTES && !is_full(peer);
    struct bulk bulk = {data, bytes, bytes, token, .is_copied = is_short && (is_held || !writes_now)};
    if (is_held)
        lease_hold_bulk(peer, packet, bulk);
    else
        output_append_bulk(peer, packet, &bulk, bytes);
    if (writes_now && !is_held) {
        first_borrowed(output)->has_token = false;
        flush(peer);
        if (output_is_empty(output))
            return SEND_DONE;
        first_borrowed(output)->has_token = true;
    }
    return bulk.is_copied ? SEND_DONE : SEND_PENDING;
}

void output_control(struct peer *peer, enum frame frame, const void *payload, int bytes)
{
    append_frame(&peer->output, (struct packet){.length = (uint16_t)bytes}, frame,
                 &(struct iovec){(void *)payload, bytes}, 1);
    if (!can_write(peer))
        return;
    if (!tcp.in_poll && !first_borrowed(&peer->output)) {
        flush(peer);
        return;
    }
    /* First in the list, so that it does not wait in this host's queue behind others' data. */
    list_remove(&peer->output.link);
    list_append(tcp.unflushed.next, &peer->output.link);
}
