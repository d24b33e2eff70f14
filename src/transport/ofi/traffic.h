/* What the sending and receiving halves of the libfabric transport share.
 *
 * A packet travels as one plain message, in an envelope. Long bulk data follows its envelope as tagged
 * messages, straight from and to the users' buffers. Completions may come in any order, so envelopes are
 * numbered. */
#pragma once

#include "base/list.h"
#include "transport/ofi/endpoint.h"

enum envelope_kind {
    ENVELOPE_PACKET,
    ENVELOPE_SHORT_BULK, /* the data is the payload */
    ENVELOPE_BULK,       /* the payload is the data's size, as an int64_t */
    ENVELOPE_GOODBYE
};

struct envelope {
    struct packet packet; /* its `stamp` is the kind */
    uint64_t proof; /* of the job's secret, for this source, destination and number; also bulk data's tag */
    int32_t source;
    uint32_t number;
};

enum operation_kind {
    SEND_ENVELOPE,
    SEND_DATA,
    RECEIVE_ENVELOPE,
    RECEIVE_DATA
};

struct operation {
    struct fi_context2 context; /* the provider's */
    struct link link;           /* while the provider has no room for it */
    enum operation_kind kind;
    struct remote *remote;
    void *data;
    int64_t bytes;
    uint64_t tag;
    struct transfer *transfer;  /* of data */
    struct envelope envelope[]; /* and its payload */
};

/* Bulk data, which may be longer than a provider's longest message. */
struct transfer {
    int pieces_left;
    void *token;          /* of a send */
    struct packet packet; /* of a receive */
    int64_t bytes;
};

/* Operations that wait their turn to be posted. */
struct line {
    struct link operations;
    struct link link; /* among the lines that are not empty */
};

struct remote {
    int process;
    bool uses_tcp, said_goodbye, awaits_data;
    fi_addr_t address;
    uint32_t sent_count, received_count;
    int64_t copied_bytes; /* in sends that have not completed */
    struct line sends;
    struct link early; /* envelopes whose turn has not come, in order */
};

extern const struct network_user *ofi_user;

/* ofi.c */
struct remote *remote_of(int process);
uint64_t proof_of(int source, int destination, uint32_t number);
void line_init(struct line *line);
/* Posts an operation, now or at a later poll. */
void line_submit(struct line *line, struct operation *operation);
/* Submits the pieces of a transfer. */
void line_submit_data(struct line *line, struct operation whole, struct transfer transfer);

/* receive.c */
void envelope_post_receives(void);
/* `bytes` is -1 if it failed. */
void envelope_on_arrival(struct operation *operation, int64_t bytes);
void envelope_on_data(struct remote *remote, const struct transfer *transfer);

/* send.c */
void envelope_send(struct remote *remote, struct packet packet, enum envelope_kind kind,
                   const struct iovec *pieces, int piece_count);
enum send_result envelope_send_packet(int process, const struct packet *packet, const struct iovec *pieces,
                                      int piece_count);
enum send_result envelope_send_bulk(int process, const struct packet *packet, const void *data, int64_t bytes,
                                    void *token);
