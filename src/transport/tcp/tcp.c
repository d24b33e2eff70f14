/* Opens the stream transport, polls it and keeps its timers. One epoll set holds every socket and a timer,
 * so the core sleeps on one descriptor. */
#include "transport/tcp/private.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Reading a socket at once saves asking epoll first. With this few, epoll is asked only now and then. */
#define EPOLL_INTERVAL (50 * MICROSECOND)
enum {
    DIRECT_LIMIT = 2,
    ARRIVALS_BEFORE_UNWATCHING = 256,
    EVENTS_PER_POLL = 64
};

enum preconnect {
    PRECONNECT_TREE,
    PRECONNECT_ALL,
    PRECONNECT_NONE
};

struct tcp tcp;

static int64_t epoll_due_at, direct_arrivals;
static bool is_draining;

void tcp_wake_at(int64_t time)
{
    if (tcp.timer_at && tcp.timer_at <= time)
        return;
    tcp.timer_at = time;
    timerfd_settime(tcp.timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = clock_span(time)}, NULL);
}

static void run_timers(void)
{
    uint64_t expirations;
    if (read(tcp.timer, &expirations, sizeof expirations) < 0)
        return;
    tcp.timer_at = 0;
    int64_t now = clock_now();
    health_on_timer(now);
    for (struct link *link = tcp.timed.next, *next; link != &tcp.timed; link = next) {
        struct peer *peer = CONTAINER_OF(link, struct peer, timer_link);
        next = link->next;
        if (peer->timer_at > now) {
            tcp_wake_at(peer->timer_at);
        } else if (peer->state == PEER_DIALLING) {
            dial_on_timer(peer, now);
        } else {
            list_leave(link);
            health_lose(peer);
        }
    }
}

static void handle_event(struct connection *connection, uint32_t events)
{
    if (connection->phase == PHASE_OPEN) {
        if (events & EPOLLOUT)
            output_schedule(connection->peer);
        if (events & ~EPOLLOUT)
            input_receive(connection->peer);
    } else if (connection->phase == PHASE_LISTENING) {
        listen_accept(connection);
    } else if (connection->phase != PHASE_CLOSED) {
        handshake_advance(connection);
    }
}

static bool poll_events(void)
{
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(tcp.epoll, events, EVENTS_PER_POLL, 0);
    bool has_timer = false;
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            handle_event(events[i].data.ptr, events[i].events);
        else
            has_timer = true;
    }
    /* Timers come last, so that a process that was stopped first hears what arrived meanwhile. */
    if (has_timer)
        run_timers();
    return count > 0;
}

/* Being in the epoll set slows every arrival, so a connection that is read without pause leaves it. Whoever
 * sleeps on the set has been woken by then, and puts it back before the next sleep. */
static bool poll_directly(void)
{
    bool moved = false;
    for (struct link *link = tcp.open.next, *next; link != &tcp.open; link = next) {
        struct connection *connection = CONTAINER_OF(link, struct connection, link);
        next = link->next;
        bool has_arrived = input_receive(connection->peer);
        moved |= has_arrived;
        if (connection->awaits_room)
            epoll_due_at = 0;
        else if (has_arrived && connection->phase == PHASE_OPEN &&
                 ++direct_arrivals >= ARRIVALS_BEFORE_UNWATCHING)
            connection_set_watched(connection, false);
    }
    return moved;
}

static void watch_all(void)
{
    if (direct_arrivals >= ARRIVALS_BEFORE_UNWATCHING)
        for (struct link *link = tcp.open.next; link != &tcp.open; link = link->next)
            connection_set_watched(CONTAINER_OF(link, struct connection, link), true);
    direct_arrivals = 0;
}

static bool poll_all(void)
{
    if (tcp.in_poll)
        return false;
    tcp.in_poll = true;
    bool moved = output_flush_all();
    int64_t now = clock_now();
    bool are_few = tcp.open_count <= DIRECT_LIMIT;
    if (are_few)
        moved |= poll_directly();
    else
        watch_all();
    /* What has just arrived is not kept waiting for epoll, unless that is long overdue. */
    if (!are_few || now >= epoll_due_at + (moved ? EPOLL_INTERVAL : 0)) {
        moved |= poll_events();
        epoll_due_at = tcp.handshake_count ? 0 : now + EPOLL_INTERVAL;
    }
    lease_ask_in_turn();
    grant_in_turn();
    moved |= output_flush_all();
    while (!list_is_empty(&tcp.closed)) {
        struct link *link = tcp.closed.next;
        list_remove(link);
        free(CONTAINER_OF(link, struct connection, link));
    }
    tcp.in_poll = false;
    tcp.poll_number++;
    return moved;
}

static int descriptor(void)
{
    return tcp.epoll;
}

static int64_t prepare_sleep(void)
{
    watch_all();
    epoll_due_at = 0;
    if (!list_is_empty(&tcp.unflushed))
        return 0;
    /* No event tells when the kernel has transmitted everything. */
    return is_draining ? MILLISECOND : INT64_MAX;
}

static bool is_drained(void)
{
    is_draining = !health_all_transmitted();
    return !is_draining;
}

const struct network tcp_network = {
    .name = "tcp",
    .send = output_send,
    .send_bulk = output_send_bulk,
    .poll = poll_all,
    .descriptor = descriptor,
    .prepare_sleep = prepare_sleep,
    .is_drained = is_drained,
};

int tcp_start(const struct network_user *user)
{
    if (tcp.user)
        return 0;
    int error = card_describe_host(&tcp.card);
    if (error)
        return error;
    tcp.epoll = epoll_create1(EPOLL_CLOEXEC);
    tcp.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (tcp.epoll < 0 || tcp.timer < 0 ||
        epoll_ctl(tcp.epoll, EPOLL_CTL_ADD, tcp.timer, &(struct epoll_event){.events = EPOLLIN}))
        return fail(TN_ERR_OTHER, "cannot make the descriptors that TCP needs: %s", strerror(errno));
    list_init(&tcp.open);
    list_init(&tcp.closed);
    list_init(&tcp.unflushed);
    list_init(&tcp.timed);
    ledgers_open();
    tcp.poll_number = 1;
    tcp.user = user;
    return 0;
}

/* Tree collectives pair members that are a power of two apart on a ring. With shared memory the members are
 * the hosts' first ranks. The lower of a pair dials. */
static void dial_tree_neighbours(bool with_shared_memory)
{
    int own = with_shared_memory ? boot_host_of(job.rank) : job.rank;
    int count = with_shared_memory ? job.host_count : job.size;
    if (with_shared_memory && job.local_index != 0)
        return;
    for (int rank = job.rank + 1, last = own; rank < job.size; rank++) {
        int member = with_shared_memory ? boot_host_of(rank) : rank;
        int distance = member - own;
        if (member > last && (__builtin_popcount(distance) == 1 || __builtin_popcount(count - distance) == 1))
            dial_start(peer_of(rank), NULL);
        last = (int)larger(last, member);
    }
}

static void dial_all(bool with_shared_memory)
{
    for (int rank = job.rank + 1; rank < job.size; rank++)
        if (!with_shared_memory || boot_host_of(rank) != boot_host_of(job.rank))
            dial_start(peer_of(rank), NULL);
}

static int exchange_cards(const void *extra, size_t extra_bytes)
{
    char card[BOOT_CARD_BYTES];
    memcpy(mempcpy(card, &tcp.card, sizeof tcp.card), extra, extra_bytes);
    size_t used = offsetof(struct card, addresses) + tcp.card.address_count * sizeof(struct address);
    return boot_exchange(card, (int)(extra_bytes ? sizeof tcp.card + extra_bytes : used));
}

int tcp_open_for_job(const struct network_user *user, bool with_shared_memory, const void *extra,
                     size_t extra_bytes)
{
    int error = tcp_start(user);
    if (!error && job.size > 1)
        error = job.host_count == 1 ? listen_on_loopback() : listen_on_all_interfaces();
    if (error || (error = exchange_cards(extra, extra_bytes)))
        return error;
    if (settings.preconnect == PRECONNECT_ALL)
        dial_all(with_shared_memory);
    else if (settings.preconnect == PRECONNECT_TREE)
        dial_tree_neighbours(with_shared_memory);
    return 0;
}

bool tcp_is_busy(void)
{
    return tcp.carries_traffic || tcp.handshake_count;
}

void tcp_set_finished(bool finished)
{
    if (tcp.is_finished == finished || !tcp.user)
        return;
    tcp.is_finished = finished;
    health_tell_all(finished ? FRAME_GOODBYE : FRAME_RETURN);
    if (finished)
        health_await_acknowledgements();
}
