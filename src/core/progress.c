/* One poll of a lane: packets in, packets out, then tasks. */
#include "core/progress.h"

#include "base/error.h"
#include "core/network.h"
#include "core/pool.h"
#include "core/protocol.h"
#include "core/wait.h"

enum {
    /* A ring gives way after this much, so that the rank also sends and serves its other peers. */
    PACKETS_PER_RING = 128,
    BYTES_PER_RING = 2 * CELL_BYTES,
    /* How many of its transfers a stuck lane looks at. */
    TRANSFERS_TO_PRESS = 64
};

struct lane lanes[LANE_COUNT];

void protocol_broken(const struct channel *channel, const char *what)
{
    die("rank %d sent %s; it runs another version of Tern, or has overwritten the library's memory",
        process_name_of(channel->process).rank, what);
}

ALWAYS_INLINE void dispatch(struct channel *channel, const struct packet *packet, const void *payload)
{
    if (likely(packet->kind <= PACKET_OFFER)) {
        receive_on_message(channel, packet, payload);
        return;
    }
    channel->others_received++;
    switch (packet->kind) {
    case PACKET_MORE:
        receive_on_more(channel, payload, packet->length);
        break;
    case PACKET_DATA:
        receive_on_data(channel, packet, payload, packet->length);
        break;
    case PACKET_ACCEPT:
        send_on_accept(channel, packet, payload);
        break;
    case PACKET_END:
        send_on_end(channel, packet);
        break;
    case PACKET_CANCEL:
        unexpected_on_cancel(channel, packet, payload);
        break;
    case PACKET_THROTTLE:
        channel->throttled = packet->check;
        break;
    default:
        active_on_packet(channel, packet, payload);
    }
}

void packet_deliver(struct channel *channel, const struct packet *packet, const void *payload)
{
    dispatch(channel, packet, payload);
}

/* Stops before a message that nobody is waiting for, unless it comes first: left in the ring, it will usually
 * go straight to the receive that the program is about to make. After the last posted receive it does not
 * even look, which would cost a cache miss. It also stops before the data of an unexpected offer, which a
 * program that probes will then take straight into its buffer. */
OUT_OF_LINE static void drain(struct channel *channel, const struct packet *packet)
{
    struct lane *lane = channel->lane;
    bool had_receives = lane->posted.length, served_a_waiter = had_receives;
    if (packet != channel->link.mailbox)
        packet = receive_run(channel, packet);
    int64_t bytes = 0;
    lane->delivering = true;
    for (int count = 0; packet && count < PACKETS_PER_RING && bytes < BYTES_PER_RING; count++) {
        bool is_message = packet->kind <= PACKET_OFFER;
        if (is_message && lane->posted.length == 0 && served_a_waiter)
            break;
        served_a_waiter |= !is_message;
        bytes += packet->length;
        /* Emptying the mailbox first lets an answer go back in it. */
        _Alignas(CACHE_LINE) struct packet copy[CACHE_LINE / sizeof *packet + 1];
        if (packet == channel->link.mailbox) {
            memcpy(copy, packet, CACHE_LINE);
            shm_consume(&channel->link, packet);
            packet = copy;
        }
        bool is_whole = packet->kind < PACKET_OFFER;
        int64_t unexpected = lane->unexpected.length;
        dispatch(channel, packet, shm_payload(&channel->link, packet));
        if (packet != copy)
            shm_consume(&channel->link, packet);
        bool stops =
            is_whole ? had_receives && lane->posted.length == 0 : lane->unexpected.length > unexpected;
        packet = stops ? NULL : shm_peek(&channel->link);
    }
    lane->delivering = false;
}

static void drain_cold(struct shm_port *port, int index)
{
    struct channel *channel = channel_to(CONTAINER_OF(port, struct lane, port), job.local_ranks[index]);
    const struct packet *packet = shm_peek(&channel->link);
    if (packet)
        drain(channel, packet);
    if (packet && shm_peek(&channel->link))
        shm_ring_doorbell(port, segment.own, index);
    shm_link_warm(&channel->link);
}

static bool advance_sends(struct lane *lane)
{
    /* A watcher may add channels to the list while we go through it, but only we take them out. */
    bool moved = false;
    for (struct link *link = lane->busy_channels.next; link != &lane->busy_channels;) {
        struct channel *channel = CONTAINER_OF(link, struct channel, busy);
        send_advance(channel, &moved);
        link = link->next;
        if (list_is_empty(&channel->backlog) && list_is_empty(&channel->streams)) {
            list_remove(&channel->busy);
            list_init(&channel->busy);
        }
    }
    return moved;
}

bool lane_poll(struct lane *lane)
{
    struct shm_port *port = &lane->port;
    uint32_t polls = atomic_load_explicit(&lane->polls, memory_order_relaxed);
    atomic_store_explicit(&lane->polls, polls + 1, memory_order_relaxed);
    /* A reply that came with the signal is best left for the receive that the program is about to make. */
    if (unlikely(lane_signalled_send(lane)) && send_take_signal(lane)) {
        wait_wake_threads();
        return true;
    }
    bool moved = false;
    int hot_count = atomic_load_explicit(&port->hot_count, memory_order_relaxed);
    for (int place = 0; place < hot_count; place++) {
        struct shm_link *link = atomic_load_explicit(&port->hot[place], memory_order_relaxed);
        const struct packet *packet = shm_peek(link);
        if (packet) {
            drain(channel_of_link(link), packet);
            moved = true;
        }
    }
    bool rang = shm_doorbell_rang(port);
    if (unlikely(rang || port->has_demoted))
        shm_answer_doorbell(port, drain_cold);
    moved |= rang;
    if (unlikely(network_is_open()) && lane == lanes)
        moved |= network_poll();
    if (!list_is_empty(&lane->busy_channels))
        moved |= advance_sends(lane);
    if (!list_is_empty(&lane->reading_channels))
        moved |= direct_advance(lane);
    if (!list_is_empty(&lane->tasks))
        moved |= tasks_advance(lane);
    if (moved)
        wait_wake_threads();
    return moved;
}

bool lane_may_have_work(struct lane *lane)
{
    return lane_needs(lane) & NEEDS_TURNS || shm_has_packets(&lane->port) || lane_signalled_send(lane) ||
           (lane == lanes && network_is_open());
}

bool rank_is_waiting(const struct shm_rank *rank)
{
    uint32_t waiters = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        waiters |= atomic_load_explicit(&rank->lanes[lane].waiters, memory_order_relaxed);
    return waiters;
}

/* With `needs`, only if the peer has said that it needs one of those. */
static void nudge_rank(struct shm_rank *peer, const struct lane *lane, int needs)
{
    if (peer == segment.own || rank_is_waiting(peer))
        return;
    if (!needs || atomic_load_explicit(&peer->lanes[lane - lanes].needs, memory_order_relaxed) & needs)
        bell_wake(peer, SLEEPER_HELPER);
}

static void nudge(struct channel *channel, int needs)
{
    if (!channel->network)
        nudge_rank(channel->link.peer, channel->lane, needs);
}

void lane_nudge_process(struct lane *lane, int process)
{
    nudge_rank(&segment.ranks[process_local_index(process)], lane, NEEDS_TURNS);
}

static struct link *end_of_first_few(struct link *list)
{
    struct link *link = list->next;
    for (int count = 0; count < TRANSFERS_TO_PRESS && link != list; count++)
        link = link->next;
    return link;
}

void lane_nudge_peers(struct lane *lane)
{
    struct link *end = end_of_first_few(&lane->transfers);
    for (struct link *link = lane->transfers.next; link != end; link = link->next)
        nudge(channel_to(lane, CONTAINER_OF(link, struct request, transfer.link)->process), 0);
    for (struct link *link = lane->busy_channels.next; link != &lane->busy_channels; link = link->next)
        nudge(CONTAINER_OF(link, struct channel, busy), 0);
    for (struct link *link = lane->pressing_channels.next; link != &lane->pressing_channels;
         link = link->next) {
        struct channel *channel = CONTAINER_OF(link, struct channel, pressing);
        nudge(channel, channel->expected_answers ? 0 : NEEDS_SENDERS | NEEDS_TURNS);
    }
    int hot_count = atomic_load_explicit(&lane->port.hot_count, memory_order_relaxed);
    for (int place = 0; place < hot_count; place++)
        nudge(channel_of_link(atomic_load_explicit(&lane->port.hot[place], memory_order_relaxed)),
              NEEDS_TURNS);
}

bool lane_pull(struct lane *lane)
{
    struct link *end = end_of_first_few(&lane->transfers);
    for (struct link *link = lane->transfers.next; link != end; link = link->next) {
        struct request *request = CONTAINER_OF(link, struct request, transfer.link);
        struct channel *channel = channel_to(lane, request->process);
        if (!channel->network && !rank_is_waiting(channel->link.peer) && receive_pull(request)) {
            wait_wake_threads();
            return true;
        }
    }
    return false;
}

void progress_read_counters(struct counters *sum)
{
    *sum = (struct counters){0};
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT && lane->port.shared; lane++) {
        lane_lock(lane);
        lane->counters.posted_receives = lane->posted.length;
        lane->counters.unexpected_messages = lane->unexpected.length;
#define COUNTER(field, class, unit, meaning) sum->field += lane->counters.field;
#include "base/counters_table.h"
#undef COUNTER
        lane_unlock(lane);
    }
}
