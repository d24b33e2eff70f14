/* Rows of messages between two ranks. */
#include "benchmark.h"

#include <pthread.h>
#include <stdlib.h>

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

enum {
    WINDOW = 64,
    THREADS = 2,
    DEPTH = 4096,
    WORKING_SET = 4 << 20
};

static void send_out(const struct trial *trial)
{
    MPI_Send(trial->out, trial->count, trial->type, trial->partner, 0, MPI_COMM_WORLD);
}

static void receive_in(const struct trial *trial)
{
    MPI_Recv(trial->in, trial->count, trial->type, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 waits until its partner has come here. */
static void await_partner(const struct trial *trial, MPI_Comm comm)
{
    if (trial->rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, trial->partner, 0, comm, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, trial->partner, 0, comm);
}

void repeat_pingpong(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        if (trial->rank != 0)
            receive_in(trial);
        send_out(trial);
        if (trial->rank == 0)
            receive_in(trial);
    }
}

static void repeat_ssend(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        if (trial->rank != 0)
            receive_in(trial);
        MPI_Ssend(trial->out, trial->count, trial->type, trial->partner, 0, MPI_COMM_WORLD);
        if (trial->rank == 0)
            receive_in(trial);
    }
}

VECTORISED static void fill_words(void *memory, size_t bytes, uint64_t stamp)
{
    uint64_t *words = memory;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = stamp;
}

VECTORISED static bool all_words_are(const void *memory, size_t bytes, uint64_t stamp)
{
    const uint64_t *words = memory;
    uint64_t wrong = 0;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        wrong |= words[i] ^ stamp;
    return wrong == 0;
}

static void repeat_touched(struct trial *trial, long iterations)
{
    for (long i = 0; i < 2 * iterations; i++) {
        uint64_t stamp = (uint64_t)++trial->turn;
        if ((i % 2 == 0) == (trial->rank == 0)) {
            fill_words(trial->out, (size_t)trial->bytes, stamp);
            send_out(trial);
        } else {
            receive_in(trial);
            require(all_words_are(trial->in, (size_t)trial->bytes, stamp),
                    "a message arrived with wrong data");
        }
    }
}

static void repeat_evict(struct trial *trial, long iterations)
{
    static uint64_t working_set[WORKING_SET / sizeof(uint64_t)];
    for (long i = 0; i < iterations; i++) {
        uint64_t stamp = (uint64_t)++trial->turn;
        fill_words(working_set, WORKING_SET, stamp);
        repeat_pingpong(trial, 1);
        double start = now();
        bool intact = all_words_are(working_set, WORKING_SET, stamp);
        trial->own_seconds += now() - start;
        require(intact, "the working set was overwritten");
    }
}

struct stream {
    const struct trial *trial;
    MPI_Comm comm;
    size_t offset;
    long windows;
};

static void *run_stream(void *argument)
{
    const struct stream *stream = argument;
    const struct trial *trial = stream->trial;
    MPI_Request requests[WINDOW];
    for (long window = 0; window < stream->windows; window++) {
        for (int i = 0; i < WINDOW; i++) {
            size_t at = stream->offset + (size_t)i * (size_t)trial->bytes;
            if (trial->rank == 0)
                MPI_Isend(trial->out + at, trial->bytes, MPI_BYTE, trial->partner, 1, stream->comm,
                          &requests[i]);
            else
                MPI_Irecv(trial->in + at, trial->bytes, MPI_BYTE, trial->partner, 1, stream->comm,
                          &requests[i]);
        }
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        await_partner(trial, stream->comm);
    }
    return NULL;
}

static void prepare_stream(struct trial *trial)
{
    allocate_buffers(trial, WINDOW * (size_t)trial->bytes);
}

static void repeat_stream(struct trial *trial, long iterations)
{
    run_stream(&(struct stream){trial, MPI_COMM_WORLD, 0, iterations});
}

static void prepare_threads(struct trial *trial)
{
    allocate_buffers(trial, (size_t)trial->bytes * THREADS * WINDOW);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &trial->comms[i]);
}

static void repeat_threads(struct trial *trial, long iterations)
{
    struct stream streams[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        streams[i] =
            (struct stream){trial, trial->comms[i], (size_t)trial->bytes * WINDOW * (size_t)i, iterations};
        require(pthread_create(&threads[i], NULL, run_stream, &streams[i]) == 0, "cannot start a thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void finish_threads(struct trial *trial)
{
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&trial->comms[i]);
}

static void prepare_deep(struct trial *trial)
{
    allocate_buffers(trial, DEPTH * (size_t)trial->bytes);
}

static void repeat_deep(struct trial *trial, long iterations)
{
    static MPI_Request requests[DEPTH];
    for (long i = 0; i < iterations; i++) {
        if (trial->rank == 0) {
            await_partner(trial, MPI_COMM_WORLD);
            for (int tag = DEPTH - 1; tag >= 0; tag--)
                MPI_Send(trial->out, trial->bytes, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD);
        } else {
            for (int tag = 0; tag < DEPTH; tag++)
                MPI_Irecv(trial->in + (size_t)tag * (size_t)trial->bytes, trial->bytes, MPI_BYTE, 0, tag,
                          MPI_COMM_WORLD, &requests[tag]);
            await_partner(trial, MPI_COMM_WORLD);
            MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
        }
    }
}

static void meet_partner(const struct trial *trial)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, trial->partner, 1, NULL, 0, MPI_BYTE, trial->partner, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void repeat_busy_sender(struct trial *trial, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        meet_partner(trial);
        if (trial->rank == 0) {
            MPI_Request request;
            MPI_Isend(trial->out, trial->bytes, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, &request);
            compute_for(0.05);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            double start = now();
            receive_in(trial);
            trial->own_seconds += now() - start;
        }
    }
}

/* The receive is posted once a second message shows that the send has returned, or else late. The receiver
 * keeps calling MPI meanwhile, so the send can only be waiting for the receive itself. */
static void repeat_late_receiver(struct trial *trial, long iterations)
{
    enum {
        STARTED = 2,
        RETURNED
    };
    for (long i = 0; i < iterations; i++) {
        if (trial->rank == 0) {
            double start = now();
            MPI_Send(NULL, 0, MPI_BYTE, trial->partner, STARTED, MPI_COMM_WORLD);
            send_out(trial);
            trial->own_seconds += now() - start;
            MPI_Send(NULL, 0, MPI_BYTE, trial->partner, RETURNED, MPI_COMM_WORLD);
        } else {
            MPI_Recv(NULL, 0, MPI_BYTE, 0, STARTED, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            double deadline = now() + LATE_RECEIVER_SECONDS;
            for (int returned = 0; !returned && now() < deadline;)
                MPI_Iprobe(0, RETURNED, MPI_COMM_WORLD, &returned, MPI_STATUS_IGNORE);
            receive_in(trial);
            MPI_Recv(NULL, 0, MPI_BYTE, 0, RETURNED, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        await_partner(trial, MPI_COMM_WORLD);
    }
}

const struct row message_rows[] = {
    {"pingpong", 8, 2, ROW_PAIR, prepare_bytes, repeat_pingpong, NULL,
     "MPI_Send and MPI_Recv, half a round trip"},
    {"touched", 4096, 2, ROW_PAIR, prepare_bytes, repeat_touched, NULL,
     "ping-pong of data that the sender has just written and the receiver reads"},
    {"evict", 32 << 20, 1, ROW_PAIR | ROW_OWN_CLOCK, prepare_bytes, repeat_evict, NULL,
     "rereading a 4 MiB working set after a round trip"},
    {"ssend", 1, 2, ROW_PAIR, prepare_bytes, repeat_ssend, NULL, "ping-pong with MPI_Ssend"},
    {"stream", 8, WINDOW, ROW_PAIR, prepare_stream, repeat_stream, NULL,
     "windows of 64 MPI_Isend and MPI_Irecv, per message"},
    {"threads", 8, THREADS *WINDOW, ROW_PAIR | ROW_THREADS, prepare_threads, repeat_threads, finish_threads,
     "two threads a rank stream on their own communicators, per message"},
    {"deep", 4, DEPTH, ROW_PAIR, prepare_deep, repeat_deep, NULL,
     "4,096 posted tags matched in reverse, per message"},
    {"busy_sender", 4 << 20, 1, ROW_PAIR | ROW_OWN_CLOCK, prepare_bytes, repeat_busy_sender, NULL,
     "MPI_Recv while the sender computes for 50 ms after MPI_Isend"},
    {"late_receiver", 65536, 1, ROW_PAIR | ROW_OWN_CLOCK, prepare_bytes, repeat_late_receiver, NULL,
     "MPI_Send before its receive is posted: 5 ms if it waits for that"},
    {0},
};
