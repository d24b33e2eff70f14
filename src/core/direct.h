/* Direct messages: the kernel copies them once, from the sender's buffer to the receiver's.
 *
 *     OFFER (direct) ->          [<- ACCEPT (a permit to write)]          <- END
 *
 * The receiver reads the message piece by piece. With a permit the sender writes pieces too, and whoever is
 * free takes the ticket for the next one. If the kernel refuses, an ordinary ACCEPT asks for it all again.
 *
 * An eager message must not wait for its receive, so it is only lent: if no receive takes the loan in time,
 * the sender withdraws it, and the data follows the offer as usual.
 *
 * direct.c moves the data, and direct_choice.c decides which messages go this way. */
#pragma once

#include "base/list.h"
#include "core/bet.h"

struct channel;
struct lane;
struct request;

enum {
    /* Data for a derived type or a consumer is read into the lane's buffer, in one piece of at most this. */
    DIRECT_BOUNCE_BYTES = 256 * 1024
};

/* What both sides need to know of a message that they copy together. */
struct permit {
    uint64_t address; /* of the receiver's buffer */
    uint64_t first_ticket;
    int64_t piece_bytes;
    int64_t node; /* the receiver's, among the host's memory nodes */
};

/* A channel's direct messages. */
struct direct {
    /* As the sender. */
    struct request *lent; /* it is at the head of the backlog */
    int64_t lent_until;
    struct permit granted;
    struct bet reading;
    uint64_t prints[4]; /* of the buffers that were sent last */
    uint32_t print_count, sent_in_a_row;

    /* As the receiver, which takes one message at a time. */
    struct link receives;
    struct link busy;   /* in the lane's list while there are receives */
    struct permit plan; /* for the first of them; with no piece size, that has not begun */
    uint64_t end_of_tickets;
    bool is_exchange; /* we send too, so the sender is likely to be busy receiving */
    bool is_shared, has_failed;
    int64_t bytes_read, bytes_written_before;
    int64_t began_at, reading_time;
    int64_t cell_time;                    /* nanoseconds to copy a MiB out of cells, as a rule */
    int64_t stream_began_at, stream_time; /* the same for the last whole message, waits included */
    struct bet sharing;
};

/* direct_choice.c */

/* The smallest message that may be direct. */
extern int64_t direct_least_bytes;

/* Whether long messages are direct as a rule: the same on all ranks of a host, whatever the kernel allows. */
bool direct_is_wanted(void);

void direct_configure(void);

/* For the sender of a contiguous message of at least `direct_least_bytes` to a local rank. */
bool direct_is_chosen(struct channel *channel, const void *data, int64_t bytes, bool needs_loan);

/* For the receiver: whether to give the sender a permit. */
bool direct_is_shared(struct direct *direct, int64_t bytes);

/* The receiver has copied this much out of a cell, which is the time to beat. */
void direct_note_cell(struct direct *direct, int64_t bytes, int64_t nanoseconds);

/* The same for a whole message, whose first piece came at `stream_began_at`. */
void direct_note_stream(struct direct *direct, int64_t bytes);

/* The receiver has the whole message. Returns the flags for its END. */
uint32_t direct_judge(struct direct *direct, int64_t bytes);

/* direct.c, for the sender */

/* Before the offer of the channel's next message leaves. */
void direct_lend(struct channel *channel);

/* Whether the loan is neither taken nor overdue. */
bool direct_loan_is_open(struct channel *channel);

/* False if the receiver has taken the loan. */
bool direct_withdraw(struct channel *channel);

/* Writes a piece under the channel's permit. False if there is none left for us. */
bool direct_write(struct channel *channel, const void *data, int64_t bytes);

/* direct.c, for the receiver */

/* False if the sender has withdrawn the loan of this message. */
bool direct_take_loan(struct channel *channel, uint32_t ordinal);

/* Takes over a receive that is REQUEST_RECEIVING, unless it must go through cells. */
bool direct_receive(struct channel *channel, struct request *request);

/* Moves a piece on each channel that has direct receives. True if anything moved. */
bool direct_advance(struct lane *lane);
