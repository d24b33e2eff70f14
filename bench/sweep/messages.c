/* Messages. In a rooted operation the root sends and the other rank receives, which makes a ping-pong. */
#include "sweep.h"

enum {
    TAG = 1, /* a receive that is posted early must not take the messages of `core_distance` */
    STREAM_LENGTH = 16,
    PARTITIONS = 4
};

/* Like IN_FORM, but persistent sends take no info. */
#define SEND(point, blocking, nonblocking)                                                                   \
    ((point)->variant == PERSISTENT    ? MPI_##blocking##_init(OUTGOING(point), (point)->request)            \
     : (point)->variant == NONBLOCKING ? MPI_##nonblocking(OUTGOING(point), (point)->request)                \
                                       : MPI_##blocking(OUTGOING(point)))
#define OUTGOING(point) OUT(point), (point)->trial.partner, TAG, MPI_COMM_WORLD
#define INCOMING(point) IN(point), (point)->trial.partner, TAG, MPI_COMM_WORLD

/* Requests that outlive a call. */
static MPI_Request sending, receiving;

static int receive(struct point *point)
{
    if (point->variant == PERSISTENT)
        return MPI_Recv_init(INCOMING(point), point->request);
    if (point->variant == NONBLOCKING)
        return MPI_Irecv(INCOMING(point), point->request);
    return MPI_Recv(INCOMING(point), MPI_STATUS_IGNORE);
}

void call_send(struct point *point)
{
    is_root(point) ? SEND(point, Send, Isend) : receive(point);
}

static void call_ssend(struct point *point)
{
    is_root(point) ? SEND(point, Ssend, Issend) : receive(point);
}

static void attach_buffer(struct point *point)
{
    MPI_Buffer_attach(scratch, 2 * (point->trial.bytes + MPI_BSEND_OVERHEAD));
}

static void call_bsend(struct point *point)
{
    is_root(point) ? SEND(point, Bsend, Ibsend) : receive(point);
}

static void detach_buffer(struct point *point)
{
    (void)point;
    void *buffer;
    int bytes;
    MPI_Buffer_detach(&buffer, &bytes);
}

static void post_receive(struct point *point)
{
    MPI_Irecv(INCOMING(point), &receiving);
}

static void call_rsend(struct point *point)
{
    if (is_root(point)) {
        MPI_Rsend(OUTGOING(point));
    } else {
        MPI_Wait(&receiving, MPI_STATUS_IGNORE);
        post_receive(point);
    }
}

static void cancel_receive(struct point *point)
{
    (void)point;
    MPI_Cancel(&receiving);
    MPI_Wait(&receiving, MPI_STATUS_IGNORE);
}

static void call_probe(struct point *point)
{
    if (is_root(point)) {
        MPI_Send(OUTGOING(point));
    } else {
        MPI_Message message;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(IN(point), &message, MPI_STATUS_IGNORE);
    }
}

static void call_stream(struct point *point)
{
    struct trial *trial = &point->trial;
    MPI_Request requests[STREAM_LENGTH];
    for (int i = 0; i < STREAM_LENGTH; i++) {
        size_t offset = (size_t)i * trial->bytes;
        if (is_root(point))
            MPI_Isend(offset + OUTGOING(point), &requests[i]);
        else
            MPI_Irecv(offset + INCOMING(point), &requests[i]);
    }
    wait_for_all(STREAM_LENGTH, requests);
}

#if HAS_MPI_4
static void prepare_partitions(struct point *point)
{
    struct trial *trial = &point->trial;
    int each = trial->count / PARTITIONS;
    MPI_Psend_init(trial->out, PARTITIONS, each, trial->type, trial->partner, 0, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &sending);
    MPI_Precv_init(trial->in, PARTITIONS, each, trial->type, trial->partner, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &receiving);
}

static void call_partitioned(struct point *point)
{
    MPI_Request *request = is_root(point) ? &sending : &receiving;
    MPI_Start(request);
    for (int i = 0; is_root(point) && i < PARTITIONS; i++)
        MPI_Pready(i, *request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void free_partitions(struct point *point)
{
    /* So that both requests have been used, and no rank frees one that the other is still setting up. */
    point->root = 1;
    call_partitioned(point);
    MPI_Request_free(&sending);
    MPI_Request_free(&receiving);
}
#endif

static void call_sendrecv(struct point *point)
{
    MPI_Sendrecv(OUT(point), point->right, 0, IN(point), point->left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void call_replace(struct point *point)
{
    MPI_Sendrecv_replace(IN(point), point->right, 0, point->left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void call_exchange(struct point *point)
{
    MPI_Request requests[2];
    MPI_Irecv(IN(point), point->left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(OUT(point), point->right, 0, MPI_COMM_WORLD, &requests[1]);
    wait_for_all(2, requests);
}

void wait_for_all(int count, MPI_Request *requests)
{
    /* Where the constant is a small address, GCC would take it for an array of no elements. */
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    MPI_Waitall(count, requests, ignored);
}

double expect_from_root(const struct point *point, long index)
{
    return is_root(point) ? ANYTHING : datum(point->root, index);
}

static double expect_from_left(const struct point *point, long index)
{
    return datum(point->left, index);
}

const struct operation message_operations[] = {
    {"send", call_send, expect_from_root, .flags = PING_PONG | NONBLOCKING | PERSISTENT | UNALIGNED},
    {"ssend", call_ssend, expect_from_root, .flags = PING_PONG | NONBLOCKING | PERSISTENT},
    {"bsend", call_bsend, expect_from_root, PING_PONG | NONBLOCKING | PERSISTENT, .prepare = attach_buffer,
     .finish = detach_buffer},
    {"rsend", call_rsend, expect_from_root, PING_PONG, .prepare = post_receive, .finish = cancel_receive},
    {"mprobe", call_probe, expect_from_root, .flags = PING_PONG},
    {"stream", call_stream, expect_from_root, PING_PONG, .spread = STREAM_LENGTH},
#if HAS_MPI_4
    {"partitioned", call_partitioned, expect_from_root, PING_PONG, .unit = PARTITIONS,
     .prepare = prepare_partitions, .finish = free_partitions},
#endif
    {"sendrecv", call_sendrecv, expect_from_left, .flags = UNALIGNED},
    {"sendrecv.as_exchange", call_exchange, expect_from_left, .flags = 0},
    {"sendrecv_replace", call_replace, expect_from_left, .flags = IN_PLACE},
    {0},
};
