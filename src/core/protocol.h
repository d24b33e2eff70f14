/* The packets that ranks exchange, on any transport.
 *
 *     small          EAGER ->
 *     medium         OFFER (data follows), MORE ... ->
 *     synchronous    SYNCHRONOUS ->                          <- a signal once it is matched
 *       or           OFFER (data follows), MORE ... ->       <- END once it is matched
 *     rendezvous     OFFER ->       <- ACCEPT       DATA ... ->       [<- END]
 *       or           a direct message: see direct.h
 *
 * To a local peer, the first DATA go straight after the OFFER, which hides the round trip. This head is
 * dropped unless a receive is there before it, and the ACCEPT says which.
 *
 * A receiver whose sender is busy reads a rendezvous message itself, from the back, while the sender
 * streams from the front. The sender's buffer is then needed until the receiver sends END. One that has
 * read nothing by the last few pieces sends END early, so that the sender may leave once those are on their
 * way. */
#pragma once

#include "core/channel.h"
#include "core/message.h"

enum {
    OFFER_DATA_FOLLOWS = 1,
    OFFER_WANTS_END = 2,
    OFFER_IS_SYNCHRONOUS = 4,
    OFFER_IS_DIRECT = 8, /* if data follows too, it is a loan */
    /* These are the receiver's own notes. */
    OFFER_WANTS_SIGNAL = 16,
    OFFER_WAS_RESCUED = 32, /* see rescue.h */
    OFFER_IS_FILLING = 64,

    ACCEPT_WILL_END = 1,
    ACCEPT_IN_PLACE = 2, /* the receive's buffer is contiguous, so a network may send it all as bulk */
    ACCEPT_TAKES_HEAD = 4,
    ACCEPT_PERMITS = 8, /* the payload is a permit */

    END_CANCELLED = 1,
    END_EARLY = 2,
    END_WAS_FAST = 4, /* these two settle the bet on a direct message */
    END_WAS_SLOW = 8,

    HEAD_RECEIVE = -1 /* what the DATA of a head name as their receive */
};

struct offer {
    int64_t bytes;
    uint64_t address; /* of contiguous data that the receiver may read, or 0 */
    int32_t request;
    uint32_t flags;
};

struct cancellation {
    uint32_t ordinal;
    int32_t request;
    uint32_t wants_answer; /* send END even if it is too late to cancel */
};

/* What a receiver knows of a message from its first packet. */
struct envelope {
    struct offer offer;
    int32_t process;
    uint32_t ordinal, check;
};

enum {
    ARRIVAL_INLINE_BYTES = sizeof(uint64_t)
};

/* A message that no receive has asked for yet. */
struct arrival {
    struct match_entry entry;
    struct envelope envelope; /* if data follows, `offer.address` points to it, or holds it if it fits */
};

/* send.c */
void send_advance(struct channel *channel, bool *moved);
void send_on_accept(struct channel *channel, const struct packet *packet, const void *payload);
void send_on_end(struct channel *channel, const struct packet *packet);
void send_on_data_gone(struct request *request);
void send_cancel(struct request *request);

/* Completes the lane's `signalled_send`, if its signal has come. */
bool send_take_signal(struct lane *lane);

/* receive.c */
void receive_on_message(struct channel *channel, const struct packet *packet, const void *payload);
void receive_on_more(struct channel *channel, const void *data, int64_t bytes);
void receive_on_data(struct channel *channel, const struct packet *packet, const void *data, int64_t bytes);
void receive_cancel(struct request *request);
void receive_end_send(struct channel *channel, int32_t send, uint32_t flags);

/* NULL for a consumer, or a type with gaps. */
char *receive_contiguous_buffer(const struct request *request);

/* Asks for the data of a receive that is REQUEST_RECEIVING. */
void receive_stream(struct channel *channel, struct request *request, bool takes_head);

/* The fast path of a stream: delivers one-line messages from the ring for as long as each is for the oldest
 * receive. Returns the packet at which it stopped, or NULL if it ran out of packets or receives. */
const struct packet *receive_run(struct channel *channel, const struct packet *packet);

/* Where a network may put bulk data so that it need not be copied again, or NULL. */
void *receive_place_bulk(struct channel *channel, const struct packet *packet, int64_t bytes);

/* Starts a receive of a message that has been taken out of the unexpected queue, and frees the arrival. */
struct request *receive_start_matched(struct comm *comm, struct arrival *arrival, void *buffer,
                                      struct datatype *type, int64_t bytes);

/* Completes a receive from a buffered message, and frees the arrival. */
void receive_buffered(struct lane *lane, struct request *request, struct arrival *arrival);

/* Reads a piece of a transfer from its sender's memory, if that is possible. */
bool receive_pull(struct request *request);

/* unexpected.c */
struct arrival *unexpected_add(struct channel *channel, const struct packet *packet,
                               const struct envelope *envelope);
/* Turns an offer into a buffered message that has no data yet, if the pool has room. Returns the offer. */
struct arrival *unexpected_make_room(struct lane *lane, struct arrival *arrival);
void unexpected_set_limit(int64_t bytes);
void unexpected_free(struct lane *lane, struct arrival *arrival);
void unexpected_on_cancel(struct channel *channel, const struct packet *packet, const void *payload);
void unexpected_fill_status(const struct arrival *arrival, struct status *status);

static inline char *arrival_data(struct arrival *arrival)
{
    struct offer *offer = &arrival->envelope.offer;
    return offer->bytes > ARRIVAL_INLINE_BYTES ? (char *)(uintptr_t)offer->address : (char *)&offer->address;
}

/* active.c */
void active_on_packet(struct channel *channel, const struct packet *packet, const void *payload);

/* progress.c: acts on a packet from any transport. */
void packet_deliver(struct channel *channel, const struct packet *packet, const void *payload);

/* A peer sent what the protocol does not allow. */
COLD _Noreturn void protocol_broken(const struct channel *channel, const char *what);
