/* Joining and parting: ports, accept and connect, the name service, MPI_Comm_join and MPI_Comm_disconnect. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/bridge.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "comm/dynamic/port.h"
#include "core/errhandler.h"
#include "core/wait.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

struct meeting_bridge {
    struct message_bridge messages;
    int error;
};

static int exchange_after_meeting(struct bridge *bridge, const void *out, int64_t out_bytes, void **in,
                                  int64_t *in_bytes)
{
    int error = ((struct meeting_bridge *)bridge)->error;
    return error ? error : bridge_exchange_messages(bridge, out, out_bytes, in, in_bytes);
}

int meeting_join_groups(struct meeting meeting, struct comm *comm, int root, struct comm **inter)
{
    struct meeting_bridge bridge = {
        {{exchange_after_meeting}, {.comm = meeting.pair, .traffic = TRAFFIC_SETUP}}, meeting.error};
    int error = bridge_groups(comm, root, &bridge.messages.bridge, inter);
    if (meeting.pair)
        comm_release(meeting.pair);
    return error;
}

int api_open_port(UNUSED struct info *info, char *port_name)
{
    return port_open(port_name);
}

int api_close_port(const char *port_name)
{
    return port_close(port_name);
}

int api_comm_accept(const char *port_name, struct info *info, int root, struct comm *comm,
                    struct comm **newcomm)
{
    struct meeting meeting = {.error = comm_require_intra(comm)};
    if (meeting.error)
        return meeting.error;
    if (comm->rank == root)
        meeting = port_accept(port_name, larger(info_get_number(info, "timeout", 0), 0));
    return meeting_join_groups(meeting, comm, root, newcomm);
}

int api_comm_connect(const char *port_name, struct info *info, int root, struct comm *comm,
                     struct comm **newcomm)
{
    struct meeting meeting = {.error = comm_require_intra(comm)};
    if (meeting.error)
        return meeting.error;
    if (comm->rank == root)
        meeting =
            port_connect(port_name, larger(info_get_number(info, "timeout", settings.connect_timeout), 0));
    return meeting_join_groups(meeting, comm, root, newcomm);
}

int api_publish_name(const char *service_name, UNUSED struct info *info, const char *port_name)
{
    if (strlen(port_name) >= PORT_NAME_BYTES)
        return fail(TN_ERR_PORT, "the port name has %zu characters, more than any from MPI_Open_port",
                    strlen(port_name));
    return boot_publish_name(service_name, port_name);
}

int api_unpublish_name(const char *service_name, UNUSED struct info *info, const char *port_name)
{
    return boot_unpublish_name(service_name, port_name);
}

int api_lookup_name(const char *service_name, UNUSED struct info *info, char *port_name)
{
    char *found;
    int error = boot_lookup_name(service_name, &found);
    if (error)
        return error;
    snprintf(port_name, PORT_NAME_BYTES, "%s", found);
    free(found);
    return 0;
}

/* The two ends of MPI_Comm_join's socket swap the names of two ports, and leave nothing else on it. */
struct swap {
    struct wait wait;
    int socket, sent, received, error;
    char mine[PORT_NAME_BYTES], theirs[PORT_NAME_BYTES];
};

static bool is_swapped(struct wait *wait)
{
    struct swap *swap = (struct swap *)wait;
    bool is_sending = swap->sent < PORT_NAME_BYTES;
    int *done = is_sending ? &swap->sent : &swap->received;
    ssize_t moved =
        is_sending
            ? send(swap->socket, swap->mine + *done, PORT_NAME_BYTES - *done, MSG_DONTWAIT | MSG_NOSIGNAL)
            : recv(swap->socket, swap->theirs + *done, PORT_NAME_BYTES - *done, MSG_DONTWAIT);
    wait->moved = moved > 0;
    if (moved > 0)
        *done += (int)moved;
    else if (moved == 0)
        swap->error = fail(TN_ERR_OTHER, "the other end closed socket %d instead of calling MPI_Comm_join",
                           swap->socket);
    else if (errno != EAGAIN && errno != EINTR)
        swap->error = fail(TN_ERR_ARG, "descriptor %d is not a connected stream socket: %m", swap->socket);
    return swap->error || swap->received == PORT_NAME_BYTES;
}

static struct meeting meet_over_socket(struct swap *swap)
{
    int error = wait_until(&swap->wait);
    if (error || swap->error)
        return (struct meeting){.error = error ? error : swap->error};
    struct port_address address;
    swap->theirs[PORT_NAME_BYTES - 1] = '\0';
    if (port_name_parse(swap->theirs, &address))
        return (struct meeting){
            .error =
                fail(TN_ERR_OTHER, "what came on socket %d is not from Tern's MPI_Comm_join", swap->socket)};
    return strcmp(swap->mine, swap->theirs) < 0 ? port_accept(swap->mine, settings.connect_timeout)
                                                : port_connect(swap->theirs, settings.connect_timeout);
}

int api_comm_join(int fd, struct comm **intercomm)
{
    struct swap swap = {.wait = {.is_over = is_swapped, .external = true}, .socket = fd};
    int error = port_open(swap.mine);
    if (error)
        return error;
    struct scope *self = object_find(TN_COMM_SELF, OBJECT_COMM);
    struct comm *alone = comm_create(group_from_stride(1, job.rank, 1), NULL, context_fresh(), false);
    alone->scope.errhandler = self ? errhandler_of(self) : errhandler_predefined(TN_ERRORS_ARE_FATAL);
    error = meeting_join_groups(meet_over_socket(&swap), alone, 0, intercomm);
    comm_release(alone);
    port_close(swap.mine);
    return error;
}

static bool has_nothing_abandoned(struct wait *wait)
{
    return wait->comm->abandoned == 0;
}

/* After the barrier, every member has received all that it will, so either job may end without harm. */
int api_comm_disconnect(struct comm **comm)
{
    if (object_is_predefined(&(*comm)->scope.object))
        return comm_free(comm);
    int error = comm_close(*comm);
    if (!error)
        error = wait_until(&(struct wait){.is_over = has_nothing_abandoned, .comm = *comm});
    if (!error)
        error = coll_barrier(*comm, NULL);
    return error ? error : comm_free(comm);
}
