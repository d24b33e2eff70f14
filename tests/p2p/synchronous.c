/* A small synchronous send is over when its own message is matched, whatever else is outstanding, cancelled
 * or on another lane. Both ranks draw the same plan. */
// ranks: 2
// env: TERN_WAIT=sleep
// env: TERN_FAKE_FAR=on TERN_HELPER=off
#include <mpi.h>

#include "cancel.h"
#include "pattern.h"

#include <unistd.h>

enum {
    MOST_SENDS = 4,
    BLOCKING_TAG = MOST_SENDS
};

static MPI_Comm comms[2];
static int rank;
static uint64_t seed = 2027;

static void check_outstanding(MPI_Request sends[], const int is_over[], int count)
{
    for (int tag = 0; tag < count; tag++) {
        int flag;
        MPI_Request_get_status(sends[tag], &flag, MPI_STATUS_IGNORE);
        CHECK_EQUAL(flag, is_over[tag]);
    }
}

static void receive(int tag, MPI_Comm comm)
{
    int value = -1;
    if (random_below(&(uint64_t){seed}, 16) == 0)
        usleep(3000);
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, tag, comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, tag);
}

static void random_round(int sender)
{
    static const int values[] = {0, 1, 2, 3, BLOCKING_TAG};
    int count = 1 + random_below(&seed, MOST_SENDS), is_over[MOST_SENDS] = {0};
    MPI_Comm comm_of[MOST_SENDS];
    MPI_Request sends[MOST_SENDS];
    for (int tag = 0; tag < count; tag++) {
        comm_of[tag] = comms[random_below(&seed, 2)];
        if (rank == sender)
            MPI_Issend(&values[tag], 1, MPI_INT, 1 - rank, tag, comm_of[tag], &sends[tag]);
    }
    for (int left = count; left > 0;) {
        int tag = random_below(&seed, count), action = random_below(&seed, 4), index = -1;
        if (is_over[tag])
            continue;
        if (action == 0) {
            if (rank == sender)
                MPI_Ssend(&values[BLOCKING_TAG], 1, MPI_INT, 1 - rank, BLOCKING_TAG, comm_of[tag]);
            else
                receive(BLOCKING_TAG, comm_of[tag]);
        } else if (action == 1 && rank == sender) {
            CHECK(cancel_and_wait(&sends[tag]));
        } else if (action > 1 && rank == sender) {
            MPI_Waitany(count, sends, &index, MPI_STATUS_IGNORE);
            CHECK_EQUAL(index, tag);
        } else if (action > 1) {
            receive(tag, comm_of[tag]);
        }
        is_over[tag] = action != 0;
        left -= is_over[tag];
        if (rank == sender)
            check_outstanding(sends, is_over, count);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int round = 0; round < 500; round++)
        random_round(random_below(&seed, 2));
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
    return MPI_Finalize();
}
