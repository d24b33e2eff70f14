/* The processes that the transport knows, and the keys that their jobs prove. A peer is made on first use.
 *
 * Ranks of one job share a key derived from its secret. Each job also derives an X25519 key pair, so two
 * jobs that have been told each other's public keys, by whatever route, share a key that never travelled. */
#include "transport/tcp/private.h"

#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"

#include <string.h>

struct known_job {
    struct known_job *next;
    uint64_t id;
    struct digest key;
};

static struct known_job *known_jobs;
static struct peer **peers;
static int peer_capacity;

enum key_purpose {
    KEY_WITHIN_JOB,
    KEY_BETWEEN_JOBS,
    KEY_PRIVATE_LOW,
    KEY_PRIVATE_HIGH
};

static struct digest derive_key(const uint8_t secret[JOB_SECRET_BYTES], enum key_purpose purpose)
{
    struct digest halves[2];
    _Static_assert(sizeof halves == JOB_SECRET_BYTES && sizeof halves == X25519_BYTES, "two digests");
    memcpy(halves, secret, sizeof halves);
    return siphash(siphash(halves[0], &halves[1], sizeof halves[1]), &(uint8_t){(uint8_t)purpose}, 1);
}

static void multiply_by_private_key(uint8_t result[X25519_BYTES], const uint8_t point[X25519_BYTES])
{
    struct digest scalar[] = {derive_key(job.secret, KEY_PRIVATE_LOW),
                              derive_key(job.secret, KEY_PRIVATE_HIGH)};
    x25519(result, (const uint8_t *)scalar, point);
}

struct digest tcp_job_key(void)
{
    return derive_key(job.secret, KEY_WITHIN_JOB);
}

bool peer_find_key(uint64_t job_id, struct digest *key)
{
    if (job_id == job.id) {
        *key = tcp_job_key();
        return true;
    }
    for (const struct known_job *known = known_jobs; known; known = known->next) {
        if (known->id == job_id) {
            *key = known->key;
            return true;
        }
    }
    return false;
}

struct wire_name peer_own_name(void)
{
    return (struct wire_name){job.id, job.rank, job.size};
}

/* Without the helper, what waits for a lease would also wait for this rank's next MPI call. */
static void note_location(struct peer *peer, const struct card *card)
{
    peer->is_remote = card->stack != tcp.card.stack;
    peer->needs_leases = peer->is_remote && settings.leases && settings.helper;
}

static COLD struct peer *create_peer(int process)
{
    if (process >= peer_capacity) {
        int capacity = (int)larger(job.size, 2L * process + 1);
        peers = reallocate(peers, capacity * (int64_t)sizeof(struct peer *));
        memset(peers + peer_capacity, 0, (capacity - peer_capacity) * sizeof(struct peer *));
        peer_capacity = capacity;
    }
    struct peer *peer = NEW(struct peer);
    peer->process = process;
    struct card card;
    if (process < job.size) {
        peer->name = (struct wire_name){job.id, process, job.size};
        if (tcp_card_of(process, &card))
            note_location(peer, &card);
    }
    peer->lease.terms = (struct terms){FIRST_ALLOWANCE, FIRST_WINDOW};
    peer->lease.sent_under = FIRST_WINDOW;
    list_init(&peer->lease.held);
    list_init(&peer->lease.claim.link);
    list_init(&peer->grant.claim.link);
    list_init(&peer->attempts);
    list_init(&peer->timer_link);
    list_init(&peer->output.borrowed);
    list_init(&peer->output.link);
    peers[process] = peer;
    return peer;
}

struct peer *peer_of(int process)
{
    return likely(process < peer_capacity && peers[process]) ? peers[process] : create_peer(process);
}

struct peer *peer_of_name(struct wire_name name)
{
    struct peer *peer = peer_of(name.job == job.id ? name.rank : tcp.directory->process_of(name));
    peer->name = name;
    return peer;
}

bool tcp_card_of(int rank, struct card *card)
{
    char bytes[BOOT_CARD_BYTES] = {0};
    int length = boot_card_of(rank, bytes);
    memcpy(card, bytes, sizeof *card);
    return length > 0 && card_is_valid(card);
}

void tcp_card_extra_of(int rank, void *extra, size_t bytes)
{
    char card[BOOT_CARD_BYTES] = {0};
    boot_card_of(rank, card);
    memcpy(extra, card + sizeof(struct card), bytes);
}

int peer_endpoints(const struct peer *peer, struct endpoint endpoints[CARD_ADDRESS_LIMIT])
{
    if (peer->process < job.size) {
        struct card card;
        return tcp_card_of(peer->process, &card) ? card_endpoints(&tcp.card, &card, endpoints) : 0;
    }
    if (!peer->card)
        return 0;
    if (peer->card->stack != tcp.card.stack)
        return card_endpoints(&tcp.card, peer->card, endpoints);
    endpoints[0] = endpoint_of_process(peer->name.job, peer->name.rank);
    return 1;
}

void peer_set_timer(struct peer *peer, int64_t time)
{
    if (list_is_empty(&peer->timer_link))
        list_append(&tcp.timed, &peer->timer_link);
    peer->timer_at = time;
    tcp_wake_at(time);
}

void peer_set_failure(struct peer *peer, char *failure)
{
    free(peer->failure);
    peer->failure = failure;
}

void peer_adopt(struct peer *peer, struct connection *connection)
{
    int endpoint = connection->handshake->endpoint;
    connection_open(connection);
    dial_end(peer, endpoint);
    peer->connection = connection;
    peer->state = PEER_OPEN;
    peer->health = (struct health){0};
    health_note_write(peer);
    grant_count_connection(peer, 1);
    if (tcp.is_finished)
        output_control(peer, FRAME_GOODBYE, NULL, 0);
    if (!output_is_empty(&peer->output))
        output_schedule(peer);
}

int tcp_open_between_jobs(const struct network_user *user, const struct tcp_directory *directory,
                          struct contact *mine)
{
    static struct contact own;
    if (!tcp.directory) {
        int error = tcp_start(user);
        /* A job on one host has listened on loopback at most. */
        if (!error && tcp.card.address_count && (job.host_count == 1 || !tcp.card.port))
            error = listen_on_all_interfaces();
        if (error || (error = listen_on_unix_socket()))
            return error;
        own = (struct contact){.name = peer_own_name(), .card = tcp.card};
        multiply_by_private_key(own.public_key, (const uint8_t[X25519_BYTES]){9});
        tcp.directory = directory;
    }
    *mine = own;
    return 0;
}

static struct peer *learn_card(struct wire_name name, const struct card *card)
{
    struct peer *peer = peer_of_name(name);
    if (!peer->connection && !peer->card)
        note_location(peer, card);
    free(peer->card);
    peer->card = card_is_valid(card) ? copy_of(card, sizeof *card) : NULL;
    return peer;
}

void tcp_add_contact(const struct contact *contact)
{
    struct digest key;
    if (contact->name.job == job.id)
        return;
    learn_card(contact->name, &contact->card)->is_introduced = true;
    if (peer_find_key(contact->name.job, &key))
        return;
    uint8_t shared[X25519_BYTES];
    multiply_by_private_key(shared, contact->public_key);
    struct known_job known = {known_jobs, contact->name.job, derive_key(shared, KEY_BETWEEN_JOBS)};
    known_jobs = copy_of(&known, sizeof known);
}

void tcp_visit(struct wire_name name, const struct card *card, struct invitation invitation)
{
    struct peer *peer = peer_of_name(name);
    if (!peer->is_introduced)
        learn_card(name, card);
    if (peer->state == PEER_IDLE)
        dial_start(peer, peer->is_introduced ? NULL : &invitation);
}

enum tcp_reach tcp_reach_of(int process, const char **reason)
{
    const struct peer *peer = peer_of(process);
    *reason = peer->failure ? peer->failure : "it has ended";
    if (peer->state == PEER_OPEN)
        return TCP_REACHED;
    return peer->state == PEER_DIALLING ? TCP_DIALLING : TCP_UNREACHABLE;
}
