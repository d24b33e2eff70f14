/* Writing, reading and sending frames. */
#include "boot/frame.h"

#include "base/memory.h"
#include "boot/local_socket.h"

#include <errno.h>
#include <string.h>

enum {
    ABSENT = -1 /* the length that stands for a NULL text */
};

/* Makes room for `more` bytes after the end and returns their address. */
static char *bytes_reserve(struct bytes *bytes, int64_t more)
{
    if (!bytes->data || bytes->length + more > bytes->capacity) {
        bytes->capacity = larger(bytes->length + more, larger(2 * bytes->capacity, 128));
        bytes->data = reallocate(bytes->data, bytes->capacity);
    }
    return bytes->data + bytes->length;
}

void bytes_append(struct bytes *bytes, const void *data, int64_t length)
{
    char *end = bytes_reserve(bytes, length);
    if (length > 0)
        memcpy(end, data, length);
    bytes->length += length;
}

void bytes_drop_front(struct bytes *bytes, int64_t length)
{
    if (length == 0)
        return;
    bytes->length -= length;
    memmove(bytes->data, bytes->data + length, bytes->length);
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

static void put(struct frame *frame, const void *data, int64_t length)
{
    bytes_append(&frame->bytes, data, length);
    frame_header(frame)->length = (int32_t)frame->bytes.length;
}

struct frame frame_make(const int type_and_ints[], int count)
{
    struct frame frame = {.position = sizeof(struct frame_header)};
    struct frame_header header = {.type = type_and_ints[0]};
    put(&frame, &header, sizeof header);
    put(&frame, type_and_ints + 1, (int64_t)sizeof(int) * (count - 1));
    return frame;
}

void frame_free(struct frame *frame)
{
    bytes_free(&frame->bytes);
}

void frame_put_int(struct frame *frame, int value)
{
    put(frame, &value, sizeof value);
}

void frame_put_bytes(struct frame *frame, const void *data, int64_t length)
{
    frame_put_int(frame, (int)length);
    put(frame, data, length);
}

void frame_put_text(struct frame *frame, const char *text)
{
    if (text)
        frame_put_bytes(frame, text, (int64_t)strlen(text) + 1);
    else
        frame_put_int(frame, ABSENT);
}

void frame_put_list(struct frame *frame, char *const *texts)
{
    int count = 0;
    while (texts && texts[count])
        count++;
    frame_put_int(frame, count);
    for (int i = 0; i < count; i++)
        frame_put_text(frame, texts[i]);
}

void frame_put_rest(struct frame *frame, const struct frame *source)
{
    put(frame, source->bytes.data + source->position, source->bytes.length - source->position);
}

static char *take(struct frame *frame, int64_t length)
{
    if (length < 0 || length > frame->bytes.length - frame->position)
        frame->damaged = true;
    if (frame->damaged)
        return NULL;
    frame->position += length;
    return frame->bytes.data + frame->position - length;
}

int frame_get_int(struct frame *frame)
{
    int value = 0;
    const char *data = take(frame, sizeof value);
    if (data)
        memcpy(&value, data, sizeof value);
    return value;
}

int frame_get_below(struct frame *frame, int limit)
{
    int value = frame_get_int(frame);
    if (value >= 0 && value < limit)
        return value;
    frame->damaged = true;
    return 0;
}

int frame_get_count(struct frame *frame)
{
    return frame_get_below(frame, (int)((frame->bytes.length - frame->position) / (int64_t)sizeof(int)));
}

char *frame_get_bytes(struct frame *frame, int *length)
{
    int claimed = frame_get_int(frame);
    char *data = take(frame, claimed);
    *length = data ? claimed : 0;
    return data;
}

void frame_get_exactly(struct frame *frame, void *data, int64_t length)
{
    int found;
    const char *source = frame_get_bytes(frame, &found);
    if (source && found == length) {
        memcpy(data, source, length);
    } else {
        frame->damaged = true;
        memset(data, 0, length);
    }
}

char *frame_get_optional_text(struct frame *frame)
{
    int length = frame_get_int(frame);
    if (length == ABSENT)
        return NULL;
    char *text = take(frame, length);
    if (text && length > 0 && text[length - 1] == '\0')
        return text;
    frame->damaged = true;
    return NULL;
}

const char *frame_get_text(struct frame *frame)
{
    const char *text = frame_get_optional_text(frame);
    frame->damaged |= !text;
    return text ? text : "";
}

char **frame_get_list(struct frame *frame)
{
    int count = frame_get_count(frame);
    char **texts = NEW_ARRAY(char *, count + 1);
    for (int i = 0; i < count; i++)
        texts[i] = (char *)frame_get_text(frame);
    return texts;
}

static bool is_plausible(const struct frame_header *header)
{
    return header->length >= (int)sizeof *header && header->length <= FRAME_LIMIT;
}

int frame_parse(const char *stream, int64_t length, struct frame *frame)
{
    struct frame_header header;
    if (length < (int64_t)sizeof header)
        return 0;
    memcpy(&header, stream, sizeof header);
    if (!is_plausible(&header))
        return -1;
    if (length < header.length)
        return 0;
    *frame = (struct frame){.position = sizeof header};
    put(frame, stream, header.length);
    return header.length;
}

bool frame_send(int socket, struct frame frame, int descriptor)
{
    int64_t done = 0;
    while (done < frame.bytes.length) {
        int64_t sent =
            local_send(socket, frame.bytes.data + done, frame.bytes.length - done, done ? -1 : descriptor);
        if (sent < 0)
            break;
        done += sent;
    }
    bool whole = done == frame.bytes.length;
    frame_free(&frame);
    return whole;
}

static bool receive_all(int socket, char *data, int64_t length, int *descriptor)
{
    for (int64_t done = 0; done < length;) {
        int64_t received = local_receive(socket, data + done, length - done, done ? NULL : descriptor, NULL);
        if (received == 0)
            errno = ECONNRESET;
        if (received <= 0)
            return false;
        done += received;
    }
    return true;
}

bool frame_receive(int socket, struct frame *frame, int *descriptor)
{
    struct frame_header header;
    if (!receive_all(socket, (char *)&header, sizeof header, descriptor))
        return false;
    if (!is_plausible(&header)) {
        errno = EPROTO;
        return false;
    }
    *frame = (struct frame){.position = sizeof header};
    bytes_append(&frame->bytes, &header, sizeof header);
    int64_t rest = header.length - (int64_t)sizeof header;
    if (!receive_all(socket, bytes_reserve(&frame->bytes, rest), rest, NULL)) {
        frame_free(frame);
        return false;
    }
    frame->bytes.length += rest;
    return true;
}
