/* Nonblocking sends and receives, alone and in pairs. */
#include "core/network.h"
#include "p2p/p2p.h"

#include "base/memory.h"

#include <inttypes.h>

INLINE_ACROSS_FILES(api_isend);
INLINE_ACROSS_FILES(api_irecv);

struct request *request_of_no_peer(struct comm *comm, bool is_send)
{
    struct request *request = request_take(comm->lane, comm, is_send ? REQUEST_IS_SEND : 0);
    request->entry.source = TN_PROC_NULL;
    request->entry.tag = TN_ANY_TAG;
    request->bytes = 0;
    request->process = TN_PROC_NULL;
    request_set_state(request, REQUEST_COMPLETE);
    return request;
}

OUT_OF_LINE static struct request *send_with_head_start(struct route route, const void *buffer,
                                                        struct datatype *type, int64_t bytes)
{
    network_attend();
    struct request *request = user_send_post(&route, buffer, type, bytes, SEND_STANDARD);
    network_give_head_start(request);
    network_leave(route.comm->lane);
    return request;
}

int api_isend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag, struct comm *comm,
              struct request **request)
{
    struct route route = user_route(comm, dest, tag);
    struct lane *lane = comm->lane;
    int64_t bytes = count * datatype->size;
    lane_lock(lane);
    *request = unlikely(bytes >= HEAD_START_BYTES)
                   ? send_with_head_start(route, buf, datatype, bytes)
                   : user_send_post(&route, buf, datatype, bytes, SEND_STANDARD);
    lane_unlock(lane);
    return 0;
}

int api_irsend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
               struct comm *comm, struct request **request)
{
    return api_isend(buf, count, datatype, dest, tag, comm, request);
}

int api_issend(const void *buf, int64_t count, struct datatype *datatype, int dest, int tag,
               struct comm *comm, struct request **request)
{
    struct route route = user_route(comm, dest, tag);
    lane_lock(comm->lane);
    *request = user_send_post(&route, buf, datatype, count * datatype->size, SEND_SYNCHRONOUS);
    lane_unlock(comm->lane);
    return 0;
}

int api_irecv(void *buf, int64_t count, struct datatype *datatype, int source, int tag, struct comm *comm,
              struct request **request)
{
    struct route route = user_route(comm, source, tag);
    struct lane *lane = comm->lane;
    lane_lock(lane);
    *request = user_receive_post(&route, buf, datatype, count * datatype->size);
    lane_unlock(lane);
    return 0;
}

/* MPI_Isendrecv's request completes with its two halves. */
struct exchange {
    struct watcher watcher;
    struct request *whole, *send, *receive;
    int unfinished;
    void *copy; /* of what is sent, when the receive replaces it */
};

static void half_completed(struct watcher *watcher, struct request *half UNUSED)
{
    struct exchange *exchange = CONTAINER_OF(watcher, struct exchange, watcher);
    if (--exchange->unfinished == 0)
        request_finish(exchange->whole);
}

static int exchange_result(struct request *request, struct status *status)
{
    struct exchange *exchange = request->owner;
    return request_result(exchange->receive, status);
}

static const struct request *unfinished_half(const struct request *request)
{
    const struct exchange *exchange = request->owner;
    return request_is_complete(exchange->receive) ? exchange->send : exchange->receive;
}

static void exchange_destroy(struct request *request)
{
    struct exchange *exchange = request->owner;
    request_release(exchange->send);
    request_release(exchange->receive);
    free(exchange->copy);
    free(exchange);
}

static const struct request_class exchange_class = {.name = "a send-receive",
                                                    .result = exchange_result,
                                                    .stands_for = unfinished_half,
                                                    .destroy = exchange_destroy};

int api_isendrecv(const void *sendbuf, int64_t sendcount, struct datatype *sendtype, int dest, int sendtag,
                  void *recvbuf, int64_t recvcount, struct datatype *recvtype, int source, int recvtag,
                  struct comm *comm, struct request **request)
{
    struct exchange *exchange = NEW(struct exchange);
    exchange->watcher.completed = half_completed;
    exchange->unfinished = 2;
    exchange->whole = *request = request_create(comm, &exchange_class, exchange);
    api_irecv(recvbuf, recvcount, recvtype, source, recvtag, comm, &exchange->receive);
    api_isend(sendbuf, sendcount, sendtype, dest, sendtag, comm, &exchange->send);
    request_watch(exchange->receive, &exchange->watcher);
    request_watch(exchange->send, &exchange->watcher);
    return 0;
}

int api_isendrecv_replace(void *buf, int64_t count, struct datatype *datatype, int dest, int sendtag,
                          int source, int recvtag, struct comm *comm, struct request **request)
{
    if (dest == TN_PROC_NULL || source == TN_PROC_NULL)
        return api_isendrecv(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm,
                             request);
    int64_t bytes = count * datatype->size;
    void *copy = try_allocate_buffer(bytes);
    if (!copy)
        return fail(TN_ERR_NO_MEM, "no memory for a copy of the %" PRId64 " bytes to be replaced", bytes);
    datatype_pack(datatype, buf, 0, copy, bytes);
    api_isendrecv(copy, bytes, datatype_predefined(TN_PACKED), dest, sendtag, buf, count, datatype, source,
                  recvtag, comm, request);
    ((struct exchange *)(*request)->owner)->copy = copy;
    return 0;
}
