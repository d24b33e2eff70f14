/* Opens channels, and puts packets on their transports or in their backlogs. */
#include "core/channel.h"

#include "base/memory.h"
#include "core/network.h"
#include "core/pool.h"

static void make_room_for(struct lane *lane, int process)
{
    int capacity = (int)larger(job.size, INT64_C(2) * process);
    struct channel **channels = NEW_ARRAY(struct channel *, capacity);
    for (int i = 0; i < lane->channel_capacity; i++)
        channels[i] = lane->channels[i];
    free(lane->channels);
    lane->channels = channels;
    lane->channel_capacity = capacity;
}

struct channel *channel_open(struct lane *lane, int process)
{
    if (process >= lane->channel_capacity)
        make_room_for(lane, process);
    struct channel *channel = allocate_aligned(sizeof *channel);
    channel->lane = lane;
    channel->process = process;
    list_init(&channel->backlog);
    list_init(&channel->streams);
    list_init(&channel->busy);
    list_init(&channel->direct.receives);
    if (process_is_local(process))
        shm_link_init(&channel->link, &lane->port, process_local_index(process));
    else
        channel->network = network_to(process);
    lane->channels[process] = channel;
    return channel;
}

OUT_OF_LINE bool channel_put_remote(struct channel *channel, struct packet header, struct payload payload)
{
    static char packed[PACKET_PAYLOAD_LIMIT]; /* lane 0's lock guards it */
    const struct datatype *type = payload.type;
    void *data = address_at(payload.buffer, payload.position + (type ? type->true_lower : 0));
    if (type && !type->contiguous) {
        datatype_gather(type, payload.buffer, payload.position, packed, payload.bytes);
        data = packed;
    }
    struct iovec pieces[2];
    int count = 0;
    if (payload.prefix_bytes)
        pieces[count++] = (struct iovec){(void *)payload.prefix, payload.prefix_bytes};
    if (payload.bytes)
        pieces[count++] = (struct iovec){data, payload.bytes};
    header.length = (uint16_t)(payload.prefix_bytes + payload.bytes);
    return channel->network->send(channel->process, &header, pieces, count) == SEND_DONE;
}

bool channel_put(struct channel *channel, const struct packet *header, const struct payload *payload)
{
    return channel->network ? channel_put_remote(channel, *header, *payload)
                            : channel_put_local(channel, *header, payload);
}

void channel_enqueue(struct channel *channel, struct link *queue, struct request *request)
{
    list_append(queue, &request->entry.link);
    if (list_is_empty(&channel->busy))
        list_append(&channel->lane->busy_channels, &channel->busy);
    lane_add_need(channel->lane, NEEDS_TURNS);
    if (channel->network)
        network_needs_polls();
}

/* A copy rides in a bare request whose buffer holds the header and the payload. */
void channel_post(struct channel *channel, const struct packet *header, const struct payload *payload)
{
    static const struct payload nothing;
    if (!payload)
        payload = &nothing;
    channel->others_sent++;
    if (likely(list_is_empty(&channel->backlog)) && channel_put(channel, header, payload))
        return;
    struct request *copy = request_take_bare(channel->lane);
    copy->object.flags = 0;
    copy->bytes = payload->prefix_bytes + payload->bytes;
    struct packet *packet = allocate((int64_t)sizeof *packet + copy->bytes);
    *packet = *header;
    payload_write(payload, (char *)(packet + 1), false);
    copy->buffer = packet;
    channel->copied_bytes += (int64_t)sizeof *copy + copy->bytes;
    channel_enqueue(channel, &channel->backlog, copy);
}

bool channel_put_copy(struct channel *channel, struct request *copy)
{
    struct packet *packet = copy->buffer;
    if (!channel_put(channel, packet, &(struct payload){.buffer = packet + 1, .bytes = copy->bytes}))
        return false;
    list_remove(&copy->entry.link);
    channel->copied_bytes -= (int64_t)sizeof *copy + copy->bytes;
    free(packet);
    request_return_bare(channel->lane, copy);
    return true;
}
