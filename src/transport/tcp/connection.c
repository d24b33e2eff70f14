/* Sockets: their options, their place in the epoll set, and what happens when descriptors run out. */
#include "transport/tcp/private.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* An idle connection is given up after 8 + 4 * 3 seconds, which is SILENCE_LIMIT. The kernel answers
     * these probes, so a rank that computes or is stopped stays alive. */
    KEEPALIVE_IDLE_SECONDS = 8,
    KEEPALIVE_INTERVAL_SECONDS = 3,
    KEEPALIVE_PROBES = 4,

    /* TCP_RTO_MIN_US, of Linux 6.15. Where it exists, a lost segment costs this instead of 200 ms. */
    OPTION_LEAST_RETRANSMISSION_TIME = 45,
    LEAST_RETRANSMISSION_MICROSECONDS = 20000
};

/* Failures are ignored: a connection works without any of these. */
static bool set_option(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

/* BBR paces a connection at the rate that it last saw, which for one that shared a link in a collective is a
 * fraction of what the next burst could have. Any other choice of the administrator's stays. */
static void avoid_pacing(int socket)
{
    char name[16] = "";
    getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name});
    if (strncmp(name, "bbr", 3) == 0 && setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "cubic", 5))
        setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
}

bool socket_find_descriptor(void)
{
    int error = errno;
    struct rlimit limit;
    if ((error != EMFILE && error != ENFILE) || getrlimit(RLIMIT_NOFILE, &limit))
        return false;
    if (error == EMFILE && limit.rlim_cur < limit.rlim_max) {
        struct rlimit raised = {limit.rlim_max, limit.rlim_max};
        if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
            return true;
    }
    if (listen_drop_stranger())
        return true;
    if (error == ENFILE)
        die("this host has run out of file descriptors, with %d connections open here; raise fs.file-max",
            tcp.open_count);
    die("out of file descriptors: the limit is %llu, and %d are connections, one for each peer that this "
        "rank has talked to; raise the hard limit (ulimit -Hn)",
        (unsigned long long)limit.rlim_cur, tcp.open_count + tcp.handshake_count);
}

/* Accepted sockets inherit these options from the listener. */
int socket_create(int family)
{
    int created;
    do
        created = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    while (created < 0 && socket_find_descriptor());
    if (created < 0 || family == AF_UNIX)
        return created;
    set_option(created, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(created, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(created, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(created, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(created, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    set_option(created, IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_LIMIT / MILLISECOND);
    tcp.retransmits_soon =
        set_option(created, IPPROTO_TCP, OPTION_LEAST_RETRANSMISSION_TIME, LEAST_RETRANSMISSION_MICROSECONDS);
    avoid_pacing(created);
    if (family == AF_INET6)
        set_option(created, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return created;
}

static void watch(struct connection *connection, int operation)
{
    struct epoll_event event = {EPOLLIN | (connection->awaits_room ? EPOLLOUT : 0), {.ptr = connection}};
    if (epoll_ctl(tcp.epoll, operation, connection->socket, &event))
        die("cannot watch a socket: %s",
            errno == ENOSPC ? "raise fs.epoll.max_user_watches" : strerror(errno));
}

void connection_set_watched(struct connection *connection, bool is_watched)
{
    if (connection->is_watched != is_watched)
        watch(connection, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL);
    connection->is_watched = is_watched;
}

struct connection *connection_create(int socket, enum phase phase, bool is_tcp)
{
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){.socket = socket, .phase = phase, .is_tcp = is_tcp};
    list_init(&connection->link);
    if (phase != PHASE_LISTENING) {
        connection->handshake = NEW(struct handshake);
        connection->handshake->endpoint = -1;
        tcp.handshake_count++;
    }
    connection_set_watched(connection, true);
    return connection;
}

void connection_await_room(struct connection *connection, bool awaits)
{
    if (connection->awaits_room != awaits) {
        connection->awaits_room = awaits;
        connection_set_watched(connection, true);
        watch(connection, EPOLL_CTL_MOD);
    }
}

static void leave_phase(struct connection *connection, enum phase next, struct link *list)
{
    if (connection->handshake) {
        listen_forget(connection);
        free(connection->handshake);
        connection->handshake = NULL;
        tcp.handshake_count--;
    }
    int change = (next == PHASE_OPEN) - (connection->phase == PHASE_OPEN);
    tcp.open_count += change;
    tcp.user->counters->connections += change;
    connection->phase = next;
    list_remove(&connection->link);
    list_append(list, &connection->link);
}

void connection_open(struct connection *connection)
{
    /* The time-out would also end the connection to a live peer that has stopped reading: see health.c. */
    if (connection->is_tcp)
        set_option(connection->socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
    leave_phase(connection, PHASE_OPEN, &tcp.open);
}

void connection_close(struct connection *connection)
{
    /* Closing alone would leave it in the set while a forked child holds the socket. */
    connection_set_watched(connection, false);
    close(connection->socket);
    leave_phase(connection, PHASE_CLOSED, &tcp.closed);
}
