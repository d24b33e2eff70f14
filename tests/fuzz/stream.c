/* What a caller may say to the stream transport. The first byte chooses how much of the handshake the fuzzer
 * does with the right key, and the second how the rest is cut into writes. Nothing may be delivered without
 * the key. */
#include "base/settings.h"
#include "boot/boot.h"
#include "transport/tcp/private.h"

#include <setjmp.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum knowledge {
    KNOWS_NOTHING,
    KNOWS_A_HELLO, /* as one who has recorded it does */
    KNOWS_THE_KEY
};

enum {
    BULK_LIMIT = 1 << 16
};

static jmp_buf on_loss;
static enum knowledge knowledge;
static char *bulk;
static volatile char last_byte;

static void deliver(UNUSED int process, const struct packet *packet, const void *payload)
{
    if (knowledge != KNOWS_THE_KEY || packet->length > PACKET_PAYLOAD_LIMIT)
        abort();
    if (packet->length)
        last_byte = ((const char *)payload)[packet->length - 1];
}

static void *place(UNUSED int process, UNUSED const struct packet *packet, int64_t bytes)
{
    if (knowledge != KNOWS_THE_KEY || bulk || bytes < 0)
        abort();
    return bulk = bytes <= BULK_LIMIT ? malloc(bytes) : NULL;
}

static void placed(UNUSED int process, UNUSED const struct packet *packet, UNUSED int64_t bytes)
{
    free(bulk);
    bulk = NULL;
}

static void sent(UNUSED void *token)
{
}

static void poll_within(UNUSED int64_t nanoseconds)
{
}

static void lost(UNUSED int process, UNUSED const char *reason)
{
    longjmp(on_loss, 1);
}

static void start(void)
{
    static struct counters counters;
    static const struct network_user user = {deliver,     place, placed, sent,
                                             poll_within, lost,  NULL,   &counters};
    static struct shm_header header;
    static struct shm_rank own;
    segment = (struct shm_segment){.header = &header, .ranks = &own, .own = &own};
    job = (struct job){.size = 1, .local_count = 1, .id = random_digest().words[0], .secret = {1, 2, 3}};
    if (settings_load(false) || tcp_start(&user) || listen_on_unix_socket())
        abort();
    /* Made while it is not a rank, so that no launcher is asked for its card. */
    peer_of(1)->needs_leases = true;
    job.size = 2;
}

/* Preparing to sleep makes the next poll look at every socket. */
static void settle(void)
{
    do
        tcp_network.prepare_sleep();
    while (tcp_network.poll());
}

static void say(int caller, const void *data, size_t bytes)
{
    send(caller, data, bytes, MSG_NOSIGNAL);
    settle();
}

static void shake_hands(int caller)
{
    struct transcript said = {.hello = {WIRE_MAGIC, {job.id, 1, 2}, peer_own_name()}};
    said.hello.proof = siphash(tcp_job_key(), &said, offsetof(struct transcript, hello.proof));
    say(caller, &said.hello, sizeof said.hello);
    if (recv(caller, &said.challenge, sizeof said.challenge, 0) != sizeof said.challenge)
        abort();
    if (knowledge != KNOWS_THE_KEY)
        return;
    said.proof = siphash(tcp_job_key(), &said, offsetof(struct transcript, proof));
    say(caller, &said.proof, sizeof said.proof);
    if (peer_of(1)->state != PEER_OPEN)
        abort();

    /* Something for the caller's grants to release. */
    static char data[2 * BULK_LIMIT];
    tcp_network.send_bulk(1, &(struct packet){0}, data, PACKET_PAYLOAD_LIMIT + 1, NULL);
    tcp_network.send(1, &(struct packet){.length = 100}, &(struct iovec){data, 100}, 1);
    tcp_network.send_bulk(1, &(struct packet){0}, data, sizeof data, NULL);
}

static void speak(int caller, const uint8_t *data, size_t size, size_t step)
{
    if (knowledge != KNOWS_NOTHING)
        shake_hands(caller);
    for (size_t position = 0; position < size; position += step)
        say(caller, data + position, size - position < step ? size - position : step);
    if (knowledge != KNOWS_THE_KEY && tcp.open_count)
        abort();
}

static void forget_caller(void)
{
    struct peer *peer = peer_of(1);
    tcp.in_poll = false;
    peer->said_goodbye = true;
    if (peer->connection)
        health_note_end(peer, 0);
    settle();
    if (tcp.handshake_count || tcp.open_count || tcp.busy_outputs)
        abort();
    peer->state = PEER_IDLE;
    peer->lease.terms = (struct terms){FIRST_ALLOWANCE, FIRST_WINDOW};
    placed(1, NULL, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!tcp.user)
        start();
    struct endpoint endpoint = endpoint_of_process(job.id, 0);
    if (size < 2)
        return 0;
    int caller = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (caller < 0 || connect(caller, &endpoint.any, endpoint.length))
        abort();
    knowledge = (enum knowledge)smaller(data[0] % 8, KNOWS_THE_KEY);
    if (!setjmp(on_loss))
        speak(caller, data + 2, size - 2, data[1] ? data[1] : size);
    close(caller);
    forget_caller();
    return 0;
}
