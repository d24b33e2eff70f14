/* Node n's parent is node (n - 1) / FAN_OUT, so routing is arithmetic and a spawn can add nodes. A link is
 * the standard input and output of ssh or srun, so mpiexec opens no port of its own. Frames for a child
 * queue while it starts. */
#include "mpiexec/tree.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/agent.h"
#include "mpiexec/channel.h"
#include "mpiexec/head.h"
#include "mpiexec/hosts.h"
#include "mpiexec/lines.h"
#include "mpiexec/messages.h"
#include "mpiexec/printer.h"
#include "mpiexec/process.h"
#include "mpiexec/remote.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#define GREETING "Tern MPI agent " TERN_VERSION "\n"

/* Silence is counted in beats, not on the clock, so that time spent frozen does not count. The limit outlasts
 * TCP's retransmissions after an outage of 12 s. */
enum {
    FAN_OUT = 16,
    BEAT_SECONDS = 2,
    SILENT_BEATS_LIMIT = 9,
    BACKLOG_LIMIT = 1 << 20
};

struct child {
    char *host, *program;
    struct channel channel;
    struct process process;
    struct line_source errors;
};

int own_node;
const char *own_host = "";

static struct channel parent;
static struct child children[FAN_OUT];
static int child_count;
static struct bytes loopback; /* frames for this process */
static bool is_root, job_stopped, finishing;

static char **hosts; /* on the root, by node */
static int node_count;

static int parent_of(int node)
{
    return (node - 1) / FAN_OUT;
}

bool tree_has_room(UNUSED struct watch *watch)
{
    return loopback.length + parent.output.length + printer_backlog() < BACKLOG_LIMIT;
}

static void add_child(struct frame *frame);

static void deliver(struct frame *frame)
{
    if (frame_header(frame)->node == TO_HEAD)
        head_receive(frame);
    else if (frame_type(frame) == LINK_ADD_CHILD)
        add_child(frame);
    else
        agent_receive(frame);
}

static void empty_loopback(UNUSED struct timer *timer)
{
    struct bytes batch = loopback;
    loopback = (struct bytes){0};
    struct frame frame;
    for (int64_t done = 0; done < batch.length;) {
        done += frame_parse(batch.data + done, batch.length - done, &frame);
        deliver(&frame);
        frame_free(&frame);
    }
    bytes_free(&batch);
}

static void forward_down(const struct frame *frame)
{
    int node = frame_header(frame)->node;
    while (node > own_node && parent_of(node) != own_node)
        node = parent_of(node);
    for (int i = 0; i < child_count; i++) {
        if (node == TO_ALL_AGENTS || node == own_node * FAN_OUT + 1 + i)
            channel_send(&children[i].channel, frame);
    }
}

/* A frame from above is passed on before it is acted upon, so that the tree works in parallel. */
static void route_down(struct frame *frame)
{
    int node = frame_header(frame)->node;
    forward_down(frame);
    if (node == TO_ALL_AGENTS || node == own_node)
        deliver(frame);
}

static void queue_for_self(const struct frame *frame)
{
    static struct timer timer = {.expired = empty_loopback};
    bytes_append(&loopback, frame->bytes.data, frame->bytes.length);
    timer_start(&timer, 0);
}

static void route_up(struct frame *frame)
{
    frame_header(frame)->node = TO_HEAD;
    if (is_root)
        queue_for_self(frame);
    else
        channel_send(&parent, frame);
}

void tree_send(int destination, struct frame frame)
{
    frame_header(&frame)->node = destination;
    if (destination == TO_HEAD)
        route_up(&frame);
    else
        forward_down(&frame);
    if (destination == TO_ALL_AGENTS || destination == own_node)
        queue_for_self(&frame);
    frame_free(&frame);
}

void tree_report_failure(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct frame frame = FRAME(HEAD_FAILURE);
    frame_put_text(&frame, text);
    tree_send(TO_HEAD, frame);
}

static void drop_child(struct child *child)
{
    channel_close(&child->channel);
    line_source_close(&child->errors);
    if (child->process.id)
        kill(child->process.id, SIGKILL);
}

static void from_child(UNUSED struct channel *channel, struct frame *frame)
{
    if (frame_type(frame) != LINK_BEAT)
        route_up(frame);
}

static void child_ended(struct channel *channel)
{
    struct child *child = CONTAINER_OF(channel, struct child, channel);
    if (finishing)
        return;
    if (channel->greeting)
        tree_report_failure(
            "cannot start on host %s: %s must reach it with no password, and Tern " TERN_VERSION
            " must be at the same path there",
            child->host, child->program);
    else
        tree_report_failure("lost host %s: its connection closed", child->host);
}

static void child_exited(struct process *process, UNUSED int wait_status)
{
    line_source_close(&CONTAINER_OF(process, struct child, process)->errors);
}

static void beat(struct timer *timer)
{
    struct frame frame = FRAME(LINK_BEAT);
    channel_send(&parent, &frame);
    for (struct child *child = children; child < children + child_count; child++) {
        channel_send(&child->channel, &frame);
        bool present = channel_is_open(&child->channel) || child->process.id;
        if (present && tree_has_room(NULL) && ++child->channel.silent_beats > SILENT_BEATS_LIMIT) {
            tree_report_failure("lost host %s: no answer from it for %d s", child->host,
                                SILENT_BEATS_LIMIT * BEAT_SECONDS);
            drop_child(child);
        }
    }
    frame_free(&frame);
    if (!is_root && !job_stopped && ++parent.silent_beats > SILENT_BEATS_LIMIT)
        agent_exit(1);
    timer_start(timer, BEAT_SECONDS * SECOND);
}

static struct timer beat_timer = {.expired = beat};

static bool start_child(struct child *child, char **command, const char *path)
{
    int link[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) != 0)
        return false;
    channel_open(&child->channel, link[0], link[0], tree_has_room);
    int errors = line_source_open(&child->errors, 0, NO_RANK, STDERR_FILENO);
    pid_t id = errors < 0 ? -1 : process_fork(&child->process);
    if (id == 0)
        remote_execute(command, path, link[1], errors);
    close(link[1]);
    if (errors >= 0)
        close(errors);
    return id > 0;
}

static void add_child(struct frame *frame)
{
    int node = frame_get_int(frame);
    const char *host = frame_get_text(frame);
    const char *path = frame_get_optional_text(frame);
    char **command = frame_get_list(frame);
    if (!frame->damaged && command[0] && child_count < FAN_OUT) {
        struct child *child = &children[child_count++];
        child->host = copy_of_text(host);
        child->program = copy_of_text(command[0]);
        child->channel = (struct channel){.received = from_child, .ended = child_ended, .greeting = GREETING};
        child->process.exited = child_exited;
        if (!start_child(child, command, path))
            tree_report_failure("cannot start %s for host %s: %m", command[0], host);
        struct frame identity = FRAME(LINK_IDENTITY, node);
        frame_put_text(&identity, host);
        channel_reply(&child->channel, identity, -1);
        timer_start(&beat_timer, BEAT_SECONDS * SECOND);
    }
    free(command);
}

static int add_node(const char *host)
{
    hosts = reallocate(hosts, (node_count + 1) * (int64_t)sizeof(char *));
    hosts[node_count] = copy_of_text(host);
    return node_count++;
}

int tree_node_of(const char *host)
{
    if (host_is_this_one(host, own_host))
        return 0;
    for (int node = node_count - 1; node > 0; node--) {
        if (strcasecmp(hosts[node], host) == 0)
            return node;
    }
    int node = add_node(host);
    struct frame frame = FRAME(LINK_ADD_CHILD, node);
    frame_put_text(&frame, host);
    frame_put_text(&frame, getenv("PATH"));
    remote_put_command(&frame, host);
    frame_header(&frame)->node = parent_of(node);
    route_down(&frame);
    frame_free(&frame);
    return node;
}

const char *tree_host_of(int node)
{
    return hosts[node];
}

void tree_start_as_root(void)
{
    struct utsname system;
    is_root = true;
    add_node(uname(&system) == 0 ? system.nodename : "localhost");
    own_host = hosts[0];
}

static void from_parent(UNUSED struct channel *channel, struct frame *frame)
{
    if (frame_type(frame) == LINK_IDENTITY) {
        own_node = frame_get_int(frame);
        own_host = copy_of_text(frame_get_text(frame));
    } else if (frame_type(frame) != LINK_BEAT) {
        route_down(frame);
    }
}

static void parent_ended(UNUSED struct channel *channel)
{
    agent_exit(1);
}

void tree_start_as_agent(void)
{
    if (dprintf(STDOUT_FILENO, GREETING) < 0)
        die("an agent cannot write to its parent: %m");
    parent = (struct channel){.received = from_parent, .ended = parent_ended};
    channel_open(&parent, STDIN_FILENO, STDOUT_FILENO, NULL);
    timer_start(&beat_timer, BEAT_SECONDS * SECOND);
}

void tree_set_stopped(bool stopped)
{
    job_stopped = stopped;
}

void tree_finish(void)
{
    finishing = true;
    for (struct child *child = children; child < children + child_count; child++) {
        if (child->channel.greeting)
            drop_child(child);
    }
}

bool tree_is_done(void)
{
    for (struct child *child = children; child < children + child_count; child++) {
        if (channel_is_open(&child->channel) || child->process.id)
            return false;
    }
    return loopback.length == 0 && parent.output.length == 0;
}
