/* Tells a peer that left in order from one that is lost.
 *
 * Keepalive covers idle connections. While data is in flight the kernel would retry for a quarter of an hour,
 * and TCP_USER_TIMEOUT cannot tell a dead peer from one that is not reading. So those connections are
 * sampled: a live host sends some segment within SILENCE_LIMIT, if only its own keepalive probe. */
#include "transport/tcp/private.h"

#include "base/memory.h"
#include "base/observer.h"
#include "base/settings.h"
#include "boot/boot.h"

#include <errno.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

/* A trace looks often enough to see a connection wait for the retransmission timer, which takes 200 ms. */
#define CHECK_INTERVAL (settings.trace[0] ? 40 * MILLISECOND : SECOND)
#define STALLED_AFTER (100 * MILLISECOND)

static int64_t check_at; /* 0 while no connection needs it */

void health_note_write(struct peer *peer)
{
    peer->health.has_written = peer->connection->is_tcp;
    if (unlikely(!check_at && peer->health.has_written)) {
        check_at = clock_now() + CHECK_INTERVAL;
        tcp_wake_at(check_at);
    }
}

/* Brings the count of retransmissions up to date. */
static struct tcp_info sample(struct peer *peer)
{
    struct tcp_info info = {0};
    if (getsockopt(peer->connection->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0) {
        tcp.user->counters->retransmissions += info.tcpi_total_retrans - peer->health.retransmissions;
        if (info.tcpi_total_retrans != peer->health.retransmissions)
            OBSERVE(resent, peer->process, info.tcpi_total_retrans - peer->health.retransmissions,
                    peer->health.stalled_for);
        peer->health.retransmissions = info.tcpi_total_retrans;
        int64_t quiet = info.tcpi_unacked ? info.tcpi_last_data_sent * MILLISECOND : 0;
        peer->health.stalled_for = quiet < STALLED_AFTER ? 0 : quiet + CHECK_INTERVAL / 2;
    }
    return info;
}

/* A segment that the peer got twice was not lost. */
struct path health_look_at_path(struct peer *peer)
{
    struct tcp_info info = sample(peer);
    uint32_t losses = info.tcpi_total_retrans - info.tcpi_dsack_dups;
    struct path path = {.least_round_trip =
                            info.tcpi_min_rtt == UINT32_MAX ? 0 : info.tcpi_min_rtt * MICROSECOND,
                        .has_new_loss = (int32_t)(losses - peer->health.losses_reported) > 0,
                        .is_idle = info.tcpi_unacked == 0};
    if (path.has_new_loss)
        peer->health.losses_reported = losses;
    return path;
}

/* Silence is counted in checks, not in time, so that a machine that was suspended blames nobody. */
static void check(struct peer *peer)
{
    struct health *health = &peer->health;
    struct tcp_info info = sample(peer);
    health->has_written = info.tcpi_unacked || info.tcpi_notsent_bytes;
    bool is_silent = health->has_written && info.tcpi_segs_in == health->segments_in;
    health->silent_checks = is_silent ? health->silent_checks + 1 : 0;
    health->segments_in = info.tcpi_segs_in;
    if (health->silent_checks >= SILENCE_LIMIT / CHECK_INTERVAL)
        health_note_end(peer, ETIMEDOUT);
}

void health_on_timer(int64_t now)
{
    if (check_at && now >= check_at) {
        check_at = 0;
        for (struct link *link = tcp.open.next, *next; link != &tcp.open; link = next) {
            struct peer *peer = CONTAINER_OF(link, struct connection, link)->peer;
            next = link->next;
            if (peer->health.has_written) {
                check_at = now + CHECK_INTERVAL;
                check(peer);
            }
        }
    }
    if (check_at)
        tcp_wake_at(check_at);
}

void health_lose(struct peer *peer)
{
    if (!tcp.is_finished && (peer->process < job.size || tcp.directory->is_connected(peer->process)))
        tcp.user->lost(peer->process, peer->failure);
    peer->state = PEER_DEPARTED;
    output_discard(peer);
}

/* What the peer sent before it left, its goodbye included, may be unread, so the reader ends the connection.
 */
void health_note_write_error(struct peer *peer, int error)
{
    if (error == EFAULT)
        tcp.user->lost(peer->process, "a buffer that was sent to it is not readable memory");
    if (!peer->health.write_error)
        peer->health.write_error = error;
    shutdown(peer->connection->socket, SHUT_RD);
}

bool health_means_silence(int error)
{
    return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

void health_lose_to_silence(struct peer *peer)
{
    peer_set_failure(peer, format_text("no answer for %d seconds; that host or the link to it is down",
                                       (int)(SILENCE_LIMIT / SECOND)));
    health_lose(peer);
}

void health_note_end(struct peer *peer, int error)
{
    if (peer->connection->is_tcp)
        sample(peer);
    connection_close(peer->connection);
    peer->connection = NULL;
    free(peer->input.partial);
    peer->input = (struct input){0};
    grant_forget(peer);
    grant_count_connection(peer, -1);
    output_discard(peer);

    error = error ? error : peer->health.write_error;
    bool was_closed = error == 0 || error == ECONNRESET || error == EPIPE;
    /* A process may leave before it hears that its background connection was chosen. */
    if (peer->said_goodbye || (was_closed && !peer->is_used)) {
        peer->state = peer->said_goodbye ? PEER_DEPARTED : PEER_IDLE;
    } else if (was_closed) {
        peer->state = PEER_VANISHED;
        peer_set_failure(peer, copy_of_text("it ended without calling MPI_Finalize"));
        peer_set_timer(peer, clock_now() + LAUNCHER_GRACE);
    } else if (health_means_silence(error)) {
        health_lose_to_silence(peer);
    } else {
        peer_set_failure(peer, format_text("the connection failed: %s", strerror(error)));
        health_lose(peer);
    }
}

/* The peer waits for this acknowledgement, which the kernel would delay by 40 ms. */
void health_note_goodbye(struct peer *peer)
{
    peer->said_goodbye = true;
    if (peer->connection->is_tcp)
        setsockopt(peer->connection->socket, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

/* Whether the kernel holds none of the bytes that `request` counts, for any peer. A Unix socket's are the
 * reader's already. */
static bool kernel_holds_none(unsigned long request)
{
    for (struct link *link = tcp.open.next; link != &tcp.open; link = link->next) {
        const struct connection *connection = CONTAINER_OF(link, struct connection, link);
        int bytes = 0;
        if (connection->peer->health.has_written && ioctl(connection->socket, request, &bytes) == 0 && bytes)
            return false;
    }
    return true;
}

bool health_all_transmitted(void)
{
    return tcp.busy_outputs == 0 && kernel_holds_none(SIOCOUTQNSD);
}

void health_tell_all(enum frame frame)
{
    for (struct link *link = tcp.open.next; link != &tcp.open; link = link->next)
        output_control(CONTAINER_OF(link, struct connection, link)->peer, frame, NULL, 0);
}

/* Leaving with unread input resets a connection and drops what is not acknowledged. */
void health_await_acknowledgements(void)
{
    int64_t deadline = clock_now() + SILENCE_LIMIT;
    for (int64_t nap = 20 * MICROSECOND; clock_now() < deadline; nap = smaller(2 * nap, 2 * MILLISECOND)) {
        tcp_network.poll();
        if (tcp.busy_outputs == 0 && kernel_holds_none(SIOCOUTQ))
            return;
        struct timespec span = clock_span(smaller(nap, tcp_network.prepare_sleep()));
        ppoll(&(struct pollfd){tcp.epoll, POLLIN, 0}, 1, &span, NULL);
    }
}
