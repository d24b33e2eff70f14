/* Queued, framed connections. */
#include "mpiexec/channel.h"

#include "boot/local_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 65536
};

static bool has_output(struct watch *writer)
{
    return CONTAINER_OF(writer, struct channel, writer)->output.length > 0;
}

static void write_some(struct watch *writer)
{
    struct bytes *output = &CONTAINER_OF(writer, struct channel, writer)->output;
    ssize_t written = write(writer->descriptor, output->data, output->length);
    /* A broken connection is reported by the reader, after whatever was still on its way. */
    if (written >= 0 || errno != EAGAIN)
        bytes_drop_front(output, written >= 0 ? written : output->length);
}

static void skip_to_greeting(struct channel *channel)
{
    struct bytes *input = &channel->input;
    int64_t length = (int64_t)strlen(channel->greeting);
    const char *found = memmem(input->data, input->length, channel->greeting, length);
    bytes_drop_front(input, found ? found - input->data + length : larger(input->length - length, 0));
    if (found)
        channel->greeting = NULL;
}

static bool deliver_frames(struct channel *channel)
{
    if (channel->greeting)
        skip_to_greeting(channel);
    if (channel->greeting)
        return true;
    struct bytes *input = &channel->input;
    struct frame frame;
    int64_t done = 0;
    int length;
    while ((length = frame_parse(input->data + done, input->length - done, &frame)) > 0) {
        done += length;
        channel->received(channel, &frame);
        frame_free(&frame);
    }
    bytes_drop_front(input, done);
    return length == 0;
}

/* True if there may be more. */
static bool read_once(struct channel *channel)
{
    static char data[READ_BYTES];
    ssize_t length = read(channel->reader.descriptor, data, sizeof data);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length > 0) {
        channel->silent_beats = 0;
        bytes_append(&channel->input, data, length);
        if (deliver_frames(channel))
            return true;
    }
    channel_close(channel);
    channel->ended(channel);
    return false;
}

static void read_some(struct watch *reader)
{
    read_once(CONTAINER_OF(reader, struct channel, reader));
}

void channel_catch_up(struct channel *channel)
{
    while (read_once(channel))
        continue;
}

void channel_open(struct channel *channel, int input, int output, bool (*wanted)(struct watch *watch))
{
    fcntl(input, F_SETFL, O_NONBLOCK);
    if (output != input)
        fcntl(output, F_SETFL, O_NONBLOCK);
    channel->reader =
        (struct watch){.descriptor = input, .events = POLLIN, .wanted = wanted, .ready = read_some};
    channel->writer =
        (struct watch){.descriptor = output, .events = POLLOUT, .wanted = has_output, .ready = write_some};
    watch_start(&channel->reader);
    watch_start(&channel->writer);
}

void channel_close(struct channel *channel)
{
    if (!channel_is_open(channel))
        return;
    watch_stop(&channel->reader);
    watch_stop(&channel->writer);
    close(channel->reader.descriptor);
    if (channel->writer.descriptor != channel->reader.descriptor)
        close(channel->writer.descriptor);
    bytes_free(&channel->input);
    bytes_free(&channel->output);
}

static void send_bytes(struct channel *channel, const char *data, int64_t length)
{
    if (!channel_is_open(channel) || length == 0)
        return;
    bool was_idle = channel->output.length == 0;
    bytes_append(&channel->output, data, length);
    if (was_idle)
        write_some(&channel->writer);
}

void channel_send(struct channel *channel, const struct frame *frame)
{
    send_bytes(channel, frame->bytes.data, frame->bytes.length);
}

void channel_reply(struct channel *channel, struct frame frame, int descriptor)
{
    int64_t sent = 0;
    if (descriptor >= 0 && channel_is_open(channel))
        sent = larger(
            local_send(channel->writer.descriptor, frame.bytes.data, frame.bytes.length, descriptor), 0);
    send_bytes(channel, frame.bytes.data + sent, frame.bytes.length - sent);
    frame_free(&frame);
}
