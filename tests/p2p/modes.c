/* Every way of sending and receiving, at sizes on both sides of each protocol switch. */
// ranks: 1 2 3
// env: TERN_ONE_COPY=off TERN_HELPER=off
// env: TERN_EAGER_LIMIT=0
// env: TERN_FAKE_FAR=on TERN_DIRECT=never
// env: TERN_DIRECT=always TERN_FAKE_CORES=3
// env: TERN_WAIT=sleep TERN_STREAMING_COPY=1K TERN_DIRECT=never
#include <mpi.h>

#include "pattern.h"

#include <string.h>

enum {
    GUARD = 0xA5
};

static const int sizes[] = {0,     1,     7,     16,     17,     40,     41,     960,
                            976,   1000,  1001,  4096,   9000,   16384,  16385,  32768,
                            32769, 65536, 65537, 131071, 524287, 524288, 3000000};
static int rank, next, previous;

typedef int starter(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void check_status(const MPI_Status *status, int source, int tag, int bytes)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    CHECK_EQUAL(status->MPI_SOURCE, source);
    CHECK_EQUAL(status->MPI_TAG, tag);
    CHECK_EQUAL(count, bytes);
}

static void around_the_ring(starter *start, int persistent, int bytes, int posted_first)
{
    unsigned char *out = pattern_make(rank + bytes, bytes);
    unsigned char *in = memset(malloc(bytes + 2), GUARD, bytes + 2);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (posted_first) {
        MPI_Irecv(in + 1, bytes + 1, MPI_BYTE, previous, 3, MPI_COMM_WORLD, &requests[0]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    start(out, bytes, MPI_BYTE, next, 3, MPI_COMM_WORLD, &requests[1]);
    if (persistent)
        MPI_Start(&requests[1]);
    if (!posted_first) {
        MPI_Message message;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &statuses[0]);
        check_status(&statuses[0], previous, 3, bytes);
        MPI_Imrecv(in + 1, bytes + 1, MPI_BYTE, &message, &requests[0]);
    }
    MPI_Waitall(2, requests, statuses);
    check_status(&statuses[0], previous, 3, bytes);
    pattern_check(in + 1, previous + bytes, bytes);
    CHECK(in[0] == GUARD && in[bytes + 1] == GUARD);
    CHECK_EQUAL(requests[1] != MPI_REQUEST_NULL, persistent);
    if (persistent)
        MPI_Request_free(&requests[1]);
    free(in);
    free(out);
}

static void truncation_spares_the_next_message(int bytes, int posted_first)
{
    unsigned char *out = pattern_make(1, bytes);
    unsigned char *in = memset(malloc(bytes + 1), GUARD, bytes + 1);
    MPI_Request sends[2], receive;
    MPI_Irecv(in, bytes / 2, MPI_BYTE, posted_first ? previous : MPI_PROC_NULL, 4, MPI_COMM_WORLD, &receive);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Isend(out, bytes, MPI_BYTE, next, 4, MPI_COMM_WORLD, &sends[0]);
    MPI_Isend(out, bytes, MPI_BYTE, next, 4, MPI_COMM_WORLD, &sends[1]);
    int error = MPI_Wait(&receive, MPI_STATUS_IGNORE);
    if (!posted_first)
        error = MPI_Recv(in, bytes / 2, MPI_BYTE, previous, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_CLASS(error, MPI_ERR_TRUNCATE);
    pattern_check(in, 1, bytes / 2);
    for (int i = bytes / 2; i <= bytes; i++)
        CHECK_EQUAL(in[i], GUARD);
    MPI_Recv(in, bytes, MPI_BYTE, previous, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pattern_check(in, 1, bytes);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    free(in);
    free(out);
}

static void strided_and_replaced(int bytes)
{
    MPI_Datatype odd;
    MPI_Type_vector(bytes / 6, 3, 6, MPI_BYTE, &odd);
    MPI_Type_commit(&odd);
    unsigned char *data = pattern_make(rank, bytes);
    MPI_Sendrecv_replace(data, 1, odd, next, 5, previous, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < bytes / 6 * 6; i++)
        CHECK_EQUAL(data[i], pattern_byte(i % 6 < 3 ? previous : rank, i));
    MPI_Type_free(&odd);
    free(data);
}

static void partitions_differ_on_each_side(int bytes)
{
    int total = bytes / 12 * 12;
    unsigned char *out = pattern_make(rank, total);
    unsigned char *in = malloc(total + 1);
    MPI_Request requests[2];
    MPI_Precv_init(in, 3, total / 3, MPI_BYTE, previous, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, 4, total / 4, MPI_BYTE, next, 6, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        memset(in, 0, total);
        MPI_Startall(2, requests);
        int early;
        MPI_Parrived(requests[0], 2, &early);
        CHECK(!early || previous != rank);
        MPI_Pready_list(2, (int[]){1, 0}, requests[1]);
        for (int arrived = 0; !arrived;)
            MPI_Parrived(requests[0], 0, &arrived);
        pattern_check(in, previous, total / 3);
        MPI_Pready_range(2, 3, requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        pattern_check(in, previous, total);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(in);
    free(out);
}

int main(void)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    starter *const starters[] = {MPI_Isend,     MPI_Issend,     MPI_Ibsend,
                                 MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        for (int way = 0; way<2 * COUNT_OF(starters); way += sizes[i]> 1000000 ? 5 : 1)
            around_the_ring(starters[way / 2], way >= 6, sizes[i], way % 2);
        for (int posted_first = 0; sizes[i] && posted_first < 2; posted_first++)
            truncation_spares_the_next_message(sizes[i], posted_first);
        strided_and_replaced(sizes[i]);
        partitions_differ_on_each_side(sizes[i]);
    }
    return MPI_Finalize();
}
