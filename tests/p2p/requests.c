/* Null peers, cancellation, lifetimes, buffers and generalized requests. */
// ranks: 1 2
// env: TERN_DIRECT=always
#include <mpi.h>

#include "cancel.h"
#include "pattern.h"

#include <limits.h>

static int rank, other;

static void check_no_peer(MPI_Request *request)
{
    MPI_Status status;
    int count = -1;
    MPI_Wait(request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQUAL(status.MPI_TAG, MPI_ANY_TAG);
    CHECK_EQUAL(count, 0);
}

static void null_peers(void)
{
    int value = 0;
    int unused;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &request);
    check_no_peer(&request);
    MPI_Isendrecv(&value, 1, MPI_INT, MPI_PROC_NULL, 1, &unused, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD,
                  &request);
    check_no_peer(&request);
    MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    check_no_peer(&request);
    MPI_Request_free(&request);
}

static void cancelled_sends_never_arrive(int bytes)
{
    unsigned char *data = pattern_make(0, bytes);
    MPI_Request request;
    MPI_Isend(data, bytes, MPI_BYTE, other, 2, MPI_COMM_WORLD, &request);
    CHECK(cancel_and_wait(&request));
    MPI_Issend(data, bytes, MPI_BYTE, other, 2, MPI_COMM_WORLD, &request);
    CHECK(cancel_and_wait(&request));
    MPI_Ibsend(data, bytes, MPI_BYTE, other, 2, MPI_COMM_WORLD, &request);
    CHECK(cancel_and_wait(&request));
    MPI_Barrier(MPI_COMM_WORLD);
    int found;
    MPI_Iprobe(other, 2, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(MPI_COMM_WORLD);

    unsigned char *in = malloc(bytes + 1);
    MPI_Isend(data, bytes, MPI_BYTE, other, 3, MPI_COMM_WORLD, &request);
    MPI_Recv(in, bytes, MPI_BYTE, other, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(!cancel_and_wait(&request));
    free(in);
    free(data);
}

static void objects_outlive_their_handles(void)
{
    enum {
        COUNT = 50000
    };
    static int out[2 * COUNT], in[2 * COUNT];
    for (int i = 0; i < 2 * COUNT; i++)
        out[i] = i;
    MPI_Comm comm;
    MPI_Datatype even;
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_Irecv(in, 1, even, other, INT_MAX, comm, &requests[0]);
    MPI_Isend(out, 1, even, other, INT_MAX, comm, &requests[1]);
    MPI_Type_free(&even);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2 * COUNT; i++)
        CHECK_EQUAL(in[i], i % 2 ? 0 : i);
}

static void eager_sends_need_no_receive(void)
{
    unsigned char *data = pattern_make(5, 65536);
    for (int i = 0; i < 100; i++)
        MPI_Send(data, 65536, MPI_BYTE, other, i, MPI_COMM_WORLD);
    for (int i = 99; i >= 0; i--) {
        MPI_Recv(data, 65536, MPI_BYTE, other, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pattern_check(data, 5, 65536);
    }
    free(data);
}

static void buffers_have_limits(void)
{
    static char space[100000 + MPI_BSEND_OVERHEAD], data[100000];
    MPI_Comm comm;
    MPI_Request flush;
    int flushed;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Bsend(data, 1, MPI_BYTE, rank, 0, comm), MPI_ERR_BUFFER);
    MPI_Comm_attach_buffer(comm, space, sizeof space);
    CHECK_CLASS(MPI_Bsend(data, sizeof data, MPI_BYTE, rank, 0, comm), MPI_SUCCESS);
    CHECK_CLASS(MPI_Bsend(data, sizeof data, MPI_BYTE, rank, 0, comm), MPI_ERR_BUFFER);
    MPI_Comm_iflush_buffer(comm, &flush);
    MPI_Test(&flush, &flushed, MPI_STATUS_IGNORE);
    CHECK(!flushed);
    MPI_Recv(data, sizeof data, MPI_BYTE, rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    void *address;
    int size;
    MPI_Comm_detach_buffer(comm, &address, &size);
    CHECK(address == space && size == (int)sizeof space);
    MPI_Comm_free(&comm);
}

static void errors_in_statuses(void)
{
    int values[2] = {1, 2};
    int in[2];
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Isend(values, 2, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]);
    requests[2] = MPI_REQUEST_NULL;
    CHECK_CLASS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_CLASS(statuses[2].MPI_ERROR, MPI_SUCCESS);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_TAG = 9;
    return MPI_Status_set_elements(status, MPI_INT, 4);
}

static int count_call(void *state)
{
    ++*(int *)state;
    return MPI_SUCCESS;
}

static void generalized_requests(void)
{
    int frees = 0;
    int count;
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(query, count_call, NULL, &frees, &request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_TAG == 9 && count == 4 && frees == 1);

    MPI_Grequest_start(query, count_call, NULL, &frees, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK_EQUAL(frees, 1);
    MPI_Grequest_complete(copy);
    CHECK_EQUAL(frees, 2);
}

int main(void)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    other = size - 1 - rank;
    null_peers();
    buffers_have_limits();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int bytes = 0; bytes < 2000000; bytes = 13 * bytes + 5)
        cancelled_sends_never_arrive(bytes);
    objects_outlive_their_handles();
    eager_sends_need_no_receive();
    errors_in_statuses();
    generalized_requests();
    return MPI_Finalize();
}
