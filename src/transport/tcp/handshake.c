/* The handshake of wire.h. Both ends may dial at once, and at several addresses. The end with the lower name
 * chooses the first connection that is proved, and no frame is written before that choice, so none can be
 * reordered. */
#include "transport/tcp/private.h"

#include "boot/boot.h"

#include <errno.h>
#include <string.h>

/* Each proof covers a different length of the transcript, so none can stand in for another. */
static struct digest proof_for(const struct handshake *handshake, const struct digest *field)
{
    const char *start = (const char *)&handshake->transcript;
    return siphash(handshake->key, start, (size_t)((const char *)field - start));
}

static bool is_proved(const struct handshake *handshake, const struct digest *field)
{
    return digests_are_equal(*field, proof_for(handshake, field));
}

/* A background connection that cannot be made is harmless, since a firewall may be the cause. But a host that
 * took the call and then fell silent is lost, and under libfabric nothing else may be watching it. */
static void give_up(struct connection *connection, int error)
{
    struct peer *peer = connection->peer;
    int endpoint = connection->handshake->endpoint;
    bool had_connected = connection->phase != PHASE_CONNECTING;
    connection_close(connection);
    if (endpoint < 0)
        return;
    if (had_connected && health_means_silence(error) && peer->process < job.size) {
        dial_end(peer, -1);
        health_lose_to_silence(peer);
    } else {
        dial_note_failure(peer, endpoint, error);
    }
}

/* A new connection has room for any of these messages. */
static bool say(struct connection *connection, const void *message, size_t bytes)
{
    ssize_t sent = send(connection->socket, message, bytes, MSG_NOSIGNAL);
    if (sent == (ssize_t)bytes)
        return true;
    if (sent < 0 && errno == EAGAIN && connection->phase == PHASE_CONNECTING)
        connection_await_room(connection, true);
    else
        give_up(connection, sent < 0 ? errno : 0);
    return false;
}

/* True once the whole message has come. Reads nothing past it. */
static bool hear(struct connection *connection, void *message, int bytes)
{
    struct handshake *handshake = connection->handshake;
    ssize_t got =
        recv(connection->socket, (char *)message + handshake->received, bytes - handshake->received, 0);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            give_up(connection, got == 0 ? 0 : errno);
        return false;
    }
    handshake->received = (handshake->received + (int)got) % bytes;
    return handshake->received == 0;
}

static bool is_chooser(const struct peer *peer)
{
    struct wire_name own = peer_own_name();
    return own.job != peer->name.job ? own.job < peer->name.job : own.rank < peer->name.rank;
}

static void conclude(struct connection *connection)
{
    struct peer *peer = connection->peer;
    connection->phase = PHASE_AWAIT_CHOICE;
    if (!is_chooser(peer))
        return;
    if (peer->state != PEER_IDLE && peer->state != PEER_DIALLING)
        give_up(connection, 0);
    else if (say(connection, &(char){WIRE_CHOICE}, 1))
        peer_adopt(peer, connection);
}

static void say_hello(struct connection *connection)
{
    if (say(connection, &connection->handshake->transcript.hello, sizeof(struct hello))) {
        connection->phase = PHASE_AWAIT_CHALLENGE;
        connection_await_room(connection, false);
    }
}

void handshake_begin_dialled(struct connection *connection, const struct invitation *invitation)
{
    struct handshake *handshake = connection->handshake;
    struct hello *hello = &handshake->transcript.hello;
    *hello = (struct hello){WIRE_MAGIC, peer_own_name(), connection->peer->name, .nonce = random_digest()};
    if (invitation) {
        hello->invitation = invitation->number;
        handshake->key = invitation->key;
    } else {
        peer_find_key(hello->to.job, &handshake->key);
    }
    hello->proof = proof_for(handshake, &hello->proof);
    say_hello(connection);
}

static bool find_key_for(const struct hello *hello, struct digest *key)
{
    struct wire_name own = peer_own_name(), from = hello->from;
    if (hello->magic != WIRE_MAGIC || memcmp(&hello->to, &own, sizeof own) != 0 || from.rank < 0 ||
        from.rank >= from.job_size)
        return false;
    if (from.job == own.job && (hello->invitation || from.job_size != own.job_size || from.rank == own.rank))
        return false;
    if (!hello->invitation)
        return peer_find_key(from.job, key);
    struct invitation invitation = {.number = hello->invitation};
    bool is_open = tcp.directory && tcp.directory->find_invitation(&invitation);
    *key = invitation.key;
    return is_open;
}

static void answer_hello(struct connection *connection)
{
    struct handshake *handshake = connection->handshake;
    struct transcript *transcript = &handshake->transcript;
    if (!find_key_for(&transcript->hello, &handshake->key) ||
        !is_proved(handshake, &transcript->hello.proof)) {
        give_up(connection, 0);
        return;
    }
    transcript->challenge.nonce = random_digest();
    transcript->challenge.proof = proof_for(handshake, &transcript->challenge.proof);
    if (say(connection, &transcript->challenge, sizeof transcript->challenge))
        listen_note_hello(connection);
}

static void answer_challenge(struct connection *connection)
{
    struct handshake *handshake = connection->handshake;
    struct transcript *transcript = &handshake->transcript;
    if (!is_proved(handshake, &transcript->challenge.proof)) {
        give_up(connection, 0);
        return;
    }
    transcript->proof = proof_for(handshake, &transcript->proof);
    if (say(connection, &transcript->proof, sizeof transcript->proof))
        conclude(connection);
}

static void answer_proof(struct connection *connection)
{
    struct handshake *handshake = connection->handshake;
    if (!is_proved(handshake, &handshake->transcript.proof)) {
        give_up(connection, 0);
        return;
    }
    listen_forget(connection);
    connection->peer = peer_of_name(handshake->transcript.hello.from);
    list_append(&connection->peer->attempts, &connection->link);
    conclude(connection);
}

static void answer_choice(struct connection *connection, char choice)
{
    struct peer *peer = connection->peer;
    if (choice == WIRE_CHOICE && (peer->state == PEER_IDLE || peer->state == PEER_DIALLING))
        peer_adopt(peer, connection);
    else
        give_up(connection, 0);
}

void handshake_advance(struct connection *connection)
{
    struct transcript *transcript = &connection->handshake->transcript;
    char choice = 0;
    if (connection->phase == PHASE_CONNECTING)
        say_hello(connection);
    else if (connection->phase == PHASE_AWAIT_HELLO &&
             hear(connection, &transcript->hello, sizeof transcript->hello))
        answer_hello(connection);
    else if (connection->phase == PHASE_AWAIT_CHALLENGE &&
             hear(connection, &transcript->challenge, sizeof transcript->challenge))
        answer_challenge(connection);
    else if (connection->phase == PHASE_AWAIT_PROOF &&
             hear(connection, &transcript->proof, sizeof transcript->proof))
        answer_proof(connection);
    else if (connection->phase == PHASE_AWAIT_CHOICE && hear(connection, &choice, 1))
        answer_choice(connection, choice);
}
