/* Receiving. All connections read into one buffer and keep only the start of an unfinished frame, so an idle
 * connection holds no memory. Bulk data is read straight into its place. Every length is checked. */
#include "transport/tcp/private.h"

#include "base/copy.h"
#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAME_LIMIT = sizeof(struct packet) + PACKET_PAYLOAD_LIMIT,
    READ_BYTES = 68 << 10, /* a whole burst of output.c */
    READS_PER_POLL = 16,
    LEAST_LOW_WATER = 3000,
    MOST_LOW_WATER = LEAST_UNIT / 2 /* which is when the next lease may be granted */
};

static char buffer[FRAME_LIMIT + READ_BYTES];

static COLD void reject(const struct peer *peer, const char *what)
{
    char reason[200];
    snprintf(reason, sizeof reason, "it sent %s; do all ranks use the same version of Tern?", what);
    tcp.user->lost(peer->process, reason);
}

static void advance_bulk(struct peer *peer, int64_t bytes)
{
    struct input *input = &peer->input;
    input->received += bytes;
    if (input->received == input->total)
        tcp.user->placed(peer->process, &input->packet, input->total);
}

static void read_payload(const struct peer *peer, const struct packet *header, const char *payload,
                         void *into, size_t bytes)
{
    if (header->length != bytes)
        reject(peer, "a malformed frame");
    copy_bytes(into, payload, bytes);
}

static void begin_piece(struct peer *peer, const struct packet *header, const char *payload)
{
    struct input *input = &peer->input;
    struct piece piece;
    read_payload(peer, header, payload, &piece, sizeof piece);
    bool is_first = input->received == input->total;
    int64_t received = is_first ? 0 : input->received;
    if (piece.total < 0 || (!is_first && piece.total != input->total) || piece.bytes < 0 ||
        piece.bytes > piece.total - received)
        reject(peer, "bulk data of an impossible size");
    if (is_first) {
        input->packet = *header;
        input->packet.length = 0;
        input->destination = tcp.user->place(peer->process, &input->packet, piece.total);
        if (!input->destination && piece.total)
            reject(peer, "bulk data that was not asked for");
        input->total = piece.total;
        input->received = 0;
    }
    input->piece_end = received + piece.bytes;
    if (piece.total == 0)
        advance_bulk(peer, 0);
}

static void handle_control(struct peer *peer, enum frame frame, const struct packet *header,
                           const char *payload)
{
    if (frame == FRAME_GOODBYE) {
        health_note_goodbye(peer);
    } else if (frame == FRAME_RETURN) {
        peer->said_goodbye = false;
    } else if (frame == FRAME_ASK) {
        struct ask ask;
        read_payload(peer, header, payload, &ask, sizeof ask);
        if (!grant_on_ask(peer, ask))
            reject(peer, "an impossible request for a lease");
    } else if (frame == FRAME_GRANT || frame == FRAME_TERMS) {
        struct terms terms;
        read_payload(peer, header, payload, &terms, sizeof terms);
        if (!lease_on_terms(peer, terms) || (frame == FRAME_GRANT && !lease_on_grant(peer)))
            reject(peer, "an impossible lease");
    } else {
        reject(peer, "a frame of an unknown kind");
    }
}

static void handle_frame(struct peer *peer, struct packet *header, const char *payload)
{
    enum frame frame = header->stamp;
    header->stamp = 0;
    if (likely(frame == FRAME_PACKET || frame == FRAME_BULK))
        peer->is_used = tcp.carries_traffic = true;
    if (likely(frame == FRAME_PACKET))
        tcp.user->deliver(peer->process, header, payload);
    else if (frame == FRAME_BULK)
        begin_piece(peer, header, payload);
    else
        handle_control(peer, frame, header, payload);
}

static void parse(struct peer *peer, const char *next, const char *end)
{
    struct input *input = &peer->input;
    while (next < end) {
        if (input->received < input->piece_end) {
            int64_t bytes = smaller(end - next, input->piece_end - input->received);
            copy_bytes(input->destination + input->received, next, bytes);
            next += bytes;
            advance_bulk(peer, bytes);
            continue;
        }
        struct packet header;
        if (end - next < (int64_t)sizeof header)
            break;
        memcpy(&header, next, sizeof header);
        if (unlikely(header.length > PACKET_PAYLOAD_LIMIT))
            reject(peer, "a packet that is too long");
        const char *payload = next + sizeof header;
        if (end - payload < header.length)
            break;
        next = payload + header.length;
        handle_frame(peer, &header, payload);
    }
    if (next < end) {
        input->partial_bytes = (int)(end - next);
        input->partial = copy_of(next, end - next);
    }
}

/* One read. Returns what recv returned, and whether it took all that it had room for. */
static ssize_t read_once(struct peer *peer, bool *is_full)
{
    struct input *input = &peer->input;
    bool in_bulk = input->received < input->piece_end;
    char *start = in_bulk ? input->destination + input->received : buffer + FRAME_LIMIT;
    int64_t room = in_bulk ? input->piece_end - input->received : READ_BYTES;
    ssize_t got = socket_receive(peer->connection->socket, start, room);
    *is_full = got == READ_BYTES && !in_bulk;
    if (got <= 0)
        return got;
    if (peer->grant.allowance)
        grant_note_arrival(peer, got);
    if (in_bulk) {
        advance_bulk(peer, got);
        return got;
    }
    const char *end = start + got;
    if (input->partial) {
        start = memcpy(start - input->partial_bytes, input->partial, input->partial_bytes);
        free(input->partial);
        input->partial = NULL;
    }
    parse(peer, start, end);
    return got;
}

/* A slow link would wake us for every segment of a long frame. */
static void wake_only_for_the_rest(struct peer *peer)
{
    struct input *input = &peer->input;
    int64_t missing = input->piece_end - input->received;
    if (input->partial && input->partial_bytes >= (int)sizeof(struct packet))
        missing =
            (int64_t)sizeof(struct packet) + ((struct packet *)input->partial)->length - input->partial_bytes;
    int low_water = missing < LEAST_LOW_WATER ? 0 : (int)smaller(missing, MOST_LOW_WATER);
    if (low_water != input->low_water)
        setsockopt(peer->connection->socket, SOL_SOCKET, SO_RCVLOWAT, &low_water, sizeof low_water);
    input->low_water = low_water;
}

bool input_receive(struct peer *peer)
{
    bool is_full = true;
    for (int reads = 0; is_full && reads < READS_PER_POLL; reads++) {
        ssize_t got = read_once(peer, &is_full);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return reads > 0;
        if (got <= 0)
            health_note_end(peer, got == 0 ? 0 : errno);
        else if (peer->is_remote)
            wake_only_for_the_rest(peer);
    }
    return true;
}
