/* The sender's side of leases, which keep a switch's queue toward a host from overflowing. A sender may have
 * a small allowance in flight unasked. Past it, packets and bulk data are held here, in order, and leave one
 * unit at a time as the receiver grants them (grant.c). The next unit is asked for ahead of the last one's
 * data, so a long transfer never pauses.
 *
 * A rank's asks take turns in the outbound ledger, about one unit at a time. If it asked many receivers at
 * once, each would hold its window for data that is still queued here. */
#include "transport/tcp/private.h"

#include "base/memory.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>

#define GRANT_DELAY (100 * MICROSECOND) /* after which the helper should look for the answer */

struct held {
    struct link link;
    struct packet packet;
    int64_t size; /* of this record */
    bool is_bulk;
    struct bulk bulk; /* what has not left yet */
    char payload[];
};

static int64_t cost_of(const struct held *held)
{
    return held->is_bulk ? larger(held->bulk.bytes, 1) : (int64_t)sizeof held->packet + held->packet.length;
}

/* Loss cancels the allowance, so that the next send asks, and tells the receiver. */
static void look_at_path(struct peer *peer)
{
    struct lease *lease = &peer->lease;
    struct path path = health_look_at_path(peer);
    lease->least_round_trip = path.least_round_trip;
    if (path.has_new_loss) {
        lease->lost_under = lease->sent_under;
        lease->terms.allowance = 0;
    }
    if (path.is_idle)
        lease->sent_under = lease->terms.window;
}

bool lease_admits(struct peer *peer, int64_t bytes)
{
    struct lease *lease = &peer->lease;
    if (!list_is_empty(&lease->held) || bytes > lease->terms.allowance)
        return false;
    /* The kernel is asked what is still in flight only when the running count no longer tells. */
    int unacknowledged;
    if (lease->in_flight + bytes > lease->terms.allowance && peer->state == PEER_OPEN &&
        ioctl(peer->connection->socket, SIOCOUTQ, &unacknowledged) == 0) {
        lease->in_flight = unacknowledged + peer->output.end - peer->output.start;
        look_at_path(peer);
    }
    if (lease->in_flight + bytes > lease->terms.allowance)
        return false;
    lease->in_flight += bytes;
    return true;
}

static int64_t unit_of(const struct lease *lease)
{
    return larger(lease->terms.window / 2, LEAST_UNIT);
}

/* The size of the unit that starts this far into what is held. Packets are never cut. */
static int64_t measure_unit(const struct lease *lease, int64_t start)
{
    int64_t end = 0, limit = start + unit_of(lease);
    for (const struct link *link = lease->held.next; link != &lease->held && end < limit; link = link->next) {
        const struct held *held = CONTAINER_OF(link, struct held, link);
        if (!held->is_bulk && end + cost_of(held) > limit)
            break;
        end = smaller(end + cost_of(held), limit);
    }
    return end - start;
}

static void claim_next_unit(struct peer *peer, int64_t start)
{
    int64_t bytes = measure_unit(&peer->lease, start);
    if (bytes)
        ledger_claim(&outbound, &peer->lease.claim, bytes);
    lease_ask_in_turn();
    tcp.user->poll_within(GRANT_DELAY);
}

void lease_ask_in_turn(void)
{
    for (struct claim *claim; (claim = ledger_take_turn(&outbound));) {
        struct peer *peer = CONTAINER_OF(claim, struct peer, lease.claim);
        if (peer->state == PEER_OPEN)
            look_at_path(peer);
        struct ask ask = {claim->bytes, peer->lease.least_round_trip, peer->lease.lost_under};
        peer->lease.lost_under = 0;
        output_control(peer, FRAME_ASK, &ask, sizeof ask);
    }
}

static struct held *copy_with(const struct packet *packet, const struct iovec *pieces, int piece_count,
                              int64_t bytes)
{
    struct held *held = allocate((int64_t)sizeof *held + bytes);
    *held = (struct held){.packet = *packet, .size = (int64_t)sizeof *held + bytes};
    join_pieces(held->payload, pieces, piece_count);
    return held;
}

static void hold(struct peer *peer, struct held *held)
{
    tcp.busy_outputs += list_is_empty(&peer->lease.held);
    list_append(&peer->lease.held, &held->link);
    peer->lease.copied_bytes += held->size;
    if (!peer->lease.claim.bytes)
        claim_next_unit(peer, 0);
}

void lease_hold_packet(struct peer *peer, const struct packet *packet, const struct iovec *pieces,
                       int piece_count)
{
    hold(peer, copy_with(packet, pieces, piece_count, packet->length));
}

void lease_hold_bulk(struct peer *peer, const struct packet *packet, struct bulk bulk)
{
    struct iovec piece = {(void *)bulk.data, bulk.is_copied ? bulk.bytes : 0};
    struct held *held = copy_with(packet, &piece, 1, (int64_t)piece.iov_len);
    held->is_bulk = true;
    held->bulk = bulk;
    if (bulk.is_copied)
        held->bulk.data = held->payload;
    hold(peer, held);
}

static void release(struct peer *peer, int64_t bytes)
{
    struct lease *lease = &peer->lease;
    while (bytes > 0 && !list_is_empty(&lease->held)) {
        struct held *held = CONTAINER_OF(lease->held.next, struct held, link);
        int64_t part = smaller(bytes, cost_of(held));
        bytes -= part;
        lease->in_flight += part;
        if (held->is_bulk) {
            output_append_bulk(peer, &held->packet, &held->bulk, smaller(part, held->bulk.bytes));
            if (held->bulk.bytes)
                return;
        } else {
            output_append_packet(peer, &held->packet, &(struct iovec){held->payload, held->packet.length}, 1);
        }
        lease->copied_bytes -= held->size;
        list_remove(&held->link);
        free(held);
        tcp.busy_outputs -= list_is_empty(&lease->held);
    }
}

bool lease_on_terms(struct peer *peer, struct terms terms)
{
    if (terms.allowance < 0 || terms.allowance > WINDOW_LIMIT || terms.window < 1 ||
        terms.window > WINDOW_LIMIT)
        return false;
    peer->lease.terms = terms;
    peer->lease.sent_under = larger(peer->lease.sent_under, terms.window);
    outbound.totals->window = unit_of(&peer->lease) / 2;
    return true;
}

bool lease_on_grant(struct peer *peer)
{
    struct claim *claim = &peer->lease.claim;
    int64_t granted = claim->bytes;
    /* What was held is dropped when a write fails. */
    if (!granted || !list_is_empty(&claim->link))
        return peer->health.write_error;
    ledger_drop(&outbound, claim);
    claim_next_unit(peer, granted);
    release(peer, granted);
    output_schedule(peer);
    return true;
}

void lease_release_all(struct peer *peer)
{
    release(peer, INT64_MAX);
    ledger_drop(&outbound, &peer->lease.claim);
}
