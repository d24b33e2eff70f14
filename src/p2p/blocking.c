/* Blocking sends and receives: the fast path, or else a request and a wait. */
#include "p2p/p2p.h"

INLINE_ACROSS_FILES(api_send);
INLINE_ACROSS_FILES(api_recv);

OUT_OF_LINE static int send_with_request(struct route route, const void *buffer, struct datatype *type,
                                         int64_t bytes, enum send_mode mode)
{
    return route.rank == TN_PROC_NULL ? 0 : send_and_wait(&route, buffer, type, bytes, mode);
}

ALWAYS_INLINE bool try_send(const struct route *route, const void *buffer, struct datatype *type,
                            int64_t bytes)
{
    if (unlikely(route->rank < 0))
        return false;
    struct lane *lane = route->comm->lane;
    lane_lock(lane);
    bool sent = send_eager(route_channel(route), route, buffer, type, bytes);
    lane_unlock(lane);
    return sent;
}

int api_send(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag, struct comm *comm)
{
    struct route route = user_route(comm, dest, tag);
    int64_t bytes = count * datatype->size;
    if (likely(try_send(&route, buf, datatype, bytes)))
        return 0;
    return send_with_request(route, buf, datatype, bytes, SEND_STANDARD);
}

int api_rsend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag, struct comm *comm)
{
    return api_send(buf, count, datatype, dest, tag, comm);
}

struct signal_wait {
    struct wait wait;
    struct channel *channel;
};

static bool is_signalled(struct wait *wait)
{
    return shm_take_signal(&((struct signal_wait *)wait)->channel->link);
}

/* The lane is locked before and after. */
static int await_signal(struct channel *channel, const struct route *route)
{
    for (int spins = spins_allowed_in(channel->lane); spins > 0; spins--) {
        if (shm_take_signal(&channel->link))
            return 0;
        cpu_relax();
    }
    struct signal_wait signal = {{.is_over = is_signalled, .comm = route->comm, .synchronous_send = route},
                                 channel};
    channel->awaits_signal = true;
    channel_count_awaited(channel, &channel->unanswered_offers, 1);
    lane_unlock(channel->lane);
    int error = wait_until(&signal.wait);
    lane_lock(channel->lane);
    channel_count_awaited(channel, &channel->unanswered_offers, -1);
    channel->awaits_signal = false;
    return error;
}

int api_ssend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag, struct comm *comm)
{
    if (dest == TN_PROC_NULL)
        return 0;
    struct route route = user_route(comm, dest, tag);
    int64_t bytes = count * datatype->size;
    struct lane *lane = comm->lane;
    lane_lock(lane);
    struct channel *channel = route_channel(&route);
    bool sent = send_synchronous(channel, &route, buf, datatype, bytes);
    int error = sent ? await_signal(channel, &route) : 0;
    lane_unlock(lane);
    return sent ? error : send_with_request(route, buf, datatype, bytes, SEND_SYNCHRONOUS);
}

OUT_OF_LINE static int receive_with_request(struct route route, void *buffer, struct datatype *type,
                                            int64_t bytes, struct status *status)
{
    if (route.rank != TN_PROC_NULL)
        return receive_and_wait(&route, buffer, type, bytes, status);
    status_of_no_peer(status);
    return 0;
}

ALWAYS_INLINE bool try_receive(const struct route *route, void *buffer, struct datatype *type, int64_t bytes,
                               struct status *status)
{
    if (unlikely(route->rank < 0))
        return false;
    struct lane *lane = route->comm->lane;
    lane_lock(lane);
    struct channel *channel = route_channel(route);
    const struct packet *packet = receive_peek(channel, route, bytes <= single_packet_limit);
    bool fits = packet && packet->length <= bytes;
    if (likely(fits)) {
        if (status)
            *status = (struct status){packet->source, packet->tag, status->error, false, packet->length};
        receive_eager(channel, packet, buffer, type);
    }
    lane_unlock(lane);
    return fits;
}

int api_recv(void *buf, int64_t count, struct datatype *datatype, int source, int tag, struct comm *comm,
             struct status *status)
{
    struct route route = user_route(comm, source, tag);
    int64_t bytes = count * datatype->size;
    if (likely(try_receive(&route, buf, datatype, bytes, status)))
        return 0;
    return receive_with_request(route, buf, datatype, bytes, status);
}

int api_sendrecv(const void *sendbuf, int64_t sendcount, struct datatype *sendtype, int dest, int sendtag,
                 void *recvbuf, int64_t recvcount, struct datatype *recvtype, int source, int recvtag,
                 struct comm *comm, struct status *status)
{
    struct route out = user_route(comm, dest, sendtag);
    int64_t out_bytes = sendcount * sendtype->size;
    if (try_send(&out, sendbuf, sendtype, out_bytes))
        return api_recv(recvbuf, recvcount, recvtype, source, recvtag, comm, status);

    struct route in = user_route(comm, source, recvtag);
    lane_lock(comm->lane);
    struct request *receive = user_receive_post(&in, recvbuf, recvtype, recvcount * recvtype->size);
    lane_unlock(comm->lane);
    int send_error = send_with_request(out, sendbuf, sendtype, out_bytes, SEND_STANDARD);
    int error = wait_and_release(receive, status);
    return error ? error : send_error;
}

int api_sendrecv_replace(void *buf, int64_t count, struct datatype *datatype, int dest, int sendtag,
                         int source, int recvtag, struct comm *comm, struct status *status)
{
    struct route out = user_route(comm, dest, sendtag);
    if (dest == TN_PROC_NULL || try_send(&out, buf, datatype, count * datatype->size))
        return api_recv(buf, count, datatype, source, recvtag, comm, status);
    struct request *request;
    int error = api_isendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, &request);
    return error ? error : wait_and_release(request, status);
}
