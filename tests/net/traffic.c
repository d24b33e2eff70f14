/* Seeded traffic between all pairs, of sizes around every limit of the networks. All ranks start at once, so
 * connections are made from both ends together, and each pair's messages must still arrive whole and in
 * order. */
// ranks: 2
// env: ranks=5 TERN_TRANSPORTS=tcp TERN_PRECONNECT=none
// env: ranks=4 TERN_TRANSPORTS=tcp TERN_PRECONNECT=all
// env: ranks=3 TERN_TRANSPORTS=tcp TERN_HELPER=off
#include "check.h"

#include <mpi.h>

enum {
    ROUNDS = 6,
    MESSAGES = 24 /* for each pair in a round */
};

struct message {
    unsigned char *data;
    int bytes;
    uint64_t seed;
};

static struct message describe(int round, int source, int destination, int index)
{
    static const int sizes[] = {0, 1, 8, 8, 40, 1400, 4096, 16360, 16384, 32768, 65536, 70000, 300000};
    struct message message = {.seed = ((round * 1000ULL + source) * 1000 + destination) * 1000 + index};
    message.bytes = sizes[random_below(&message.seed, COUNT_OF(sizes))] + random_below(&message.seed, 2);
    message.data = malloc(message.bytes + 1);
    CHECK(message.data);
    return message;
}

static unsigned char byte_at(const struct message *message, int position)
{
    return (unsigned char)(message->seed + position + position / 251);
}

static void exchange(int round, int rank, int size)
{
    int count = size * MESSAGES;
    struct message *out = calloc(count, sizeof *out), *in = calloc(count, sizeof *in);
    MPI_Request *sends = calloc(count, sizeof(MPI_Request)), *receives = calloc(count, sizeof(MPI_Request));
    CHECK(out && in && sends && receives);
    for (int i = 0; i < count; i++) {
        out[i] = describe(round, rank, i % size, i / size);
        for (int position = 0; position < out[i].bytes; position++)
            out[i].data[position] = byte_at(&out[i], position);
        MPI_Isend(out[i].data, out[i].bytes, MPI_BYTE, i % size, 0, MPI_COMM_WORLD, &sends[i]);
    }
    for (int i = 0; i < count; i++) {
        in[i] = describe(round, i % size, rank, i / size);
        MPI_Irecv(in[i].data, in[i].bytes + 1, MPI_BYTE, i % size, 0, MPI_COMM_WORLD, &receives[i]);
    }
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        int bytes, wrong = 0;
        MPI_Wait(&receives[i], &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        CHECK_EQUAL(bytes, in[i].bytes);
        for (int position = 0; position < bytes; position++)
            wrong += in[i].data[position] != byte_at(&in[i], position);
        CHECK_EQUAL(wrong, 0);
        free(in[i].data);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++)
        free(out[i].data);
    free(out);
    free(in);
    free(sends);
    free(receives);
}

int main(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < ROUNDS; round++)
        exchange(round, rank, size);
    MPI_Finalize();
    return 0;
}
