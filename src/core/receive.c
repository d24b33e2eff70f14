/* The receiver's side: from a match to the last byte in the user's buffer. See protocol.h. */
#include "base/clock.h"
#include "core/fast.h"
#include "core/network.h"
#include "core/rescue.h"

enum {
    PULL_PIECE = 128 * 1024,
    TIMED_BYTES = 4 * CELL_BYTES,
    LONGEST_EARLY_END = 16 * CELL_BYTES /* about what a stream has on its way */
};

char *receive_contiguous_buffer(const struct request *request)
{
    if (request_has(request, REQUEST_CONSUMED) || !request->type->contiguous)
        return NULL;
    return address_at(request->buffer, request->type->true_lower);
}

ALWAYS_INLINE void note_match(struct request *request, int source, int tag, uint32_t check, int64_t bytes)
{
    request->entry.source = source;
    request->entry.tag = tag;
    request->check = check;
    request->position = bytes;
    if (unlikely(bytes > request->bytes))
        request->error = TN_ERR_TRUNCATE;
    else
        request->bytes = bytes;
}

void receive_end_send(struct channel *channel, int32_t send, uint32_t flags)
{
    channel_post(channel, &(struct packet){.source = send, .check = flags, .kind = PACKET_END}, NULL);
}

static void acknowledge_match(struct channel *channel, const struct offer *offer)
{
    if (offer->flags & OFFER_WANTS_END)
        receive_end_send(channel, offer->request, 0);
    else if (offer->flags & OFFER_WANTS_SIGNAL)
        shm_signal(&channel->link);
}

/* The transfer is over when the sender's stream reaches `position`, which each of our own reads moves down.
 */
void receive_stream(struct channel *channel, struct request *request, bool takes_head)
{
    char *buffer = receive_contiguous_buffer(request);
    bool may_pull =
        buffer && request->transfer.address && !request->error && process_is_reachable(channel->process);
    request->object.flags |= may_pull ? REQUEST_ENDS_SEND : 0;
    list_append(&channel->lane->transfers, &request->transfer.link);
    if (channel->network)
        network_needs_polls();
    if (takes_head)
        channel->takes_head = request;
    struct packet accept = {.context = (uint64_t)request->bytes,
                            .source = request->partner,
                            .tag = request->object.handle,
                            .check = (may_pull ? ACCEPT_WILL_END : 0) | (buffer ? ACCEPT_IN_PLACE : 0) |
                                     (takes_head ? ACCEPT_TAKES_HEAD : 0),
                            .kind = PACKET_ACCEPT};
    channel_post(channel, &accept, NULL);
}

static void start_transfer(struct channel *channel, struct request *request, const struct envelope *envelope,
                           bool is_in_time)
{
    const struct offer *offer = &envelope->offer;
    char *buffer = receive_contiguous_buffer(request);
    bool to_self = channel->process == job.rank;
    if (buffer && offer->address && to_self && request->bytes)
        copy_at_once(buffer, (void *)(uintptr_t)offer->address, request->bytes);
    if (request->bytes == 0 || (buffer && offer->address && to_self)) {
        receive_end_send(channel, offer->request, 0);
        request_finish(request);
        return;
    }
    request->process = channel->process;
    request->partner = offer->request;
    request->ordinal = envelope->ordinal;
    request->transfer.address = offer->address;
    request_set_state(request, REQUEST_RECEIVING);
    lane_add_need(channel->lane, NEEDS_TURNS);
    if (!(offer->flags & OFFER_IS_DIRECT) || !direct_receive(channel, request))
        receive_stream(channel, request, is_in_time && !request->error);
}

/* Starts the transfer of the channel's last message, if that is lent and we can still take it. */
static bool take_loan(struct channel *channel, struct request *request, struct envelope envelope)
{
    if (!(envelope.offer.flags & OFFER_IS_DIRECT) || !direct_take_loan(channel, envelope.ordinal))
        return false;
    envelope.offer.address = channel->inflow.lent_address;
    channel->inflow.arrival = NULL;
    channel->inflow.receive = NULL;
    channel->inflow.bytes = 0;
    start_transfer(channel, request, &envelope, false);
    return true;
}

/* The first pieces of a message are timed, for direct messages to be measured against. */
static void store_piece(struct channel *channel, struct request *request, int64_t position, const void *data,
                        int64_t bytes)
{
    bool is_timed = request->bytes >= direct_least_bytes && position < TIMED_BYTES &&
                    bytes >= HALF_CELL / 2 && !request->error &&
                    (!request->type || request->type->contiguous) && !channel->network;
    int64_t start = is_timed ? clock_now() : 0;
    if (is_timed && position == 0)
        channel->direct.stream_began_at = start;
    store(channel, request, position, data, bytes);
    if (is_timed)
        direct_note_cell(&channel->direct, bytes, clock_now() - start);
}

static void finish_transfer(struct channel *channel, struct request *request)
{
    if (channel->direct.stream_began_at)
        direct_note_stream(&channel->direct, request->bytes);
    list_remove(&request->transfer.link);
    request->position = larger(request->position, request->bytes);
    if (request_has(request, REQUEST_ENDS_SEND))
        receive_end_send(channel, request->partner, 0);
    request_finish(request);
}

bool receive_pull(struct request *request)
{
    if (!request_has(request, REQUEST_ENDS_SEND))
        return false;
    int64_t bytes = smaller(request->position, PULL_PIECE);
    int64_t from = request->position - bytes;
    struct iovec local = {receive_contiguous_buffer(request) + from, bytes};
    struct iovec remote = {(void *)(uintptr_t)(request->transfer.address + from), bytes};
    if (!process_read(request->process, &local, 1, &remote, 1))
        return false;
    struct lane *lane = request_lane(request);
    lane->counters.one_copy_bytes += bytes;
    request->position = from;
    if (from == 0)
        finish_transfer(channel_to(lane, request->process), request);
    return true;
}

/* The receive that a DATA packet is for, or NULL if it is an unwanted head or we have read the rest
 * ourselves. */
static struct request *receive_of_data(struct channel *channel, const struct packet *packet, int64_t bytes)
{
    struct request *request =
        packet->source == HEAD_RECEIVE ? channel->takes_head : request_named(channel->lane, packet->source);
    if (!request || request_state(request) != REQUEST_RECEIVING || request->process != channel->process ||
        request->ordinal != (uint32_t)packet->tag)
        return NULL;
    if (unlikely(bytes > request->bytes || packet->context > (uint64_t)(request->bytes - bytes)))
        protocol_broken(channel, "more data than was asked for");
    return request;
}

void receive_on_data(struct channel *channel, const struct packet *packet, const void *data, int64_t bytes)
{
    struct request *request = receive_of_data(channel, packet, bytes);
    channel->head_is_next &= packet->source != HEAD_RECEIVE;
    if (!request)
        return;
    int64_t position = (int64_t)packet->context;
    store_piece(channel, request, position, data, bytes);
    if (position + bytes >= smaller(request->position, request->bytes)) {
        finish_transfer(channel, request);
    } else if (request_has(request, REQUEST_ENDS_SEND) && request->position == request->bytes &&
               request->bytes - position <= smaller(request->bytes / 2, LONGEST_EARLY_END)) {
        request_clear(request, REQUEST_ENDS_SEND);
        receive_end_send(channel, request->partner, END_EARLY);
    }
}

void receive_buffered(struct lane *lane, struct request *request, struct arrival *arrival)
{
    store(NULL, request, 0, arrival_data(arrival), arrival->envelope.offer.bytes);
    unexpected_free(lane, arrival);
    request_finish(request);
}

static void check_more(struct channel *channel, int64_t bytes)
{
    if (unlikely(bytes > channel->inflow.bytes - channel->inflow.position))
        protocol_broken(channel, "more data than was offered");
}

void receive_on_more(struct channel *channel, const void *data, int64_t bytes)
{
    check_more(channel, bytes);
    struct arrival *arrival = channel->inflow.arrival;
    struct request *request = channel->inflow.receive;
    if (arrival && arrival_data(arrival) + channel->inflow.position != data)
        copy_bytes(arrival_data(arrival) + channel->inflow.position, data, bytes);
    else if (!arrival && request)
        store_piece(channel, request, channel->inflow.position, data, bytes);
    channel->inflow.position += bytes;
    if (channel->inflow.position < channel->inflow.bytes)
        return;
    channel->inflow.arrival = NULL;
    channel->inflow.receive = NULL;
    if (request && arrival)
        receive_buffered(channel->lane, request, arrival);
    else if (request)
        request_finish(request);
}

void *receive_place_bulk(struct channel *channel, const struct packet *packet, int64_t bytes)
{
    if (packet->kind == PACKET_DATA) {
        struct request *request = receive_of_data(channel, packet, bytes);
        if (!request || !receive_contiguous_buffer(request))
            protocol_broken(channel, "data that was not asked for");
        return receive_contiguous_buffer(request) + packet->context;
    }
    if (packet->kind != PACKET_MORE)
        protocol_broken(channel, "bulk data of an unknown kind");
    check_more(channel, bytes);
    if (channel->inflow.arrival)
        return arrival_data(channel->inflow.arrival) + channel->inflow.position;
    struct request *request = channel->inflow.receive;
    if (request && !request->error && receive_contiguous_buffer(request))
        return receive_contiguous_buffer(request) + channel->inflow.position;
    return NULL;
}

static void await_more(struct request *request, const struct envelope *envelope)
{
    request->process = envelope->process;
    request->ordinal = envelope->ordinal;
    request_set_state(request, REQUEST_RECEIVING);
}

void receive_arrival(struct request *request, struct arrival *arrival)
{
    struct lane *lane = request_lane(request);
    const struct envelope *envelope = &arrival->envelope;
    struct channel *channel = channel_to(lane, envelope->process);
    note_match(request, arrival->entry.source, arrival->entry.tag, envelope->check, envelope->offer.bytes);
    if (!(envelope->offer.flags & OFFER_DATA_FOLLOWS)) {
        start_transfer(channel, request, envelope,
                       channel->head_is_next && envelope->ordinal == channel->last_offer);
        unexpected_free(lane, arrival);
        return;
    }
    acknowledge_match(channel, &envelope->offer);
    if (unlikely(envelope->offer.flags & OFFER_WAS_RESCUED)) {
        await_more(request, envelope);
        rescue_deliver(request, arrival);
    } else if (channel->inflow.arrival == arrival && take_loan(channel, request, *envelope)) {
        unexpected_free(lane, arrival);
    } else if (channel->inflow.arrival == arrival) {
        channel->inflow.receive = request;
        await_more(request, envelope);
        /* The rest skips the arrival's buffer, unless a network may be writing there. */
        if (!channel->network) {
            store(NULL, request, 0, arrival_data(arrival), channel->inflow.position);
            channel->inflow.arrival = NULL;
            unexpected_free(lane, arrival);
        }
    } else {
        receive_buffered(lane, request, arrival);
    }
}

struct request *receive_start_matched(struct comm *comm, struct arrival *arrival, void *buffer,
                                      struct datatype *type, int64_t bytes)
{
    struct request *request = receive_take_request(comm, buffer, type, bytes);
    if (unlikely(settings.check))
        checker.begin(request);
    receive_arrival(request, arrival);
    return request;
}

/* A message that is not one expected packet. `request` is the receive that it matched, or NULL. */
OUT_OF_LINE static void receive_envelope(struct channel *channel, const struct packet *packet,
                                         const char *payload, struct request *request)
{
    struct envelope envelope = {{packet->length, 0, 0, OFFER_DATA_FOLLOWS},
                                channel->process,
                                channel->messages_received,
                                packet->check};
    int header_bytes = packet->kind == PACKET_OFFER ? sizeof envelope.offer : 0;
    if (unlikely(packet->length < header_bytes || channel->inflow.position < channel->inflow.bytes))
        protocol_broken(channel, "a message out of turn");
    if (header_bytes)
        memcpy(&envelope.offer, payload, sizeof envelope.offer);
    if (unlikely(envelope.offer.bytes < 0 || envelope.offer.flags >= OFFER_WANTS_SIGNAL ||
                 (channel->network && envelope.offer.flags & OFFER_IS_DIRECT)))
        protocol_broken(channel, "a malformed offer");
    if (packet->kind == PACKET_SYNCHRONOUS && !channel->network)
        envelope.offer.flags |= OFFER_WANTS_SIGNAL;

    struct arrival *arrival = request ? NULL : unexpected_add(channel, packet, &envelope);
    if (request)
        note_match(request, packet->source, packet->tag, packet->check, envelope.offer.bytes);
    if (!(envelope.offer.flags & OFFER_DATA_FOLLOWS)) {
        channel->takes_head = NULL;
        channel->last_offer = envelope.ordinal;
        channel->head_is_next = true;
        if (request)
            start_transfer(channel, request, &envelope, true);
        return;
    }
    channel->inflow.position = 0;
    channel->inflow.lent_address = envelope.offer.address;
    if (request && take_loan(channel, request, envelope))
        return;
    if (request) {
        acknowledge_match(channel, &envelope.offer);
        await_more(request, &envelope);
    }
    channel->inflow.arrival = arrival;
    channel->inflow.receive = request;
    channel->inflow.bytes = envelope.offer.bytes;
    receive_on_more(channel, payload + header_bytes, packet->length - header_bytes);
}

INLINE_ACROSS_FILES(receive_on_message);

void receive_on_message(struct channel *channel, const struct packet *packet, const void *payload)
{
    struct match_queue *posted = &channel->lane->posted;
    channel->messages_received++;
    struct match_entry *entry = match_find_receive(posted, packet->context, packet->source, packet->tag);
    struct request *request = entry ? CONTAINER_OF(entry, struct request, entry) : NULL;
    if (entry)
        match_remove(posted, entry);
    if (unlikely(!entry || packet->kind != PACKET_EAGER)) {
        receive_envelope(channel, packet, payload, request);
        return;
    }
    note_match(request, packet->source, packet->tag, packet->check, packet->length);
    store(channel, request, 0, payload, packet->length);
    request_finish(request);
}

OUT_OF_LINE const struct packet *receive_run(struct channel *channel, const struct packet *packet)
{
    struct match_queue *posted = &channel->lane->posted;
    shm_claim_ahead(&channel->link);
    for (; packet && packet != channel->link.mailbox && posted->length;
         packet = posted->length ? shm_peek(&channel->link) : NULL) {
        struct request *request = CONTAINER_OF(posted->entries.next, struct request, entry.link);
        int64_t bytes = packet->length;
        if (packet->kind != PACKET_EAGER || bytes > MAILBOX_PAYLOAD || bytes > request->bytes ||
            request->object.flags || !request->type->contiguous ||
            !match_takes(&request->entry, packet->context, packet->source, packet->tag))
            break;
        channel->messages_received++;
        match_remove(posted, &request->entry);
        note_match(request, packet->source, packet->tag, packet->check, bytes);
        copy_bytes(address_at(request->buffer, request->type->true_lower), packet + 1, bytes);
        shm_consume_from_ring(&channel->link, packet, bytes);
        request_finish(request);
    }
    return packet;
}

void receive_cancel(struct request *request)
{
    if (request_state(request) != REQUEST_POSTED)
        return;
    match_remove(&request_lane(request)->posted, &request->entry);
    request->object.flags |= REQUEST_CANCELLED;
    request_finish(request);
}

void receive_abandon(struct request *request)
{
    struct lane *lane = request_lane(request);
    lane_lock(lane);
    if (request_state(request) == REQUEST_POSTED)
        request->bytes = 0;
    lane_unlock(lane);
}
