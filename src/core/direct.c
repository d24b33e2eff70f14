/* Moves direct messages. See direct.h; tests/model holds a model of the tickets. */
#include "base/clock.h"
#include "base/memory.h"
#include "core/progress.h"
#include "core/protocol.h"
#include "core/store.h"

#include <sched.h>

enum {
    LONGEST_PIECE = 1 << 20,
    /* A loan lasts a few times as long as the message takes, because its receiver may be reading another. */
    LOAN_BYTES_PER_NANOSECOND = 3,
    /* From this size, a sender that computes has its helper woken to write. Short pieces let it join in. */
    WORTH_WAKING = 2 << 20,
    WOKEN_PIECE = 128 << 10
};

static uint64_t loan_of(uint32_t ordinal)
{
    return (uint64_t)ordinal + 1;
}

static bool end_loan(struct shm_ring *ring, uint32_t ordinal)
{
    uint64_t open = loan_of(ordinal);
    return atomic_compare_exchange_strong(&ring->direct.loan, &open, 0);
}

void direct_lend(struct channel *channel)
{
    /* The offer's stamp releases it. */
    atomic_store_explicit(&channel->link.out->direct.loan, loan_of(channel->messages_sent + 1),
                          memory_order_relaxed);
    channel->direct.lent_until = 0;
}

bool direct_loan_is_open(struct channel *channel)
{
    struct direct *direct = &channel->direct;
    int64_t now = clock_now();
    if (!direct->lent_until)
        direct->lent_until = now + direct->lent->bytes / LOAN_BYTES_PER_NANOSECOND;
    return now < direct->lent_until &&
           atomic_load_explicit(&channel->link.out->direct.loan, memory_order_relaxed);
}

bool direct_withdraw(struct channel *channel)
{
    return end_loan(channel->link.out, channel->messages_sent);
}

bool direct_take_loan(struct channel *channel, uint32_t ordinal)
{
    return end_loan(channel->link.in, ordinal);
}

static int64_t own_node(void)
{
    unsigned node = 0;
    getcpu(NULL, &node);
    return node;
}

static uint64_t end_of_tickets(const struct permit *permit, int64_t bytes)
{
    return permit->first_ticket + (uint64_t)((bytes + permit->piece_bytes - 1) / permit->piece_bytes);
}

/* The position of a piece that is now ours to copy, or -1. Tickets only grow, so an old permit gets none. */
static int64_t take_ticket(const struct shm_link *link, bool writes, const struct permit *permit,
                           int64_t bytes)
{
    struct shm_ring *ring = writes ? link->out : link->in;
    /* The receiver gets the first ticket. So of two pieces, a core copies the same one whichever way they go,
     * and finds in its own cache what comes back. */
    bool is_backwards = writes == (segment.own_index < link->index);
    uint64_t end = end_of_tickets(permit, bytes);
    for (uint64_t ticket = ring->direct.ticket; ticket < end;)
        if (atomic_compare_exchange_weak(&ring->direct.ticket, &ticket, ticket + 1))
            return (int64_t)(is_backwards ? end - 1 - ticket : ticket - permit->first_ticket) *
                   permit->piece_bytes;
    return -1;
}

static bool copy_piece(struct channel *channel, bool writes, const void *here, uint64_t there,
                       int64_t position, int64_t bytes)
{
    struct iovec local = {address_at(here, position), bytes};
    struct iovec remote = {(void *)(uintptr_t)(there + position), bytes};
    if (!(writes ? process_write : process_read)(channel->process, &local, 1, &remote, 1))
        return false;
    channel->lane->counters.one_copy_bytes += bytes;
    return true;
}

bool direct_write(struct channel *channel, const void *data, int64_t bytes)
{
    const struct permit *permit = &channel->direct.granted;
    struct shm_ring *ring = channel->link.out;
    /* A new page of the buffer would be made on the node of whoever writes it first. */
    bool may_write = permit->node == own_node() && process_is_reachable(channel->process);
    int64_t position = may_write ? take_ticket(&channel->link, true, permit, bytes) : -1;
    if (position < 0)
        return false;
    int64_t piece = smaller(permit->piece_bytes, bytes - position);
    if (!copy_piece(channel, true, data, permit->address, position, piece))
        ring->direct.has_failed = true;
    ring->direct.bytes_written += piece;
    bool are_pieces_left = ring->direct.ticket < end_of_tickets(permit, bytes);
    if (!are_pieces_left)
        bell_ring(channel->link.peer);
    return are_pieces_left;
}

static struct request *first_receive(const struct direct *direct)
{
    return CONTAINER_OF(direct->receives.next, struct request, transfer.link);
}

bool direct_receive(struct channel *channel, struct request *request)
{
    struct direct *direct = &channel->direct;
    if (request->error || (!receive_contiguous_buffer(request) && request->bytes > DIRECT_BOUNCE_BYTES) ||
        !process_is_reachable(channel->process))
        return false;
    if (list_is_empty(&direct->receives))
        list_append(&channel->lane->reading_channels, &direct->busy);
    list_append(&direct->receives, &request->transfer.link);
    return true;
}

static void begin(struct channel *channel, struct request *request)
{
    struct direct *direct = &channel->direct;
    char *buffer = receive_contiguous_buffer(request);
    direct->is_exchange = channel->lane->unfinished_sends;
    direct->is_shared = buffer && direct_is_shared(direct, request->bytes);
    bool wakes = direct->is_shared && request->bytes >= WORTH_WAKING && !direct->is_exchange &&
                 !rank_is_waiting(channel->link.peer);
    int64_t piece = direct->is_shared ? round_up(request->bytes / 2, PAGE_BYTES) : request->bytes;
    direct->plan = (struct permit){.address = (uintptr_t)buffer,
                                   .first_ticket = direct->end_of_tickets,
                                   .piece_bytes = smaller(piece, wakes ? WOKEN_PIECE : LONGEST_PIECE),
                                   .node = direct->is_shared ? own_node() : 0};
    direct->bytes_read = direct->reading_time = 0;
    if (!direct->is_shared)
        return;
    direct->end_of_tickets = end_of_tickets(&direct->plan, request->bytes);
    struct packet accept = {.context = (uint64_t)request->bytes,
                            .source = request->partner,
                            .check = ACCEPT_WILL_END | ACCEPT_PERMITS,
                            .kind = PACKET_ACCEPT};
    channel_post(channel, &accept,
                 &(struct payload){.prefix = &direct->plan, .prefix_bytes = sizeof direct->plan});
    direct->began_at = clock_now();
    if (wakes)
        bell_wake(channel->link.peer, SLEEPER_HELPER);
}

static bool read_piece(struct channel *channel, struct request *request)
{
    struct direct *direct = &channel->direct;
    struct lane *lane = channel->lane;
    int64_t position = direct->is_shared ? take_ticket(&channel->link, false, &direct->plan, request->bytes)
                                         : direct->bytes_read;
    if (position < 0)
        return false;
    char *buffer = receive_contiguous_buffer(request);
    if (!buffer && !lane->bounce)
        lane->bounce = allocate_aligned(DIRECT_BOUNCE_BYTES);
    int64_t piece = smaller(direct->plan.piece_bytes, request->bytes - position), start = clock_now();
    if (!copy_piece(channel, false, buffer ? buffer : lane->bounce, request->transfer.address, position,
                    piece))
        direct->has_failed = true;
    else if (!buffer)
        store(NULL, request, 0, lane->bounce, piece);
    direct->reading_time += clock_now() - start;
    direct->bytes_read += piece;
    return true;
}

static bool advance(struct channel *channel)
{
    struct direct *direct = &channel->direct;
    struct shm_ring *ring = channel->link.in;
    struct request *request = first_receive(direct);
    bool begins = !direct->plan.piece_bytes;
    if (begins)
        begin(channel, request);
    bool moved = read_piece(channel, request) || begins;
    int64_t written = direct->is_shared ? ring->direct.bytes_written - direct->bytes_written_before : 0;
    if (direct->bytes_read + written < request->bytes)
        return moved;

    direct->bytes_written_before += written;
    direct->plan.piece_bytes = 0;
    list_remove(&request->transfer.link);
    if (list_is_empty(&direct->receives))
        list_remove(&direct->busy);
    if (unlikely(direct->has_failed || (written && ring->direct.has_failed))) {
        direct->has_failed = false;
        ring->direct.has_failed = false;
        request->transfer.address = 0;
        receive_stream(channel, request, false);
    } else {
        receive_end_send(channel, request->partner, direct_judge(direct, request->bytes));
        request_finish(request);
    }
    return true;
}

bool direct_advance(struct lane *lane)
{
    bool moved = false;
    /* A watcher may add channels to the list while we go through it, but only `advance` takes them out. */
    for (struct link *link = lane->reading_channels.next, *next; link != &lane->reading_channels;
         link = next) {
        next = link->next;
        moved |= advance(CONTAINER_OF(link, struct channel, direct.busy));
    }
    return moved;
}
