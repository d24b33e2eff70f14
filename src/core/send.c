/* The sender's side of every message that is not one eager packet. See protocol.h. */
#include "base/events.h"
#include "core/fast.h"
#include "core/network.h"

enum {
    /* A send that may be read from its memory must wait for END, which smaller ones would notice. They rely
     * on the sender's helper alone. */
    PULL_THRESHOLD = 512 * 1024,
    /* Pieces are multiples of a cache line, as consumers need. */
    INLINE_PIECE = SHM_INLINE_LIMIT / CACHE_LINE * CACHE_LINE,
    OFFER_PIECE = (SHM_INLINE_LIMIT - sizeof(struct offer)) / CACHE_LINE * CACHE_LINE,
    /* A channel gives way after this many packets, so that the rank also receives, and has warm cells. */
    BACKLOG_PER_TURN = 64,
    PIECES_PER_TURN = 2,
    HEAD_BYTES = 2 * CELL_BYTES,
    SHORT_PIECES_UNTIL = 2 * CELL_BYTES,
    NETWORK_SENDS_PER_POLL = 256
};

int64_t single_packet_limit;

OUT_OF_LINE bool send_whole_slowly(struct channel *channel, const struct route *route, const void *buffer,
                                   const struct datatype *type, int64_t bytes, enum packet_kind kind)
{
    struct packet header = message_header(route, kind);
    struct payload payload = {.buffer = buffer, .type = type, .bytes = bytes};
    if (!channel->network) {
        bool sent = channel_put_local(channel, header, &payload);
        shm_expect_slow_answer(&channel->link, REST_FOR_PACKING);
        return sent;
    }
    /* A sender that never polled would never learn that it has been throttled. */
    if (channel->messages_sent % NETWORK_SENDS_PER_POLL == NETWORK_SENDS_PER_POLL - 1)
        return false;
    return bytes <= PACKET_PAYLOAD_LIMIT && channel_put_remote(channel, header, payload);
}

static void *contiguous_data(const struct request *request)
{
    return request->type->contiguous ? address_at(request->buffer, request->type->true_lower) : NULL;
}

static void await_end(struct channel *channel, struct request *request)
{
    request->object.flags |= REQUEST_AWAITS_END;
    channel_count_awaited(channel, &channel->unanswered_offers, 1);
    if (channel->network)
        network_needs_polls();
}

static void stop_awaiting_end(struct channel *channel, struct request *request)
{
    if (lane_signalled_send(channel->lane) == request) {
        atomic_store_explicit(&channel->lane->signalled_send, NULL, memory_order_relaxed);
        channel->awaits_signal = false;
    }
    request_clear(request, REQUEST_AWAITS_END);
    channel_count_awaited(channel, &channel->unanswered_offers, -1);
}

static void finish(struct request *request)
{
    request_lane(request)->unfinished_sends--;
    request_finish(request);
}

void send_on_data_gone(struct request *request)
{
    if (request_has(request, REQUEST_AWAITS_END))
        request_set_state(request, REQUEST_OFFERED);
    else
        finish(request);
}

static struct packet data_header(const struct request *request, int32_t receive, enum packet_kind kind)
{
    return (struct packet){.context = (uint64_t)request->position,
                           .source = receive,
                           .tag = (int32_t)request->ordinal,
                           .kind = (uint8_t)kind};
}

static struct payload next_piece(const struct request *request, int64_t limit)
{
    return (struct payload){.buffer = request->buffer,
                            .type = request->type,
                            .position = request->position,
                            .bytes = smaller(request->bytes - request->position, limit)};
}

/* The size of the next piece for a local peer, or 0 to wait for a cell. Each piece costs the receiver a cache
 * miss, but short ones at first let it start sooner, unless it is busy sending to us. */
static int64_t local_piece_limit(struct channel *channel, const struct request *request)
{
    const struct lane *lane = channel->lane;
    int64_t left = request->bytes - request->position;
    bool wants_half = request->position < SHORT_PIECES_UNTIL && left > HALF_CELL + SHM_INLINE_LIMIT &&
                      !lane->posted.length && list_is_empty(&lane->transfers);
    bool is_sparing = request->bytes > settings.eager_limit;
    int64_t room = left <= INLINE_PIECE ? left : shm_prepare_piece(&channel->link, is_sparing, wants_half);
    distance_count_turns(&channel->link.distance, 1);
    /* A line is so slow between Intel's cores that an even earlier start pays for more pieces. */
    if (room == HALF_CELL && request->position < CELL_BYTES && cpu_is_intel())
        return HALF_CELL / 2;
    if (room)
        return room;
    /* If other peers hold all our cells, they may do so for long, and the ring alone must do. */
    return shm_cells_are_read(&channel->link) ? INLINE_PIECE : 0;
}

/* Returns how many bytes went. A burst of offers gets one head, since the rest overlap their round trips. */
static int32_t put_head(struct channel *channel, struct request *request)
{
    request->position = 0;
    if (channel->network || channel->process == job.rank || channel->unanswered_offers ||
        request->bytes <= INLINE_PIECE)
        return 0;
    while (request->position < HEAD_BYTES) {
        struct payload payload = next_piece(request, local_piece_limit(channel, request));
        struct packet header = data_header(request, HEAD_RECEIVE, PACKET_DATA);
        if (payload.bytes <= INLINE_PIECE || payload.bytes == request->bytes - request->position ||
            !channel_put(channel, &header, &payload))
            break;
        channel->others_sent++;
        request->position += payload.bytes;
    }
    return (int32_t)request->position;
}

/* Whether a message to this rank itself is sure to find its receive, which can then copy it just once. */
static bool own_receive_waits(struct channel *channel, const struct request *request)
{
    if (channel->process != job.rank || request->bytes <= SHM_INLINE_LIMIT || !contiguous_data(request) ||
        shm_look(&channel->link))
        return false;
    const struct match_entry *receive = match_find_receive(&channel->lane->posted, request->entry.context,
                                                           request->comm->rank, request->entry.tag);
    return receive && receive->source != TN_ANY_SOURCE;
}

/* Sends the message's first packet, and chooses its protocol. */
static bool put_header(struct channel *channel, struct request *request)
{
    bool unbuffered = settings.check && context_is_users(request->entry.context);
    bool eager = request->bytes <= settings.eager_limit && !channel_is_throttled(channel) && !unbuffered &&
                 !own_receive_waits(channel, request);
    bool wants_end = !eager || request_has(request, REQUEST_SYNCHRONOUS);
    bool direct = request->bytes >= direct_least_bytes && !channel->network && channel->process != job.rank &&
                  contiguous_data(request) &&
                  direct_is_chosen(channel, contiguous_data(request), request->bytes, !wants_end);
    eager &= !(direct && wants_end);
    if (direct && eager)
        direct_lend(channel);
    bool whole =
        !wants_end && request->bytes <= single_packet_limit &&
        (channel->network ? request->bytes <= PACKET_PAYLOAD_LIMIT
                          : request->bytes <= SHM_INLINE_LIMIT || shm_has_cell(channel->link.port, false));
    struct offer offer = {request->bytes, 0, request->object.handle,
                          (eager ? OFFER_DATA_FOLLOWS : 0) | (wants_end ? OFFER_WANTS_END : 0) |
                              (direct ? OFFER_IS_DIRECT : 0) |
                              (request_has(request, REQUEST_SYNCHRONOUS) ? OFFER_IS_SYNCHRONOUS : 0)};
    if (direct ||
        (!eager && !channel->network && (request->bytes >= PULL_THRESHOLD || channel->process == job.rank)))
        offer.address = (uintptr_t)contiguous_data(request);
    bool data_fits = whole || (eager && request->bytes <= OFFER_PIECE);
    struct payload payload = next_piece(request, data_fits ? request->bytes : 0);
    payload.prefix = &offer;
    payload.prefix_bytes = whole ? 0 : sizeof offer;
    struct packet header = {.context = request->entry.context,
                            .source = request->comm->rank,
                            .tag = request->entry.tag,
                            .check = request->check,
                            .kind = whole ? PACKET_EAGER : PACKET_OFFER};
    if (!channel_put(channel, &header, &payload))
        return false;

    request->started = true;
    request->ordinal = ++channel->messages_sent;
    request->partner = eager || direct ? 0 : put_head(channel, request);
    channel->direct.lent = eager && direct ? request : NULL;
    request->position = eager ? payload.bytes : request->bytes;
    struct counters *counters = &channel->lane->counters;
    counters->messages_sent++;
    *(eager ? &counters->eager_bytes : &counters->rendezvous_bytes) += request->bytes;
    if (!eager && header.context == request->comm->context)
        event_tell(channel->lane, EVENT_send_offered, (int64_t)header.context, header.tag, request->bytes, 0);
    if (wants_end)
        await_end(channel, request);
    return true;
}

enum step {
    STEP_NO_ROOM,
    STEP_TAKEN,
    STEP_LAST,
    STEP_LAST_PENDING /* the network will say when the data has gone */
};

static bool has_permit(const struct request *request)
{
    return request_state(request) == REQUEST_STREAMING && request->check & ACCEPT_PERMITS;
}

/* What we read ourselves ends up in the right cache, so that comes first. */
static enum step write_piece(struct channel *channel, struct request *request)
{
    if (!list_is_empty(&channel->lane->reading_channels))
        return STEP_NO_ROOM;
    return direct_write(channel, contiguous_data(request), request->bytes) ? STEP_TAKEN : STEP_LAST;
}

static enum step put_piece(struct channel *channel, struct request *request)
{
    bool accepted = request_state(request) == REQUEST_STREAMING;
    struct packet header = data_header(request, request->partner, accepted ? PACKET_DATA : PACKET_MORE);
    char *data = contiguous_data(request);
    if (channel->network && data && (!accepted || request->check & ACCEPT_IN_PLACE)) {
        enum send_result result = channel->network->send_bulk(
            channel->process, &header, data + request->position, request->bytes - request->position, request);
        channel->others_sent += result != SEND_RETRY;
        if (result == SEND_PENDING)
            network_needs_polls();
        return result == SEND_RETRY ? STEP_NO_ROOM : result == SEND_DONE ? STEP_LAST : STEP_LAST_PENDING;
    }
    int64_t limit = channel->network ? PACKET_PAYLOAD_LIMIT : local_piece_limit(channel, request);
    struct payload payload = next_piece(request, limit);
    if (!limit || !channel_put(channel, &header, &payload))
        return STEP_NO_ROOM;
    channel->others_sent++;
    request->position += payload.bytes;
    return request->position == request->bytes ? STEP_LAST : STEP_TAKEN;
}

static enum step put_next(struct channel *channel, struct request *request)
{
    if (request->started)
        return has_permit(request) ? write_piece(channel, request) : put_piece(channel, request);
    if (!put_header(channel, request) || channel->direct.lent)
        return STEP_NO_ROOM;
    return request->position == request->bytes ? STEP_LAST : STEP_TAKEN;
}

/* Afterwards the lent send is an ordinary eager one, or else an offered one. */
static void close_loan(struct channel *channel)
{
    struct request *request = channel->direct.lent;
    channel->direct.lent = NULL;
    if (direct_withdraw(channel)) {
        bet_settle(&channel->direct.reading, false);
        return;
    }
    list_remove(&request->entry.link);
    await_end(channel, request);
    request_set_state(request, REQUEST_OFFERED);
}

/* A signal spares the receiver a packet. Every poll must look for it, so a lane has one such send at most. */
static bool put_signalled(struct channel *channel, const struct route *route, struct request *request)
{
    if (request->bytes > MAILBOX_PAYLOAD || lane_signalled_send(channel->lane) ||
        !send_synchronous(channel, route, request->buffer, request->type, request->bytes))
        return false;
    atomic_store_explicit(&channel->lane->signalled_send, request, memory_order_relaxed);
    shm_expect_slow_answer(&channel->link, REST_FOR_ACCESS);
    channel->awaits_signal = true;
    request->ordinal = channel->messages_sent;
    await_end(channel, request);
    request_set_state(request, REQUEST_OFFERED);
    return true;
}

struct request *send_offer(struct channel *channel, struct route route, const void *buffer,
                           struct datatype *type, int64_t bytes, enum send_mode mode)
{
    struct request *request = send_take_request(channel, &route);
    request->entry.context = route.comm->context + route.traffic;
    request->entry.tag = route.tag;
    request->object.flags |= mode == SEND_SYNCHRONOUS ? REQUEST_SYNCHRONOUS : 0;
    request->buffer = (void *)buffer;
    request->bytes = bytes;
    request->position = 0;
    request->check = route.check;
    request->started = false;
    request_hold_type(request, type);
    request_set_state(request, REQUEST_QUEUED);
    channel->lane->unfinished_sends++;
    if (unlikely(settings.check) && route.traffic == TRAFFIC_USER)
        checker.begin(request);
    if (channel->network && channel->messages_sent % NETWORK_SENDS_PER_POLL == NETWORK_SENDS_PER_POLL - 1)
        network_poll();
    if (mode == SEND_SYNCHRONOUS && put_signalled(channel, &route, request))
        return request;

    enum step step = list_is_empty(&channel->backlog) ? STEP_TAKEN : STEP_NO_ROOM;
    while (step == STEP_TAKEN)
        step = put_next(channel, request);
    if (step == STEP_NO_ROOM)
        channel_enqueue(channel, &channel->backlog, request);
    else if (step == STEP_LAST)
        send_on_data_gone(request);
    return request;
}

/* Sends one packet for the head of the backlog or the streams. */
static bool advance_queue(struct channel *channel, struct link *queue)
{
    if (list_is_empty(queue))
        return false;
    struct request *request = CONTAINER_OF(queue->next, struct request, entry.link);
    if (!request_has(request, REQUEST_IS_SEND))
        return channel_put_copy(channel, request);
    if (request == channel->direct.lent) {
        if (direct_loan_is_open(channel))
            return false;
        close_loan(channel);
        return true;
    }
    enum step step = put_next(channel, request);
    if (step == STEP_LAST || step == STEP_LAST_PENDING)
        list_remove(&request->entry.link);
    if (step == STEP_LAST)
        send_on_data_gone(request);
    return step != STEP_NO_ROOM;
}

void send_advance(struct channel *channel, bool *moved)
{
    for (int turn = 0; turn < BACKLOG_PER_TURN && advance_queue(channel, &channel->backlog); turn++)
        *moved = true;
    for (int turn = 0; turn < PIECES_PER_TURN && advance_queue(channel, &channel->streams); turn++)
        *moved = true;
}

bool send_take_signal(struct lane *lane)
{
    struct request *request = lane_signalled_send(lane);
    struct channel *channel = channel_to(lane, request->process);
    if (!shm_take_signal(&channel->link))
        return false;
    stop_awaiting_end(channel, request);
    finish(request);
    return true;
}

static struct request *answered_send(struct channel *channel, const struct packet *packet)
{
    struct request *request = request_named(channel->lane, packet->source);
    if (request && request == channel->direct.lent)
        close_loan(channel);
    if (unlikely(!request || request->process != channel->process ||
                 !request_has(request, REQUEST_AWAITS_END) || request_state(request) < REQUEST_QUEUED))
        protocol_broken(channel, "an answer to a message that awaits none");
    return request;
}

void send_on_accept(struct channel *channel, const struct packet *packet, const void *payload)
{
    struct request *request = answered_send(channel, packet);
    /* A direct copy has failed. */
    if (unlikely(has_permit(request))) {
        list_remove(&request->entry.link);
        request_set_state(request, REQUEST_OFFERED);
    }
    if (unlikely(packet->context > (uint64_t)request->bytes ||
                 (packet->check & ACCEPT_TAKES_HEAD && packet->context != (uint64_t)request->bytes) ||
                 (packet->check & ACCEPT_PERMITS &&
                  (channel->network || packet->length != sizeof(struct permit))) ||
                 request_state(request) != REQUEST_OFFERED))
        protocol_broken(channel, "a request for data that was not offered");
    if (packet->check & ACCEPT_PERMITS)
        memcpy(&channel->direct.granted, payload, sizeof(struct permit));
    if (!(packet->check & ACCEPT_WILL_END))
        stop_awaiting_end(channel, request);
    request->position = packet->check & ACCEPT_TAKES_HEAD ? request->partner : 0;
    request->partner = packet->tag;
    request->check = packet->check;
    request->bytes = (int64_t)packet->context;
    request_set_state(request, REQUEST_STREAMING);
    channel_enqueue(channel, &channel->streams, request);
}

void send_on_end(struct channel *channel, const struct packet *packet)
{
    struct request *request = answered_send(channel, packet);
    stop_awaiting_end(channel, request);
    request->object.flags |= packet->check & END_CANCELLED ? REQUEST_CANCELLED : 0;
    if (packet->check & (END_WAS_FAST | END_WAS_SLOW))
        bet_settle(&channel->direct.reading, packet->check & END_WAS_FAST);
    /* A queued send still owes data that follows its offer. A streaming one has been read by its receiver,
     * unless the END is early. */
    if (request_state(request) == REQUEST_QUEUED ||
        (request_state(request) == REQUEST_STREAMING && packet->check & END_EARLY))
        return;
    if (request_state(request) == REQUEST_STREAMING)
        list_remove(&request->entry.link);
    finish(request);
}

void send_cancel(struct request *request)
{
    if (request_state(request) == REQUEST_STREAMING || request_has(request, REQUEST_CANCELLED) ||
        request->process < 0)
        return;
    struct channel *channel = channel_to(request_lane(request), request->process);
    if (request == channel->direct.lent)
        close_loan(channel);
    enum request_state state = request_state(request);
    if (state == REQUEST_QUEUED && !request->started) {
        list_remove(&request->entry.link);
        request->object.flags |= REQUEST_CANCELLED;
        finish(request);
        return;
    }
    /* The message has left, so only its receiver can tell whether it has been matched. */
    struct cancellation cancellation = {request->ordinal, request->object.handle,
                                        !request_has(request, REQUEST_AWAITS_END)};
    if (cancellation.wants_answer)
        await_end(channel, request);
    if (state == REQUEST_COMPLETE) {
        channel->lane->unfinished_sends++;
        request_set_state(request, REQUEST_OFFERED);
    }
    struct packet header = {.kind = PACKET_CANCEL};
    channel_post(channel, &header,
                 &(struct payload){.prefix = &cancellation, .prefix_bytes = sizeof cancellation});
}
