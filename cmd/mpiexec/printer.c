/* A rank that has printed part of a line owns that outlet, and others' lines are held until it finishes the
 * line or runs out of time. The descriptors are shared with other programs and so cannot be made
 * nonblocking; a write of at most PIPE_BUF after poll does not block either. */
#include "mpiexec/printer.h"

#include "base/memory.h"
#include "mpiexec/head.h"
#include "mpiexec/loop.h"
#include "mpiexec/messages.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HOLD_SECONDS = 3,
    HOLD_BYTES = 16 << 20
};

struct outlet {
    struct watch watch;
    bool is_file, broken;
    struct bytes queue;

    bool mid_line, owned;
    int job, rank;     /* that wrote last */
    struct bytes held; /* frames */
    struct timer hold_timer;
};

/* Standard output and error share one outlet when they are the same file. */
static struct outlet outlets[2];
static struct outlet *error_outlet = &outlets[1];
static enum label label_style;

static bool has_queue(struct watch *watch)
{
    return CONTAINER_OF(watch, struct outlet, watch)->queue.length > 0;
}

static void give_up(struct outlet *outlet)
{
    outlet->broken = true;
    outlet->queue.length = 0;
    if (errno == EPIPE)
        head_end_quietly(128 + SIGPIPE);
    else
        head_fail(1, "cannot write the job's output: %m");
}

/* Pieces end at line ends, so that other writers to the same pipe cannot split a line either. */
static int64_t next_piece(const struct outlet *outlet, const char *data, int64_t length)
{
    if (outlet->is_file || length <= PIPE_BUF)
        return length;
    const char *newline = memrchr(data, '\n', PIPE_BUF);
    return newline ? newline + 1 - data : PIPE_BUF;
}

static void write_some(struct watch *watch)
{
    struct outlet *outlet = CONTAINER_OF(watch, struct outlet, watch);
    struct bytes *queue = &outlet->queue;
    struct pollfd room = {.fd = watch->descriptor, .events = POLLOUT};
    int64_t done = 0;
    do {
        const char *data = queue->data + done;
        ssize_t written = write(watch->descriptor, data, next_piece(outlet, data, queue->length - done));
        if (written < 0 && errno != EAGAIN) {
            give_up(outlet);
            return;
        }
        done += larger(written, 0);
    } while (done < queue->length && poll(&room, 1, 0) == 1);
    bytes_drop_front(queue, done);
}

static void put(struct outlet *outlet, const char *data, int64_t length)
{
    if (!outlet->broken)
        bytes_append(&outlet->queue, data, length);
    outlet->mid_line = data[length - 1] != '\n';
}

static void put_labelled(struct outlet *outlet, int descriptor, const char *data, int64_t length)
{
    char label[64];
    if (label_style == LABEL_RANK)
        snprintf(label, sizeof label, "[%d] ", outlet->rank);
    else
        snprintf(label, sizeof label, "[%d,%d]<%s>: ", outlet->job + 1, outlet->rank,
                 descriptor == STDOUT_FILENO ? "stdout" : "stderr");
    for (const char *end = data + length, *next; data < end; data = next) {
        const char *newline = memchr(data, '\n', end - data);
        next = newline ? newline + 1 : end;
        if (!outlet->mid_line)
            put(outlet, label, (int64_t)strlen(label));
        put(outlet, data, next - data);
    }
}

static void end_line(struct outlet *outlet)
{
    if (outlet->mid_line)
        put(outlet, "\n", 1);
}

static struct outlet *print_or_hold(struct frame *frame)
{
    int job = frame_get_int(frame);
    int rank = frame_get_int(frame);
    int descriptor = frame_get_int(frame);
    bool last = frame_get_int(frame);
    int length;
    const char *data = frame_get_bytes(frame, &length);
    struct outlet *outlet = descriptor == STDOUT_FILENO ? &outlets[0] : error_outlet;
    bool same_writer = outlet->job == job && outlet->rank == rank;
    if (outlet->owned && !same_writer) {
        bytes_append(&outlet->held, frame->bytes.data, frame->bytes.length);
        timer_start(&outlet->hold_timer, HOLD_SECONDS * SECOND);
        return outlet;
    }
    if (length > 0) {
        outlet->job = job;
        outlet->rank = rank;
        if (label_style != LABEL_NONE && !same_writer)
            end_line(outlet);
        if (label_style != LABEL_NONE && rank != NO_RANK)
            put_labelled(outlet, descriptor, data, length);
        else
            put(outlet, data, length);
    }
    outlet->owned = outlet->mid_line && !last;
    return outlet;
}

/* A held frame may make its rank the owner in turn, and then others' frames are held again. Those go first
 * once it lets go, so that each rank's pieces keep their order. */
static void release_held(struct outlet *outlet)
{
    while (!outlet->owned && outlet->held.length > 0) {
        struct bytes held = outlet->held;
        outlet->held = (struct bytes){0};
        timer_stop(&outlet->hold_timer);
        struct frame frame;
        int64_t done = 0;
        while (done < held.length && (outlet->owned || outlet->held.length == 0)) {
            done += frame_parse(held.data + done, held.length - done, &frame);
            print_or_hold(&frame);
            frame_free(&frame);
        }
        if (done < held.length)
            bytes_append(&outlet->held, held.data + done, held.length - done);
        bytes_free(&held);
    }
}

static void take_from_owner(struct outlet *outlet)
{
    outlet->owned = false;
    release_held(outlet);
}

static void hold_expired(struct timer *timer)
{
    take_from_owner(CONTAINER_OF(timer, struct outlet, hold_timer));
}

void printer_take(struct frame *frame)
{
    struct outlet *outlet = print_or_hold(frame);
    if (!outlet->owned || outlet->held.length > HOLD_BYTES)
        take_from_owner(outlet);
}

void printer_flush(void)
{
    for (struct outlet *outlet = outlets; outlet <= error_outlet; outlet++) {
        while (outlet->owned)
            take_from_owner(outlet);
    }
}

void printer_say(const char *text)
{
    printer_flush();
    end_line(error_outlet);
    char *line = format_text("mpiexec: %s\n", text);
    put(error_outlet, line, (int64_t)strlen(line));
    free(line);
}

int64_t printer_backlog(void)
{
    return outlets[0].queue.length + outlets[1].queue.length;
}

void printer_start(enum label label)
{
    label_style = label;
    struct stat files[2] = {0};
    for (int i = 0; i < 2; i++) {
        fstat(STDOUT_FILENO + i, &files[i]);
        outlets[i].is_file = S_ISREG(files[i].st_mode);
        outlets[i].hold_timer.expired = hold_expired;
        outlets[i].watch = (struct watch){
            .descriptor = STDOUT_FILENO + i, .events = POLLOUT, .wanted = has_queue, .ready = write_some};
        watch_start(&outlets[i].watch);
    }
    if (files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino)
        error_outlet = &outlets[0];
}
