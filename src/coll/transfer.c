/* The messages of a round. Each first tries the path that needs no request; the rest become transfers, which
 * count the collective's `pending` down as they complete. Everything but `transfers_combine` runs under the
 * lane's lock. */
#include "base/clock.h"
#include "coll/mismatch.h"
#include "coll/stage.h"
#include "core/fast.h"

#include <inttypes.h>

enum {
    SLOW_COPY_BYTES = 32 << 10
};

enum role {
    SENDING,
    RECEIVING,
    LANDING /* receiving an operand that is reduced at the end of the round */
};

/* Later rounds use the record again, with its `landing`. */
struct transfer {
    struct watcher watcher;
    struct consumer consumer;
    struct collective *collective;
    struct transfer *next;
    struct request *request; /* NULL once it is over */
    int64_t bytes;
    enum role role;
    enum operand first;
    void *out;
    const void *mine; /* what is being sent, or the other operand */
    int64_t count;
    void *landing;
    int64_t landing_count;
};

ALWAYS_INLINE struct route route_to(const struct stage *stage, int peer)
{
    const struct collective *collective = stage->collective;
    struct comm *comm = stage->team->comm;
    int tag = comm == collective->call->comm ? collective->tag : collective->local_tag;
    return (struct route){comm, collective->traffic, team_member(stage->team, peer), tag, collective->check};
}

static void settle(struct transfer *transfer)
{
    struct request *request = transfer->request;
    struct collective *collective = transfer->collective;
    if (transfer->role != SENDING &&
        (request->position != transfer->bytes || request->check != collective->check))
        mismatch_report(collective,
                        (struct evidence){request->entry.source, request->check, request->position},
                        transfer->bytes);
    else if (request->error)
        collective_fail(collective, request->error, "one of its messages could not be delivered");
    transfer->request = NULL;
    collective->pending--;
    request_release(request);
}

static void on_completion(struct watcher *watcher, UNUSED struct request *request)
{
    struct transfer *transfer = CONTAINER_OF(watcher, struct transfer, watcher);
    struct collective *collective = transfer->collective;
    settle(transfer);
    if (collective->pending == 0 || collective->error)
        collective_resume(collective);
}

static struct transfer *new_transfer(struct stage *stage, enum role role, int64_t bytes)
{
    struct collective *collective = stage->collective;
    struct transfer *transfer = *collective->unused_transfers;
    if (!transfer) {
        transfer = stage_allocate(stage, sizeof *transfer);
        transfer->watcher.completed = on_completion;
        transfer->collective = collective;
        transfer->next = NULL;
        transfer->landing = NULL;
        transfer->landing_count = 0;
        *collective->unused_transfers = transfer;
    }
    collective->unused_transfers = &transfer->next;
    transfer->request = NULL;
    transfer->role = role;
    transfer->bytes = bytes;
    return transfer;
}

static void follow(struct transfer *transfer, struct request *request)
{
    transfer->request = request;
    transfer->collective->pending++;
    request_watch(request, &transfer->watcher);
}

static struct transfer *end_of_round(const struct collective *collective)
{
    return *collective->unused_transfers;
}

/* After an error nothing waits for a peer, but the peer is not left waiting either. */
static COLD void send_failure(struct route *route)
{
    route->check = CHECK_FAILED;
    request_release(send_start(route, NULL, datatype_predefined(TN_BYTE), 0, SEND_STANDARD));
}

static COLD void discard_message(const struct route *route)
{
    request_release(receive_start(route, NULL, datatype_predefined(TN_BYTE), 0));
}

static OUT_OF_LINE void send_slowly(struct stage *stage, int peer, const void *address, struct datatype *type,
                                    int64_t bytes)
{
    struct route route = route_to(stage, peer);
    if (unlikely(stage->collective->error)) {
        send_failure(&route);
        return;
    }
    struct transfer *transfer = new_transfer(stage, SENDING, bytes);
    transfer->mine = address;
    follow(transfer, send_start(&route, address, type, bytes, SEND_STANDARD));
}

void transfer_send(struct stage *stage, int peer, const void *address, struct datatype *type, int64_t bytes)
{
    struct route route = route_to(stage, peer);
    struct channel *channel = route_channel(&route);
    if (unlikely(stage->collective->error) || !send_eager(channel, &route, address, type, bytes))
        send_slowly(stage, peer, address, type, bytes);
    else if (!channel->network)
        shm_expect_slow_answer(&channel->link, REST_FOR_STEP);
}

/* The expected message, if it is whole and next in its ring. Only a blocking call spins for it, and only if
 * that holds up none of its other transfers. */
ALWAYS_INLINE const struct packet *peek(const struct collective *collective, struct channel *channel,
                                        const struct route *route, int64_t bytes)
{
    if (unlikely(collective->error || channel->lane->delivering))
        return NULL;
    return receive_peek_exactly(channel, route, bytes, !collective->request && collective->pending == 0);
}

static OUT_OF_LINE void receive_slowly(struct stage *stage, int peer, void *address, struct datatype *type,
                                       int64_t bytes)
{
    struct route route = route_to(stage, peer);
    if (unlikely(stage->collective->error))
        discard_message(&route);
    else
        follow(new_transfer(stage, RECEIVING, bytes), receive_start(&route, address, type, bytes));
}

void transfer_receive(struct stage *stage, int peer, void *address, struct datatype *type, int64_t bytes)
{
    struct route route = route_to(stage, peer);
    struct channel *channel = route_channel(&route);
    const struct packet *packet = peek(stage->collective, channel, &route, bytes);
    if (packet)
        receive_eager(channel, packet, address, type);
    else
        receive_slowly(stage, peer, address, type, bytes);
}

static struct datatype *reduced_type(const struct collective *collective)
{
    return collective->call->goal.in.type;
}

/* Reduces `bytes` packed bytes, from `position` on, with the kernel. */
ALWAYS_INLINE void apply_kernel(const struct collective *collective, void *out, const void *mine,
                                enum operand first, int64_t position, const void *theirs, int64_t bytes)
{
    const struct datatype *type = reduced_type(collective);
    position += type->true_lower;
    mine = address_at(mine, position);
    collective->call->kernel(address_at(out, position), first == MINE_FIRST ? mine : theirs,
                             first == MINE_FIRST ? theirs : mine,
                             call_element_count(collective->call, bytes));
}

static void consume_operand(struct consumer *consumer, int64_t position, const void *data, int64_t bytes)
{
    struct transfer *transfer = CONTAINER_OF(consumer, struct transfer, consumer);
    apply_kernel(transfer->collective, transfer->out, transfer->mine, transfer->first, position, data, bytes);
}

static bool is_being_sent(const struct collective *collective, const void *address)
{
    if (likely(collective->pending == 0))
        return false;
    for (struct transfer *each = collective->transfers; each != end_of_round(collective); each = each->next)
        if (each->request && each->role == SENDING && each->mine == address)
            return true;
    return false;
}

static void land_operand(struct stage *stage, const struct route *route, struct transfer *transfer)
{
    struct collective *collective = stage->collective;
    if (transfer->landing_count < transfer->count) {
        transfer->landing = stage_buffer(stage, reduced_type(collective), transfer->count).address;
        transfer->landing_count = transfer->count;
    }
    if (collective->error) {
        discard_message(route);
        return;
    }
    collective->must_combine = true;
    follow(transfer, receive_start(route, transfer->landing, reduced_type(collective), transfer->bytes));
}

void transfer_reduce(struct stage *stage, int peer, void *out, const void *mine, int64_t count,
                     enum operand first)
{
    struct collective *collective = stage->collective;
    int64_t bytes = count * reduced_type(collective)->size;
    struct route route = route_to(stage, peer);
    bool on_arrival = collective->call->kernel && !collective->error && !is_being_sent(collective, out);
    struct channel *channel = route_channel(&route);
    const struct packet *packet = on_arrival ? peek(collective, channel, &route, bytes) : NULL;
    if (packet) {
        apply_kernel(collective, out, mine, first, 0, shm_payload(&channel->link, packet), bytes);
        channel->messages_received++;
        shm_consume(&channel->link, packet);
        return;
    }
    struct transfer *transfer = new_transfer(stage, on_arrival ? RECEIVING : LANDING, bytes);
    transfer->out = out;
    transfer->mine = mine;
    transfer->count = count;
    transfer->first = first;
    transfer->consumer.consume = consume_operand;
    if (on_arrival)
        follow(transfer, receive_start_consumer(&route, &transfer->consumer, bytes));
    else
        land_operand(stage, &route, transfer);
}

static void combine(const struct collective *collective, const struct transfer *transfer)
{
    struct datatype *type = reduced_type(collective);
    if (collective->call->kernel) {
        apply_kernel(collective, transfer->out, transfer->mine, transfer->first, 0,
                     address_at(transfer->landing, type->true_lower), transfer->bytes);
    } else if (transfer->first == MINE_FIRST) {
        op_apply(collective->call->op, transfer->mine, transfer->landing, transfer->count, type);
        datatype_copy(transfer->out, type, transfer->landing, type, transfer->bytes);
    } else {
        if (transfer->out != transfer->mine)
            datatype_copy(transfer->out, type, transfer->mine, type, transfer->bytes);
        op_apply(collective->call->op, transfer->landing, transfer->out, transfer->count, type);
    }
}

void transfers_combine(struct collective *collective)
{
    collective->must_combine = false;
    if (collective->error)
        return;
    for (struct transfer *each = collective->transfers; each != end_of_round(collective); each = each->next)
        if (each->role == LANDING)
            combine(collective, each);
}

void transfer_copy(struct stage *stage, void *to, struct datatype *to_type, int64_t to_bytes,
                   const void *from, struct datatype *from_type, int64_t from_bytes)
{
    struct collective *collective = stage->collective;
    if (unlikely(to_bytes != from_bytes))
        collective_fail(collective, from_bytes > to_bytes ? TN_ERR_TRUNCATE : TN_ERR_NOT_SAME,
                        "rank %d sends %" PRId64 " bytes to itself but expects %" PRId64 "; the counts and "
                        "datatypes of sending and receiving must describe the same amount of data",
                        collective->call->comm->rank, from_bytes, to_bytes);
    if (unlikely(collective->error) || to_bytes == 0)
        return;
    /* A peer that a long copy keeps waiting would wake our helper, which could only take the core from us. */
    bool is_long = to_bytes >= SLOW_COPY_BYTES;
    if (unlikely(is_long))
        lane_count_waiters(collective->call->comm->lane, 1);
    if (likely(to_type->contiguous && from_type->contiguous)) {
        to = address_at(to, to_type->true_lower);
        from = address_at(from, from_type->true_lower);
        if (to != from)
            copy_at_once(to, from, to_bytes);
    } else if (to != from || to_type != from_type) {
        datatype_copy(to, to_type, from, from_type, to_bytes);
    }
    if (unlikely(is_long))
        lane_count_waiters(collective->call->comm->lane, -1);
}

/* A receive that has not matched stays posted with no room, so that its sender can finish. A send is given a
 * while to be received, because its buffer is about to go back to the user. */
bool transfers_abandon(struct collective *collective)
{
    bool out_of_time = clock_now() >= collective->give_up_at;
    for (struct transfer *each = collective->transfers; each != end_of_round(collective); each = each->next) {
        struct request *request = each->request;
        if (!request || (each->role == SENDING ? !out_of_time : request->state != REQUEST_POSTED))
            continue;
        if (each->role != SENDING)
            receive_abandon(request);
        request->object.flags &= (uint8_t)~REQUEST_WATCHED;
        request_release(request);
        each->request = NULL;
        collective->pending--;
    }
    return collective->pending == 0;
}
