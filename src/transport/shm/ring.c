/* The rings' slower side: setting up, credit, and which rings a receiver polls. */
#include "transport/shm/shm.h"

#include "base/memory.h"

enum {
    RINGS_BEFORE_HOT = 16,
    DEMOTED_CELL_BYTES = 1024, /* more takes longer than it saves */
    TURNS_PER_CREDIT = 4       /* for measuring the distance */
};

void shm_port_init(struct shm_port *port, int lane)
{
    port->lane = lane;
    port->shared = &segment.own->lanes[lane];
    port->doorbell_words = (segment.rank_count + 63) / 64;
}

static void make_hot(struct shm_link *link, int place)
{
    /* Pairs with the acquire in `shm_has_packets`. */
    atomic_store_explicit(&link->port->hot[place], link, memory_order_release);
    atomic_store_explicit(&link->in->polled, true, memory_order_relaxed);
}

/* Reading a new page would also map the fifteen around it, which are other ranks'. */
static void touch(void *page)
{
    __atomic_fetch_or((char *)page, 0, __ATOMIC_RELAXED);
}

void shm_link_init(struct shm_link *link, struct shm_port *port, int index)
{
    if (!port->rings) {
        segment_map_lane(port->lane, &port->cells, &port->rings);
        port->links = NEW_ARRAY(struct shm_link *, segment.rank_count);
    }
    link->port = port;
    link->index = index;
    link->peer = &segment.ranks[index];
    link->out = &port->rings[(int64_t)index * segment.rank_count + segment.own_index];
    link->in = &port->rings[(int64_t)segment.own_index * segment.rank_count + index];
    touch(link->peer);
    touch(link->out);
    touch(link->in);
    link->distance = (struct shm_distance){.own_probe = &link->out->probe, .peer_probe = &link->in->probe};
    link->write_limit = RING_LINES;
    link->out_stamp = STAMP_FIRST;
    bool lower = segment.own_index < index;
    link->mailbox = (struct packet *)(lower ? link->out : link->in)->mailbox;
    link->mailbox_stamp = STAMP_FIRST + (lower ? STAMP_WRITER : 0);
    atomic_init(&link->has_mailbox, lower);
    atomic_init(&link->in_stamp, STAMP_FIRST);
    port->links[index] = link;
    int count = atomic_load_explicit(&port->hot_count, memory_order_relaxed);
    if (count < HOT_LINK_LIMIT) {
        make_hot(link, count);
        atomic_store_explicit(&port->hot_count, count + 1, memory_order_release);
    }
}

void shm_link_prepare(struct shm_link *link)
{
    for (size_t at = PAGE_BYTES; at < sizeof(struct shm_ring); at += PAGE_BYTES) {
        touch((char *)link->out + at);
        touch((char *)link->in + at);
    }
}

void shm_demote(const struct shm_link *link, const struct packet *packet, int64_t length)
{
    bool in_cell = length > SHM_INLINE_LIMIT;
    const char *start = in_cell ? shm_payload(link, packet) : (const char *)packet;
    int64_t bytes = in_cell ? DEMOTED_CELL_BYTES : (int64_t)sizeof *packet + length;
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        cache_demote(start + at);
}

bool shm_refresh_room(struct shm_link *link, uint32_t lines)
{
    /* Pairs with the release in `shm_return_credit`. */
    link->write_limit = atomic_load_explicit(&link->out->consumed, memory_order_acquire) + RING_LINES;
    return link->write_limit - link->written > lines;
}

void shm_return_credit(struct shm_link *link)
{
    link->credited = link->consumed;
    atomic_store_explicit(&link->in->consumed, link->consumed, memory_order_release);
    distance_count_turns(&link->distance, TURNS_PER_CREDIT);
    /* Only a sender with something left to send can be waiting for room. */
    if (unlikely(atomic_load_explicit(&link->peer->bell, memory_order_relaxed) & BELL_FLAGS) &&
        atomic_load_explicit(&link->peer->lanes[link->port->lane].needs, memory_order_relaxed))
        bell_wake(link->peer, SLEEPER_APPLICATION);
}

bool shm_cells_are_read(const struct shm_link *link)
{
    uint32_t unread = link->written - atomic_load_explicit(&link->out->consumed, memory_order_relaxed);
    return unread <= link->written - link->written_at_last_cell;
}

void shm_ring_doorbell(struct shm_port *port, struct shm_rank *rank, int sender)
{
    /* Pairs with the exchange in `shm_answer_doorbell`. */
    atomic_fetch_or(&rank->lanes[port->lane].doorbell[sender / 64], UINT64_C(1) << sender % 64);
}

void shm_answer_doorbell(struct shm_port *port, void (*found)(struct shm_port *port, int index))
{
    for (int word = 0; word < port->doorbell_words; word++) {
        if (!atomic_load_explicit(&port->shared->doorbell[word], memory_order_relaxed))
            continue;
        for (uint64_t bits = atomic_exchange(&port->shared->doorbell[word], 0); bits; bits &= bits - 1)
            found(port, word * 64 + __builtin_ctzll(bits));
    }
    /* A sender reads `polled` with no fence, so it can miss the moment at which its ring went cold. Looking
     * at one more ring on each poll makes that a short delay. */
    if (port->has_demoted) {
        port->sweep = (port->sweep + 1) % segment.rank_count;
        if (port->links[port->sweep] && shm_peek(port->links[port->sweep]))
            found(port, port->sweep);
    }
}

/* The place of a hot link that has carried nothing since the last call, or -1. */
static int idle_hot_place(struct shm_port *port)
{
    int idle = -1;
    for (int place = 0; place < HOT_LINK_LIMIT; place++) {
        struct shm_link *link = atomic_load_explicit(&port->hot[place], memory_order_relaxed);
        if (link->consumed == link->consumed_when_ranked)
            idle = place;
        link->consumed_when_ranked = link->consumed;
    }
    return idle;
}

void shm_link_warm(struct shm_link *link)
{
    struct shm_port *port = link->port;
    if (atomic_load_explicit(&link->in->polled, memory_order_relaxed) ||
        ++link->rings_while_cold < RINGS_BEFORE_HOT)
        return;
    /* Of several links that come due together, only the first sees a fair interval. */
    for (int index = 0; index < segment.rank_count; index++)
        if (port->links[index])
            port->links[index]->rings_while_cold = 0;
    int place = idle_hot_place(port);
    if (place < 0)
        return;
    struct shm_link *idle = atomic_load_explicit(&port->hot[place], memory_order_relaxed);
    atomic_store(&idle->in->polled, false);
    shm_ring_doorbell(port, segment.own, idle->index);
    port->has_demoted = true;
    make_hot(link, place);
}

/* Without the lock our place in a ring may be stale, and that line may be taking payload by now. A wrong
 * answer costs only a poll, or a delay until the next look. */
__attribute__((no_sanitize("thread"))) bool shm_has_packets(struct shm_port *port)
{
    int count = atomic_load_explicit(&port->hot_count, memory_order_acquire);
    for (int place = 0; place < count; place++)
        if (shm_look(atomic_load_explicit(&port->hot[place], memory_order_acquire)))
            return true;
    return shm_doorbell_rang(port);
}
