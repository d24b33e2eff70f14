/* Finds the address at which a peer answers. Its endpoints are tried in turn, round after round, each a
 * moment after the last or as soon as that fails. An attempt that has connected is never given up, because
 * the peer may be computing; but it holds up no other, because it may have reached a silent stranger. */
#include "transport/tcp/private.h"

#include "base/memory.h"
#include "base/observer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Both double with each round, up to a second. */
#define PAUSE_AFTER_SILENCE (50 * MILLISECOND)
#define PAUSE_AFTER_FAILURE MILLISECOND

/* How long refusals are tried again: the peer may be about to learn of this job, or crowded by strangers. */
#define REFUSAL_LIMIT (5 * SECOND)
#define VISIT_REFUSAL_LIMIT (200 * MILLISECOND)

struct dial {
    int count, next, round;
    int64_t started, deadline;
    struct invitation invitation; /* its number is 0 if there is none */
    int errors[CARD_ADDRESS_LIMIT];
    struct endpoint endpoints[CARD_ADDRESS_LIMIT];
};

static int64_t pause_in_round(const struct dial *dial, int64_t first)
{
    return smaller(first << smaller(dial->round, 10), SECOND);
}

/* The attempt at this endpoint, or NULL. */
static struct connection *find_attempt(struct peer *peer, int endpoint)
{
    for (struct link *link = peer->attempts.next; link != &peer->attempts; link = link->next) {
        struct connection *attempt = CONTAINER_OF(link, struct connection, link);
        if (attempt->handshake->endpoint == endpoint)
            return attempt;
    }
    return NULL;
}

static bool has_connected_attempt(struct peer *peer)
{
    for (struct link *link = peer->attempts.next; link != &peer->attempts; link = link->next)
        if (CONTAINER_OF(link, struct connection, link)->phase != PHASE_CONNECTING)
            return true;
    return false;
}

static void attempt_endpoint(struct peer *peer, int index)
{
    struct dial *dial = peer->dial;
    struct connection *attempt = find_attempt(peer, index);
    if (attempt && attempt->phase != PHASE_CONNECTING)
        return;
    /* The kernel would wait a second before it repeats a lost SYN. */
    if (attempt)
        connection_close(attempt);

    const struct endpoint *endpoint = &dial->endpoints[index];
    int dialler = socket_create(endpoint->any.sa_family);
    if (dialler < 0 || (connect(dialler, &endpoint->any, endpoint->length) && errno != EINPROGRESS)) {
        dial_note_failure(peer, index, errno);
        if (dialler >= 0)
            close(dialler);
        return;
    }
    attempt = connection_create(dialler, PHASE_CONNECTING, endpoint->any.sa_family != AF_UNIX);
    attempt->peer = peer;
    attempt->handshake->endpoint = index;
    list_append(&peer->attempts, &attempt->link);
    handshake_begin_dialled(attempt, dial->invitation.number ? &dial->invitation : NULL);
}

static char *describe_failure(const struct dial *dial)
{
    if (dial->count == 0)
        return copy_of_text("it has no address that leads to it from here; see TERN_INTERFACES");
    char *text = copy_of_text("cannot connect:");
    for (int i = 0; i < dial->count; i++) {
        char address[ADDRESS_TEXT_BYTES];
        endpoint_format(&dial->endpoints[i], address);
        char *longer = format_text("%s %s: %s;", text, address,
                                   dial->errors[i] ? strerror(dial->errors[i]) : "not admitted");
        free(text);
        text = longer;
    }
    char *whole = format_text("%s it has ended, or a link or a firewall is in the way", text);
    free(text);
    return whole;
}

static void give_up(struct peer *peer)
{
    peer_set_failure(peer, describe_failure(peer->dial));
    dial_end(peer, -1);
    peer->state = PEER_IDLE;
    /* Nothing waits for a background connection or a visit. */
    if (!output_is_empty(&peer->output))
        health_lose(peer);
}

void dial_on_timer(struct peer *peer, int64_t now)
{
    struct dial *dial = peer->dial;
    if (has_connected_attempt(peer))
        dial->deadline = larger(dial->deadline, now + 2 * SECOND);
    if (now > dial->deadline || dial->count == 0) {
        give_up(peer);
        return;
    }
    int index = dial->next;
    peer_set_timer(peer, now + pause_in_round(dial, PAUSE_AFTER_SILENCE));
    dial->next = (index + 1) % dial->count;
    dial->round += dial->next == 0;
    attempt_endpoint(peer, index);
}

void dial_start(struct peer *peer, const struct invitation *invitation)
{
    struct dial *dial = NEW(struct dial);
    int64_t now = clock_now();
    dial->count = peer_endpoints(peer, dial->endpoints);
    dial->started = now;
    dial->deadline = now + SILENCE_LIMIT;
    for (int i = 0; i < dial->count; i++)
        dial->errors[i] = ETIMEDOUT;
    if (invitation)
        dial->invitation = *invitation;
    peer->dial = dial;
    peer->state = PEER_DIALLING;
    if (dial->count)
        dial_on_timer(peer, now);
    else
        peer_set_timer(peer, now);
}

void dial_note_failure(struct peer *peer, int endpoint, int error)
{
    struct dial *dial = peer->dial;
    int64_t now = clock_now();
    dial->errors[endpoint] = error;
    if (list_is_empty(&peer->attempts) && dial->next == 0) {
        bool is_visit = dial->invitation.number;
        if (error == ECONNREFUSED || (is_visit && (error == 0 || error == ECONNRESET)))
            dial->deadline = smaller(dial->deadline, now + (is_visit ? VISIT_REFUSAL_LIMIT : REFUSAL_LIMIT));
    }
    peer_set_timer(peer, dial->next ? now : now + pause_in_round(dial, PAUSE_AFTER_FAILURE));
}

void dial_end(struct peer *peer, int endpoint)
{
    while (!list_is_empty(&peer->attempts))
        connection_close(CONTAINER_OF(peer->attempts.next, struct connection, link));
    if (endpoint >= 0 && peer->dial->count > 1)
        card_note_success(&peer->dial->endpoints[endpoint]);
    if (peer->dial && !peer->failure && !output_is_empty(&peer->output))
        OBSERVE(connected, peer->process, clock_now() - peer->dial->started);
    free(peer->dial);
    peer->dial = NULL;
    list_leave(&peer->timer_link);
}
