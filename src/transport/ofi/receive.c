/* Receiving: envelopes are checked, put back in order, and handed to the core. */
#include "transport/ofi/traffic.h"

#include "base/copy.h"
#include "base/memory.h"
#include "boot/boot.h"

#include <string.h>

enum {
    POSTED_ENVELOPES = 64,
    ENVELOPE_LIMIT = sizeof(struct envelope) + PACKET_PAYLOAD_LIMIT
};

struct early {
    struct link link;
    struct envelope envelope; /* and its payload */
};

/* Plain and tagged receives may each run out of room, and must not wait for each other. */
static struct line envelope_line, data_line;

void envelope_post_receives(void)
{
    line_init(&envelope_line);
    line_init(&data_line);
    for (int i = 0; i < smaller(POSTED_ENVELOPES, (int64_t)fabric.info->rx_attr->size / 2); i++) {
        struct operation *operation = allocate((int64_t)sizeof *operation + ENVELOPE_LIMIT);
        *operation = (struct operation){
            .kind = RECEIVE_ENVELOPE, .data = operation->envelope, .bytes = ENVELOPE_LIMIT};
        line_submit(&envelope_line, operation);
    }
}

static void *place(const struct remote *remote, const struct packet *packet, int64_t bytes)
{
    void *destination = bytes >= 0 ? ofi_user->place(remote->process, packet, bytes) : NULL;
    if (!destination && bytes)
        ofi_user->lost(remote->process, "it sent bulk data that was not asked for");
    return destination;
}

static void open_envelope(struct remote *remote, const struct envelope *envelope)
{
    enum envelope_kind kind = envelope->packet.stamp;
    struct packet packet = envelope->packet;
    int64_t bytes = packet.length;
    packet.stamp = 0;
    packet.length = kind == ENVELOPE_PACKET ? packet.length : 0;
    remote->received_count++;
    remote->said_goodbye = kind == ENVELOPE_GOODBYE;
    if (kind == ENVELOPE_PACKET) {
        ofi_user->deliver(remote->process, &packet, envelope + 1);
    } else if (kind == ENVELOPE_SHORT_BULK) {
        void *destination = place(remote, &packet, bytes);
        if (bytes)
            copy_bytes(destination, envelope + 1, bytes);
        ofi_user->placed(remote->process, &packet, bytes);
    } else if (kind == ENVELOPE_BULK && bytes == sizeof bytes) {
        memcpy(&bytes, envelope + 1, sizeof bytes);
        remote->awaits_data = true;
        struct operation whole = {.kind = RECEIVE_DATA,
                                  .remote = remote,
                                  .data = place(remote, &packet, bytes),
                                  .tag = envelope->proof};
        line_submit_data(&data_line, whole, (struct transfer){.packet = packet, .bytes = bytes});
    } else if (kind != ENVELOPE_GOODBYE) {
        ofi_user->lost(remote->process,
                       "it sent a malformed envelope; do all ranks use the same version of Tern?");
    }
}

static struct early *early_at(const struct link *link)
{
    return CONTAINER_OF(link, struct early, link);
}

static void open_early_ones(struct remote *remote)
{
    while (!remote->awaits_data && !list_is_empty(&remote->early)) {
        struct early *early = early_at(remote->early.next);
        if (early->envelope.number != remote->received_count)
            return;
        list_remove(&early->link);
        open_envelope(remote, &early->envelope);
        free(early);
    }
}

static int32_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

/* It is copied, so that its buffer can take the envelope that it waits for. */
static void keep_early(struct remote *remote, const struct envelope *envelope, int64_t bytes)
{
    struct link *before = remote->early.previous;
    while (before != &remote->early && distance(early_at(before)->envelope.number, envelope->number) < 0)
        before = before->previous;
    if (before != &remote->early && early_at(before)->envelope.number == envelope->number)
        return;
    struct early *early = allocate((int64_t)offsetof(struct early, envelope) + bytes);
    memcpy(&early->envelope, envelope, bytes);
    list_append(before->next, &early->link);
}

/* What a stranger sends, or sends again, is dropped. */
static bool is_genuine(const struct envelope *envelope, int64_t bytes)
{
    return bytes >= (int64_t)sizeof *envelope &&
           bytes == (int64_t)sizeof *envelope + envelope->packet.length && envelope->source >= 0 &&
           envelope->source < job.size &&
           envelope->proof == proof_of(envelope->source, job.rank, envelope->number) &&
           distance(remote_of(envelope->source)->received_count, envelope->number) >= 0;
}

void envelope_on_arrival(struct operation *operation, int64_t bytes)
{
    const struct envelope *envelope = operation->envelope;
    if (is_genuine(envelope, bytes)) {
        struct remote *remote = remote_of(envelope->source);
        if (remote->awaits_data || envelope->number != remote->received_count)
            keep_early(remote, envelope, bytes);
        else
            open_envelope(remote, envelope);
        open_early_ones(remote);
    }
    line_submit(&envelope_line, operation);
}

void envelope_on_data(struct remote *remote, const struct transfer *transfer)
{
    remote->awaits_data = false;
    ofi_user->placed(remote->process, &transfer->packet, transfer->bytes);
    open_early_ones(remote);
}
