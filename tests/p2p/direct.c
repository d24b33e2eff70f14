/* Messages that the kernel copies once: random traffic with late and cancelled ends, then the same while the
 * kernel refuses first writing and then reading. Both ranks draw the same plan. */
// ranks: 2
// env: TERN_DIRECT=always TERN_FAKE_CORES=2
// env: TERN_DIRECT=always TERN_WAIT=sleep
// env: TERN_DIRECT=always TERN_UNEXPECTED_LIMIT=100K TERN_HELPER=off
// env: TERN_DIRECT=timed TERN_FAKE_CORES=2
// env: TERN_FAKE_FAR=on TERN_FAKE_CORES=2 TERN_STREAMING_COPY=1M
// env: TERN_DIRECT=never
#include <mpi.h>

#include "counter.h"
#include "pattern.h"
#include "refuse.h"

#include <signal.h>
#include <string.h>
#include <sys/uio.h>

enum {
    EAGER_BYTES = 64 << 10,
    MOST_AT_ONCE = 6,
    GUARD = 0xA5
};

static int rank, other, other_pid;
static uint64_t seed = 2027;
static sigset_t go_on;

static int draw(int limit)
{
    return random_below(&seed, limit);
}

static void dawdle(int microseconds)
{
    for (double end = MPI_Wtime() + microseconds * 1e-6; MPI_Wtime() < end;)
        continue;
}

struct message {
    int sender, bytes, seed;
    bool is_strided, is_cancelled;
    unsigned char *data;
};

static void start(struct message *message, int tag, bool is_synchronous, MPI_Request *request)
{
    if (rank == message->sender) {
        (is_synchronous ? MPI_Issend : MPI_Isend)(message->data, message->bytes, MPI_BYTE, other, tag,
                                                  MPI_COMM_WORLD, request);
        if (message->is_cancelled)
            MPI_Cancel(request);
        return;
    }
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_BYTE, 0, message->is_strided ? 2 : 1, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(message->data, message->bytes, type, other, tag, MPI_COMM_WORLD, request);
    MPI_Type_free(&type);
}

static void check_arrival(struct message *message)
{
    size_t span = (size_t)message->bytes << message->is_strided;
    CHECK_EQUAL(message->data[span], GUARD);
    for (size_t i = 0; message->is_strided && i < span / 2; i++) {
        CHECK_EQUAL(message->data[2 * i + 1], GUARD);
        message->data[i] = message->data[2 * i];
    }
    pattern_check(message->data, message->seed, message->bytes);
}

/* A send that was cancelled in time is made again, so every receive gets its message. */
static void finish_send(struct message *message, int tag, MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    if (cancelled)
        MPI_Send(message->data, message->bytes, MPI_BYTE, other, tag, MPI_COMM_WORLD);
    memset(message->data, 0, message->bytes);
}

static void random_round(void)
{
    static const int limits[] = {100, EAGER_BYTES / 2, EAGER_BYTES / 2, 300000, 2500000};
    struct message messages[MOST_AT_ONCE];
    MPI_Request requests[MOST_AT_ONCE];
    int count = 1 + draw(MOST_AT_ONCE);
    for (struct message *message = messages; message < messages + count; message++) {
        int kind = draw(COUNT_OF(limits));
        message->bytes = (kind ? EAGER_BYTES / 2 : 0) + 1 + draw(limits[kind]);
        message->sender = draw(2);
        message->seed = draw(1000);
        message->is_strided = draw(6) == 0;
        message->is_cancelled = draw(8) == 0;
        size_t span = 2 * (size_t)message->bytes + 1;
        message->data = rank == message->sender ? pattern_make(message->seed, message->bytes)
                                                : memset(malloc(span), GUARD, span);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        int late_rank = draw(4), delay = draw(12), found;
        if (rank == late_rank) {
            dawdle(delay);
            MPI_Iprobe(other, i, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
        start(&messages[i], i, draw(4) == 0, &requests[i]);
    }
    for (int i = 0; i < count; i++) {
        if (rank == messages[i].sender) {
            finish_send(&messages[i], i, &requests[i]);
        } else {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            check_arrival(&messages[i]);
        }
        free(messages[i].data);
    }
}

/* An operand must be added once, however often it has to be fetched. */
static void reduce_in_place(void)
{
    static int values[EAGER_BYTES / sizeof(int)];
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = i + rank;
    MPI_Reduce(rank ? values : MPI_IN_PLACE, values, COUNT_OF(values), MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < COUNT_OF(values); i++)
        CHECK_EQUAL(values[i], 2 * i + 1);
}

/* The receiver stays outside MPI until the sender has overwritten its buffer. */
static void eager_send_needs_no_receive(void)
{
    /* libfabric moves nothing unless some thread of the receiver polls. */
    const char *transports = getenv("TERN_TRANSPORTS");
    if (transports && strstr(transports, "ofi") && getenv("TERN_HELPER"))
        return;
    unsigned char *data = pattern_make(rank, EAGER_BYTES);
    int received;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Send(data, EAGER_BYTES, MPI_BYTE, other, 0, MPI_COMM_WORLD);
        memset(data, 0, EAGER_BYTES);
        kill(other_pid, SIGUSR1);
    } else {
        sigwait(&go_on, &received);
        MPI_Recv(data, EAGER_BYTES, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pattern_check(data, other, EAGER_BYTES);
    }
    free(data);
}

/* Enough for the timed choice to try one copy and to settle on either way. */
static void same_buffer_again_and_again(int bytes)
{
    unsigned char *out = pattern_make(rank, bytes), *in = malloc(bytes);
    for (int turn = 0; turn < 400; turn++) {
        if (turn % 2 == rank) {
            out[bytes - 1] = (unsigned char)turn;
            MPI_Send(out, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(in, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQUAL(in[bytes - 1], turn % 256);
        }
    }
    pattern_check(in, other, bytes - 1);
    free(in);
    free(out);
}

static bool can_read_other(void)
{
    struct iovec own = {&rank, sizeof rank}, theirs;
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, other, 0, &theirs, sizeof theirs, MPI_BYTE, other, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int value = -1;
    return process_vm_readv(other_pid, &(struct iovec){&value, sizeof value}, 1, &theirs, 1, 0) > 0;
}

static bool can_copy_once(bool is_asked_for)
{
    int can = can_read_other() && is_asked_for && !getenv("TERN_TRANSPORTS");
    MPI_Allreduce(MPI_IN_PLACE, &can, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return can;
}

/* By both ranks together. */
static long long copied_once(void)
{
    long long copied = counter("one_copy_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_Allreduce(MPI_IN_PLACE, &copied, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    return copied;
}

/* Between them the ranks copy each byte once, unless the kernel or the transport has no way to. */
static void copies_are_counted(void)
{
    enum {
        BYTES = 3000001
    };
    const char *choice = getenv("TERN_DIRECT");
    if (!can_copy_once(choice && strcmp(choice, "always") == 0))
        return;
    unsigned char *data = pattern_make(rank, BYTES);
    long long before = copied_once();
    MPI_Bcast(data, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK_EQUAL(copied_once() - before, BYTES);
    pattern_check(data, 0, BYTES);
    free(data);
}

/* Whichever way then wins, long messages between far cores get a try at one copy. */
static void far_ranks_try_one_copy(int bytes)
{
    if (!can_copy_once(getenv("TERN_FAKE_FAR")))
        return;
    long long before = copied_once();
    same_buffer_again_and_again(bytes);
    CHECK(copied_once() - before >= 2LL * bytes);
}

static void run_all(int rounds)
{
    eager_send_needs_no_receive();
    for (int round = 0; round < rounds; round++) {
        random_round();
        reduce_in_place();
    }
    same_buffer_again_and_again(EAGER_BYTES);
    same_buffer_again_and_again(3 * EAGER_BYTES + 5);
}

int main(void)
{
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go_on, NULL);
    int provided;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    int pid = getpid();
    MPI_Sendrecv(&pid, 1, MPI_INT, other, 0, &other_pid, 1, MPI_INT, other, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    copies_are_counted();
    far_ranks_try_one_copy(600001);
    far_ranks_try_one_copy(1200001);
    run_all(100);
    CHECK(refuse_system_call(SYS_process_vm_writev));
    run_all(20);
    CHECK(refuse_system_call(SYS_process_vm_readv));
    run_all(20);
    return MPI_Finalize();
}
