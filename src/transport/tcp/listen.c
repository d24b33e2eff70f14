/* Listening sockets, and the callers that have not proved themselves yet. Those wait in bounded queues from
 * which the oldest is dropped, so strangers hold few descriptors and keep nobody out; a real peer that was
 * dropped dials again. */
#include "transport/tcp/private.h"

#include "base/error.h"
#include "boot/boot.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_POLL = 16,
    BACKLOG = 65535 /* the kernel cuts it to net.core.somaxconn */
};

struct queue {
    struct link callers;
    int count, limit;
};

static struct queue strangers = {{&strangers.callers, &strangers.callers}, 0, 32};
/* Their hello was right, but could be a recording. */
static struct queue greeted = {{&greeted.callers, &greeted.callers}, 0, 1024};

/* Returns an errno value. */
static int listen_at(struct endpoint endpoint)
{
    int family = endpoint.any.sa_family;
    int listener = socket_create(family);
    if (listener < 0)
        return errno;
    if (bind(listener, &endpoint.any, endpoint.length) || listen(listener, BACKLOG) ||
        getsockname(listener, &endpoint.any, &endpoint.length)) {
        int error = errno;
        close(listener);
        return error;
    }
    if (family != AF_UNIX) {
        tcp.card.port = ntohs(family == AF_INET ? endpoint.ipv4.sin_port : endpoint.ipv6.sin6_port);
        /* Callers stay in the kernel until they speak, so a crowd of real ones does not count as strangers.
         */
        setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_LIMIT / SECOND}, sizeof(int));
    }
    static struct link listeners = {&listeners, &listeners};
    list_append(&listeners, &connection_create(listener, PHASE_LISTENING, family != AF_UNIX)->link);
    return 0;
}

int listen_on_loopback(void)
{
    int error = listen_at(endpoint_of_loopback(0));
    return error ? fail(TN_ERR_OTHER, "cannot listen on 127.0.0.1: %s; is the loopback interface up?",
                        strerror(error))
                 : 0;
}

/* One IPv6 socket serves both families, where the kernel has IPv6. */
int listen_on_all_interfaces(void)
{
    int error = listen_at((struct endpoint){sizeof(struct sockaddr_in6), .ipv6.sin6_family = AF_INET6});
    if (error)
        error = listen_at((struct endpoint){sizeof(struct sockaddr_in), .ipv4.sin_family = AF_INET});
    return error ? fail(TN_ERR_OTHER, "cannot listen for TCP connections: %s", strerror(error)) : 0;
}

int listen_on_unix_socket(void)
{
    int error = listen_at(endpoint_of_process(job.id, job.rank));
    return error ? fail(TN_ERR_OTHER, "cannot listen on a Unix socket: %s", strerror(error)) : 0;
}

static void drop_oldest(struct queue *queue)
{
    connection_close(CONTAINER_OF(queue->callers.next, struct connection, link));
}

static void enqueue(struct queue *queue, struct connection *connection)
{
    if (queue->count == queue->limit)
        drop_oldest(queue);
    list_append(&queue->callers, &connection->link);
    queue->count++;
}

bool listen_drop_stranger(void)
{
    if (strangers.count == 0)
        return false;
    drop_oldest(&strangers);
    return true;
}

void listen_forget(struct connection *connection)
{
    if (connection->phase != PHASE_AWAIT_HELLO && connection->phase != PHASE_AWAIT_PROOF)
        return;
    (connection->phase == PHASE_AWAIT_HELLO ? &strangers : &greeted)->count--;
    list_leave(&connection->link);
}

void listen_note_hello(struct connection *connection)
{
    listen_forget(connection);
    connection->phase = PHASE_AWAIT_PROOF;
    enqueue(&greeted, connection);
}

void listen_accept(struct connection *listener)
{
    for (int i = 0; i < ACCEPTS_PER_POLL; i++) {
        int caller = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (caller < 0) {
            /* The kernel takes a descriptor before it looks for a caller, so only the first try proves that
             * one is needed. Other errors are the caller's, and it is gone. */
            if (i == 0)
                socket_find_descriptor();
            return;
        }
        struct connection *connection = connection_create(caller, PHASE_AWAIT_HELLO, listener->is_tcp);
        enqueue(&strangers, connection);
        handshake_advance(connection);
    }
}
