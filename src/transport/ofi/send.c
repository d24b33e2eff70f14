/* Sending. A short envelope is injected, which needs no completion; others are copied and freed on theirs. */
#include "transport/ofi/traffic.h"

#include "base/clock.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "transport/tcp/tcp.h"

#include <string.h>

/* Providers move long messages only while they are polled. */
#define POLL_DELAY (100 * MICROSECOND)

enum {
    INJECT_LIMIT = 256,
    COPIED_LIMIT = 256 << 10 /* for each peer */
};

static void fill(struct envelope *envelope, const struct remote *remote, struct packet packet,
                 const struct iovec *pieces, int piece_count)
{
    *envelope = (struct envelope){packet, proof_of(job.rank, remote->process, remote->sent_count), job.rank,
                                  remote->sent_count};
    join_pieces((char *)(envelope + 1), pieces, piece_count);
}

void envelope_send(struct remote *remote, struct packet packet, enum envelope_kind kind,
                   const struct iovec *pieces, int piece_count)
{
    size_t bytes = sizeof(struct envelope) + packet.length;
    packet.stamp = (uint8_t)kind;
    if (kind != ENVELOPE_GOODBYE && bytes <= INJECT_LIMIT && bytes <= fabric.info->tx_attr->inject_size &&
        list_is_empty(&remote->sends.operations)) {
        struct envelope envelope[INJECT_LIMIT / sizeof(struct envelope) + 1];
        fill(envelope, remote, packet, pieces, piece_count);
        if (fi_inject(fabric.endpoint, envelope, bytes, remote->address) == 0) {
            remote->sent_count++;
            return;
        }
    }
    struct operation *operation = allocate((int64_t)(sizeof *operation + bytes));
    *operation = (struct operation){
        .kind = SEND_ENVELOPE, .remote = remote, .data = operation->envelope, .bytes = (int64_t)bytes};
    fill(operation->envelope, remote, packet, pieces, piece_count);
    remote->sent_count++;
    remote->copied_bytes += operation->bytes;
    line_submit(&remote->sends, operation);
    ofi_user->poll_within(POLL_DELAY);
}

enum send_result envelope_send_packet(int process, const struct packet *packet, const struct iovec *pieces,
                                      int piece_count)
{
    struct remote *remote = remote_of(process);
    if (unlikely(remote->uses_tcp))
        return tcp_network.send(process, packet, pieces, piece_count);
    if (unlikely(remote->copied_bytes > COPIED_LIMIT))
        return SEND_RETRY;
    envelope_send(remote, *packet, ENVELOPE_PACKET, pieces, piece_count);
    return SEND_DONE;
}

enum send_result envelope_send_bulk(int process, const struct packet *packet, const void *data, int64_t bytes,
                                    void *token)
{
    struct remote *remote = remote_of(process);
    if (remote->uses_tcp)
        return tcp_network.send_bulk(process, packet, data, bytes, token);
    if (remote->copied_bytes > COPIED_LIMIT)
        return SEND_RETRY;
    struct packet header = *packet;
    if (bytes <= PACKET_PAYLOAD_LIMIT) {
        header.length = (uint16_t)bytes;
        envelope_send(remote, header, ENVELOPE_SHORT_BULK, &(struct iovec){(void *)data, bytes}, 1);
        return SEND_DONE;
    }
    struct operation whole = {.kind = SEND_DATA,
                              .remote = remote,
                              .data = (void *)data,
                              .tag = proof_of(job.rank, process, remote->sent_count)};
    header.length = sizeof bytes;
    envelope_send(remote, header, ENVELOPE_BULK, &(struct iovec){&bytes, sizeof bytes}, 1);
    line_submit_data(&remote->sends, whole, (struct transfer){.token = token, .bytes = bytes});
    return SEND_PENDING;
}
