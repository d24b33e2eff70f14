/* What the files of the stream transport share. Read them in this order: tcp.c (opening and polling),
 * output.c and input.c (frames), dial.c, listen.c and handshake.c (making connections), health.c (losing
 * them), lease.c and grant.c (sparing the switch), peer.c (this job's processes and others'). A pair of
 * processes uses one connection, both ways. */
#pragma once

#include "base/clock.h"
#include "base/list.h"
#include "transport/tcp/ledger.h"
#include "transport/tcp/tcp.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long a host may stay silent before it counts as lost. */
#define SILENCE_LIMIT (20 * SECOND)

enum phase {
    PHASE_LISTENING,
    PHASE_CONNECTING,
    PHASE_AWAIT_HELLO,
    PHASE_AWAIT_CHALLENGE,
    PHASE_AWAIT_PROOF,
    PHASE_AWAIT_CHOICE,
    PHASE_OPEN,
    PHASE_CLOSED /* kept until the poll ends, since an event may still name it */
};

struct handshake {
    struct transcript transcript;
    struct digest key;
    int received; /* bytes of the message that is awaited */
    int endpoint; /* which of the peer's was dialled, or -1 if the peer dialled */
};

struct connection {
    struct link link; /* in a queue of listen.c, its peer's attempts, `tcp.open` or `tcp.closed` */
    int socket;
    enum phase phase;
    bool is_tcp, awaits_room, is_watched;
    struct peer *peer;           /* NULL until a caller has proved who it is */
    struct handshake *handshake; /* NULL once open */
};

/* Frames that wait to be written: copied bytes, with the callers' bulk data between them. */
struct output {
    char *bytes;
    int64_t start, end, capacity;
    int64_t written;      /* copied bytes, since the beginning */
    struct link borrowed; /* see output.c */
    struct link link;     /* in `tcp.unflushed`, or else linked to itself */
    int64_t written_at;
    uint64_t written_in_poll;
};

struct input {
    char *partial; /* the start of a frame whose rest has not come */
    int partial_bytes;
    int low_water; /* the socket's SO_RCVLOWAT, or 0 for its default */
    /* The bulk transfer that is arriving, if `received` is below `total`. */
    struct packet packet;
    char *destination;
    int64_t total, received, piece_end;
};

/* Bulk data, or what is left of it. */
struct bulk {
    const char *data;
    int64_t bytes, total;
    void *token;
    bool is_copied; /* by each queue that it enters, so its token is not used */
};

/* What we may send to a peer. */
struct lease {
    struct terms terms;
    int64_t in_flight;  /* at most */
    struct claim claim; /* the unit that is next to be granted, if it has bytes */
    struct link held;   /* see lease.c */
    int64_t copied_bytes;
    int64_t sent_under;                   /* the largest window under which unexamined data was sent */
    int64_t least_round_trip, lost_under; /* for the next ask */
};

/* What a peer may send to us. */
struct grant {
    struct claim claim;               /* its ask that waits, if it has bytes */
    int64_t expected, expected_place; /* what was granted and has not arrived */
    int64_t allowance;                /* as last told; 0 if it has never asked */
    int64_t timed_bytes, timed_rest, timed_since, round_trip;
};

struct health {
    uint32_t segments_in, retransmissions, losses_reported;
    int64_t stalled_for; /* as of the next sample, if that finds a retransmission */
    int silent_checks, write_error;
    bool has_written; /* since the last check that found nothing in flight */
};

enum peer_state {
    PEER_IDLE,
    PEER_DIALLING,
    PEER_OPEN,
    PEER_VANISHED, /* its connection ended with no goodbye; the launcher gets a moment to say why */
    PEER_DEPARTED  /* what is sent to it is dropped */
};

struct peer {
    int process;
    struct wire_name name;
    enum peer_state state;
    bool is_used, said_goodbye;
    bool is_introduced; /* it is of another job, and each of us was given the other's contact */
    struct connection *connection;
    struct output output;
    struct input input;
    struct health health;
    bool is_remote, needs_leases; /* it is on another host; and we ask before we send it much */
    struct lease lease;
    struct grant grant;
    struct link attempts; /* connections that are not open yet */
    struct dial *dial;
    struct link timer_link; /* in `tcp.timed`, or else linked to itself */
    int64_t timer_at;
    struct card *card; /* of another job's process */
    char *failure;
};

extern struct tcp {
    const struct network_user *user;
    const struct tcp_directory *directory; /* NULL until other jobs are expected */
    struct card card;
    int epoll, timer;
    int64_t timer_at;
    struct link open, closed, unflushed, timed;
    int open_count, handshake_count;
    int busy_outputs; /* peers with something left to write */
    uint64_t poll_number;
    bool in_poll, is_finished, carries_traffic;
    bool retransmits_soon; /* the kernel let us shorten its 200 ms timer */
} tcp;

static inline void list_leave(struct link *link)
{
    list_remove(link);
    list_init(link);
}

/* The C library's forms are cancellation points, which costs two atomic operations a call. */
static inline ssize_t socket_receive(int socket, void *into, int64_t bytes)
{
    return syscall(SYS_recvfrom, socket, into, bytes, 0, NULL, NULL);
}

static inline ssize_t socket_send(int socket, const struct msghdr *message)
{
    const struct iovec *first = message->msg_iov;
    return message->msg_iovlen == 1
               ? syscall(SYS_sendto, socket, first->iov_base, first->iov_len, MSG_NOSIGNAL, NULL, 0)
               : syscall(SYS_sendmsg, socket, message, MSG_NOSIGNAL);
}

/* tcp.c */
/* Has the timers looked at no later than this. */
void tcp_wake_at(int64_t time);

/* connection.c. Sockets are nonblocking and close on exec. */
int socket_create(int family);
/* After a call failed with errno: true if it lacked a descriptor and may now be tried again. */
bool socket_find_descriptor(void);
struct connection *connection_create(int socket, enum phase phase, bool is_tcp);
void connection_await_room(struct connection *connection, bool awaits);
/* A connection that is not in the epoll set must be read directly. */
void connection_set_watched(struct connection *connection, bool is_watched);
void connection_open(struct connection *connection);
void connection_close(struct connection *connection);

/* peer.c */
struct peer *peer_of(int process);
struct wire_name peer_own_name(void);
/* The peer of a name that has been proved. */
struct peer *peer_of_name(struct wire_name name);
/* The key that this job shares with another, or with itself. False for a job that is not known. */
bool peer_find_key(uint64_t job_id, struct digest *key);
int peer_endpoints(const struct peer *peer, struct endpoint endpoints[CARD_ADDRESS_LIMIT]);
void peer_set_timer(struct peer *peer, int64_t time);
/* Makes this the pair's connection, and ends all other attempts. */
void peer_adopt(struct peer *peer, struct connection *connection);
void peer_set_failure(struct peer *peer, char *failure);

/* listen.c. Ports are chosen by the kernel, and go on `tcp.card`. */
int listen_on_loopback(void);
int listen_on_all_interfaces(void);
int listen_on_unix_socket(void);
void listen_accept(struct connection *listener);
/* Gives a caller whose hello was right a place that strangers cannot take. */
void listen_note_hello(struct connection *connection);
/* A caller has proved itself or is being closed. */
void listen_forget(struct connection *connection);
bool listen_drop_stranger(void);

/* dial.c. `invitation` may be NULL. */
void dial_start(struct peer *peer, const struct invitation *invitation);
void dial_on_timer(struct peer *peer, int64_t now);
/* `error` is an errno value, or 0 if the other end did not prove itself or hung up. */
void dial_note_failure(struct peer *peer, int endpoint, int error);
/* `endpoint` is the one that worked, or -1. */
void dial_end(struct peer *peer, int endpoint);

/* handshake.c */
void handshake_begin_dialled(struct connection *connection, const struct invitation *invitation);
void handshake_advance(struct connection *connection);

/* output.c */
enum send_result output_send(int process, const struct packet *packet, const struct iovec *pieces,
                             int piece_count);
enum send_result output_send_bulk(int process, const struct packet *packet, const void *data, int64_t bytes,
                                  void *token);
/* These two only queue. The second takes `bytes` from the start of `bulk`. */
void output_append_packet(struct peer *peer, const struct packet *packet, const struct iovec *pieces,
                          int piece_count);
void output_append_bulk(struct peer *peer, const struct packet *packet, struct bulk *bulk, int64_t bytes);
/* Queues one of the transport's own frames. It is written at once, or when the poll ends. */
void output_control(struct peer *peer, enum frame frame, const void *payload, int bytes);
void output_schedule(struct peer *peer);
/* Writes what the socket takes, for every peer that is scheduled. True if there was any. */
bool output_flush_all(void);
bool output_is_empty(const struct output *output);
void output_discard(struct peer *peer);

/* lease.c */
/* Whether this much may be sent now, unasked; if so it is counted. */
bool lease_admits(struct peer *peer, int64_t bytes);
void lease_hold_packet(struct peer *peer, const struct packet *packet, const struct iovec *pieces,
                       int piece_count);
void lease_hold_bulk(struct peer *peer, const struct packet *packet, struct bulk bulk);
/* These two, like `grant_on_ask`, are false if the peer is at fault. */
bool lease_on_terms(struct peer *peer, struct terms terms);
bool lease_on_grant(struct peer *peer);
void lease_ask_in_turn(void);
void lease_release_all(struct peer *peer);

/* grant.c */
bool grant_on_ask(struct peer *peer, struct ask ask);
void grant_note_arrival(struct peer *peer, int64_t bytes);
void grant_in_turn(void);
void grant_count_connection(const struct peer *peer, int change);
void grant_forget(struct peer *peer);

/* input.c. True if anything arrived. */
bool input_receive(struct peer *peer);

/* health.c */
void health_on_timer(int64_t now);
void health_note_write(struct peer *peer);
void health_note_write_error(struct peer *peer, int error);
void health_note_goodbye(struct peer *peer);
struct path {
    int64_t least_round_trip;
    bool has_new_loss; /* since the last look */
    bool is_idle;      /* all that was sent is acknowledged */
};
struct path health_look_at_path(struct peer *peer);
/* An open connection has ended; `error` is an errno value, or 0 for end of file. */
void health_note_end(struct peer *peer, int error);
/* Ends the job, unless nothing depends on this peer any more. */
void health_lose(struct peer *peer);
/* Whether this errno value says that the other end's kernel has stopped answering. */
bool health_means_silence(int error);
void health_lose_to_silence(struct peer *peer);
bool health_all_transmitted(void);
void health_tell_all(enum frame frame);
void health_await_acknowledgements(void);
