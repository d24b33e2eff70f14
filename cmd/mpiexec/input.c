/* Both ends of forwarded standard input. */
#include "mpiexec/input.h"

#include "mpiexec/loop.h"
#include "mpiexec/messages.h"
#include "mpiexec/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 65536,
    BACKGROUND_MILLISECONDS = 200
};

static int reader_node;
static bool may_read = true;

static bool is_reading(UNUSED struct watch *watch)
{
    return may_read;
}

static void try_again(UNUSED struct timer *timer)
{
    may_read = true;
}

static void read_piece(struct watch *watch)
{
    static struct timer background_timer = {.expired = try_again};
    static char data[PIECE_BYTES];
    ssize_t length = read(STDIN_FILENO, data, sizeof data);
    may_read = false;
    /* EIO: mpiexec is in the background, and what is typed is the shell's. */
    if (length < 0 && (errno == EAGAIN || (errno == EIO && isatty(STDIN_FILENO)))) {
        timer_start(&background_timer, BACKGROUND_MILLISECONDS * MILLISECOND);
        return;
    }
    struct frame frame = FRAME(AGENT_INPUT);
    frame_put_bytes(&frame, data, larger(length, 0));
    tree_send(reader_node, frame);
    if (length <= 0)
        watch_stop(watch);
}

bool input_forward_to(int node)
{
    static struct watch watch = {
        .descriptor = STDIN_FILENO, .events = POLLIN, .wanted = is_reading, .ready = read_piece};
    /* A rank has a process group of its own, which may not read the terminal. */
    if (node == 0 && !isatty(STDIN_FILENO))
        return false;
    reader_node = node;
    watch_start(&watch);
    return true;
}

void input_was_taken(void)
{
    may_read = true;
}

static struct bytes piece;

static bool has_piece(UNUSED struct watch *watch)
{
    return piece.length > 0;
}

static void close_pipe(struct watch *watch)
{
    watch_stop(watch);
    close(watch->descriptor);
}

static void write_piece(struct watch *watch)
{
    ssize_t written = write(watch->descriptor, piece.data, piece.length);
    if (written < 0 && errno != EAGAIN)
        close_pipe(watch);
    bytes_drop_front(&piece, larger(written, 0));
    if (piece.length == 0)
        tree_send(TO_HEAD, FRAME(HEAD_INPUT_TAKEN));
}

static struct watch pipe_watch = {.events = POLLOUT, .wanted = has_piece, .ready = write_piece};

int input_open_pipe(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    pipe_watch.descriptor = ends[1];
    watch_start(&pipe_watch);
    return ends[0];
}

void input_take(struct frame *frame)
{
    int length;
    const char *data = frame_get_bytes(frame, &length);
    if (length > 0)
        bytes_append(&piece, data, length);
    else if (pipe_watch.slot)
        close_pipe(&pipe_watch);
}
