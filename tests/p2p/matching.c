/* Random traffic with wildcards, held against a model of MPI's matching order. All ranks draw the same plan.
 * Senders take turns, so the order of arrival at rank 0 is known, and so is every match. */
// ranks: 2 4
// env: TERN_UNEXPECTED_LIMIT=20K
// env: TERN_DIRECT=always
#include <mpi.h>

#include "pattern.h"

enum {
    MOST = 1500,
    TURN_TAG = 1 << 20
};

struct item {
    int comm, source, tag, bytes;
    int partner; /* the index of what it matched, or -1 */
    unsigned char *data;
    MPI_Request request;
};

static struct item messages[MOST], receives[MOST];
static int message_count, receive_count, rank, size;
static MPI_Comm comms[2];
static uint64_t seed = 20;

static int draw(int limit)
{
    return (int)random_below(&seed, limit);
}

static int takes(const struct item *receive, const struct item *message)
{
    return receive->partner < 0 && message->partner < 0 && receive->comm == message->comm &&
           (receive->source == MPI_ANY_SOURCE || receive->source == message->source) &&
           (receive->tag == MPI_ANY_TAG || receive->tag == message->tag);
}

static void pair(int receive, int message)
{
    receives[receive].partner = message;
    messages[message].partner = receive;
}

static void post_receive(int comm, int source, int tag)
{
    int index = receive_count++;
    struct item *receive = &receives[index];
    *receive = (struct item){comm, source, tag, 200000, -1, NULL, MPI_REQUEST_NULL};
    for (int i = 0; i < message_count; i++)
        if (takes(receive, &messages[i]))
            pair(index, i);
    if (rank == 0) {
        receive->data = malloc(receive->bytes);
        MPI_Irecv(receive->data, receive->bytes, MPI_BYTE, source, tag, comms[comm], &receive->request);
    }
}

static void send_burst(int count, int tags)
{
    int source = draw(size);
    for (; count > 0; count--) {
        int index = message_count++;
        int bytes = draw(20) ? draw(100) : draw(4) ? draw(30000) : draw(200000);
        struct item *message = &messages[index];
        *message = (struct item){draw(2), source, draw(tags), bytes, -1, NULL, MPI_REQUEST_NULL};
        for (int i = 0; i < receive_count; i++)
            if (takes(&receives[i], message))
                pair(i, index);
        if (rank == source) {
            message->data = pattern_make(index, bytes);
            MPI_Isend(message->data, bytes, MPI_BYTE, 0, message->tag, comms[message->comm],
                      &message->request);
        }
    }
    /* This follows the burst on the same channel, so once it is here the burst has arrived. */
    MPI_Request turn = MPI_REQUEST_NULL;
    if (rank == source)
        MPI_Isend(NULL, 0, MPI_BYTE, 0, TURN_TAG, MPI_COMM_WORLD, &turn);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, source, TURN_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&turn, MPI_STATUS_IGNORE);
}

static void check_receive(struct item *receive)
{
    MPI_Status status;
    int cancelled;
    int bytes;
    if (receive->partner < 0)
        MPI_Cancel(&receive->request);
    MPI_Wait(&receive->request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK_EQUAL(cancelled, receive->partner < 0);
    if (!cancelled) {
        const struct item *message = &messages[receive->partner];
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        CHECK_EQUAL(status.MPI_SOURCE, message->source);
        CHECK_EQUAL(status.MPI_TAG, message->tag);
        CHECK_EQUAL(bytes, message->bytes);
        pattern_check(receive->data, receive->partner, bytes);
    }
    free(receive->data);
}

static void play(int tags, int burst)
{
    message_count = 0;
    receive_count = 0;
    while (message_count < MOST / 4 && receive_count < MOST / 4) {
        if (draw(2))
            send_burst(1 + draw(burst), tags);
        else
            for (int count = 1 + draw(burst); count > 0; count--) {
                int comm = draw(2);
                int source = draw(6) ? draw(size) : MPI_ANY_SOURCE;
                post_receive(comm, source, draw(6) ? draw(tags) : MPI_ANY_TAG);
            }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = message_count - 1; i >= 0; i--)
        while (messages[i].partner < 0)
            post_receive(messages[i].comm, messages[i].source, messages[i].tag);
    for (int i = 0; rank == 0 && i < receive_count; i++)
        check_receive(&receives[i]);
    for (int i = 0; i < message_count; i++) {
        MPI_Wait(&messages[i].request, MPI_STATUS_IGNORE);
        free(messages[i].data);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int round = 0; round < 12; round++)
        play(round % 3 ? 60 : 3, round % 2 ? 200 : 12);
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
    return MPI_Finalize();
}
