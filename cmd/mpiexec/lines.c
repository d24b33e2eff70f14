/* An unfinished line waits for its end, unless it is very long or is rank 0's and may be a prompt. The
 * printer keeps even those whole where it can. */
#include "mpiexec/lines.h"

#include "mpiexec/messages.h"
#include "mpiexec/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    READ_BYTES = 65536,
    LONGEST_WAITING_LINE = 1 << 20,
    PROMPT_MILLISECONDS = 50
};

static void send_front(struct line_source *source, int64_t length, bool last)
{
    struct frame frame = FRAME(HEAD_OUTPUT, source->job, source->rank, source->descriptor, last);
    frame_put_bytes(&frame, source->unfinished.data, length);
    tree_send(TO_HEAD, frame);
    bytes_drop_front(&source->unfinished, length);
    timer_stop(&source->prompt_timer);
}

static void send_prompt(struct timer *timer)
{
    struct line_source *source = CONTAINER_OF(timer, struct line_source, prompt_timer);
    send_front(source, source->unfinished.length, false);
}

static void finish(struct line_source *source)
{
    send_front(source, source->unfinished.length, true);
    bytes_free(&source->unfinished);
    watch_stop(&source->watch);
    close(source->watch.descriptor);
}

static int64_t read_once(struct line_source *source)
{
    static char data[READ_BYTES];
    ssize_t length = read(source->watch.descriptor, data, sizeof data);
    if (length == 0 || (length < 0 && errno != EAGAIN))
        finish(source);
    if (length <= 0)
        return 0;
    struct bytes *unfinished = &source->unfinished;
    bytes_append(unfinished, data, length);
    const char *newline = memrchr(data, '\n', length);
    if (newline)
        send_front(source, unfinished->length - (data + length - newline - 1), false);
    else if (unfinished->length >= LONGEST_WAITING_LINE)
        send_front(source, unfinished->length, false);
    if (unfinished->length > 0 && source->rank == 0)
        timer_start(&source->prompt_timer, PROMPT_MILLISECONDS * MILLISECOND);
    return length;
}

static void read_some(struct watch *watch)
{
    read_once(CONTAINER_OF(watch, struct line_source, watch));
}

int line_source_open(struct line_source *source, int job, int rank, int descriptor)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *source = (struct line_source){
        .job = job,
        .rank = rank,
        .descriptor = descriptor,
        .watch = {.descriptor = ends[0], .events = POLLIN, .wanted = tree_has_room, .ready = read_some},
        .prompt_timer = {.expired = send_prompt},
    };
    watch_start(&source->watch);
    return ends[1];
}

void line_source_drain(struct line_source *source)
{
    /* Bounded by what is there now, because a child of the rank may go on writing. */
    int waiting = 0;
    if (line_source_is_open(source))
        ioctl(source->watch.descriptor, FIONREAD, &waiting);
    for (int64_t length = 1; waiting > 0 && length > 0; waiting -= (int)length)
        length = read_once(source);
    if (source->unfinished.length > 0)
        send_front(source, source->unfinished.length, true);
}

void line_source_close(struct line_source *source)
{
    line_source_drain(source);
    if (line_source_is_open(source))
        finish(source);
}
