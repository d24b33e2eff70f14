/* The meeting of two roots, in active messages, so that it is the same within a job and between jobs:
 *
 *   client   REQUEST ->            a request waits at its port, in order, for an accept
 *                   <- OFFER       or REFUSAL, if the port is closed
 *            CONFIRMATION ->       or WITHDRAWAL, sent at any time, when the client's time is up
 *
 * So a client can always give up alone, and the server then takes the next. Lane 0's lock guards all here. */
#include "comm/dynamic/port.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "core/active.h"
#include "core/process.h"
#include "core/wait.h"

enum word {
    WORD_REQUEST,
    WORD_OFFER,
    WORD_REFUSAL,
    WORD_CONFIRMATION,
    WORD_WITHDRAWAL
};

/* One side's view of a meeting. The ticket names it, and becomes the context of the pair. */
struct call {
    struct link link;
    uint64_t port, ticket;
    int process;
    enum word last;
};

struct note {
    uint64_t port, ticket;
    uint64_t word;
};

struct port {
    struct link link;
    struct invitation invitation;
};

static struct link ports = {&ports, &ports};
static struct link incoming = {&incoming, &incoming}, outgoing = {&outgoing, &outgoing};

static struct port *find_port(uint64_t number)
{
    for (struct link *link = ports.next; link != &ports; link = link->next)
        if (CONTAINER_OF(link, struct port, link)->invitation.number == number)
            return CONTAINER_OF(link, struct port, link);
    return NULL;
}

bool port_find_invitation(struct invitation *invitation)
{
    const struct port *port = find_port(invitation->number);
    if (port)
        *invitation = port->invitation;
    return port;
}

static struct call *find_call(struct link *calls, int process, uint64_t ticket)
{
    for (struct link *link = calls->next; link != calls; link = link->next) {
        struct call *call = CONTAINER_OF(link, struct call, link);
        if (call->process == process && call->ticket == ticket)
            return call;
    }
    return NULL;
}

/* The oldest request at a port that has not been answered, or NULL. */
static struct call *next_request(uint64_t port)
{
    for (struct link *link = incoming.next; link != &incoming; link = link->next) {
        struct call *call = CONTAINER_OF(link, struct call, link);
        if (call->port == port && call->last == WORD_REQUEST)
            return call;
    }
    return NULL;
}

static void drop(struct call *call)
{
    list_remove(&call->link);
    free(call);
}

static void say(struct call *call, enum word word)
{
    struct note note = {call->port, call->ticket, word};
    call->last = word;
    active_send(call->process, &(struct active_message){
                                   .service = ACTIVE_PORT, .header = &note, .header_bytes = sizeof note});
}

static void hear(int process, UNUSED uint64_t context, const void *payload, int bytes)
{
    struct note note;
    if (bytes != sizeof note)
        return;
    memcpy(&note, payload, sizeof note);
    if (note.word == WORD_REQUEST) {
        struct call request = {.port = note.port, .ticket = note.ticket, .process = process};
        if (find_port(note.port))
            list_append(&incoming, &((struct call *)copy_of(&request, sizeof request))->link);
        else
            say(&request, WORD_REFUSAL);
        return;
    }
    bool is_for_client = note.word == WORD_OFFER || note.word == WORD_REFUSAL;
    struct call *call = find_call(is_for_client ? &outgoing : &incoming, process, note.ticket);
    if (!call || note.word > WORD_WITHDRAWAL)
        return;
    if (note.word == WORD_OFFER)
        say(call, WORD_CONFIRMATION);
    else if (note.word == WORD_WITHDRAWAL && call->last == WORD_REQUEST)
        drop(call);
    else
        call->last = (enum word)note.word;
}

AT_LOAD static void register_service(void)
{
    active_register(ACTIVE_PORT, hear);
}

int port_open(char name[PORT_NAME_BYTES])
{
    struct contact mine;
    int error = contacts_open(&mine);
    if (error)
        return error;
    struct port *port = NEW(struct port);
    port->invitation = (struct invitation){random_digest().words[0] | 1, random_digest()};
    port_name_format(&(struct port_address){mine.name, port->invitation, mine.card}, name);
    lane_lock(lanes);
    list_append(&ports, &port->link);
    lane_unlock(lanes);
    return 0;
}

static int fail_for_port_not_ours(void)
{
    return fail(TN_ERR_PORT, "this process has no such port open: another opened it, or it was closed");
}

int port_close(const char *name)
{
    struct port_address address;
    int error = port_name_parse(name, &address);
    if (error)
        return error;
    lane_lock(lanes);
    struct port *port = find_port(address.invitation.number);
    if (port) {
        list_remove(&port->link);
        for (struct call *call; (call = next_request(address.invitation.number)); drop(call))
            say(call, WORD_REFUSAL);
    }
    lane_unlock(lanes);
    wait_wake_threads();
    error = port ? 0 : fail_for_port_not_ours();
    free(port);
    return error;
}

/* A wait for either side. The core looks at a wait that has no news ten times a second. */
struct vigil {
    struct wait wait;
    struct port_address address;
    int64_t seconds, deadline;
    struct call *call;
    int error;
};

static enum tcp_reach reach_of(int process, const char **reason)
{
    return process < job.size ? TCP_REACHED : tcp_reach_of(process, reason);
}

static bool is_time_up(const struct vigil *vigil)
{
    return vigil->seconds && clock_now() > vigil->deadline;
}

static bool server_is_done(struct wait *wait)
{
    struct vigil *vigil = (struct vigil *)wait;
    const char *reason;
    if (vigil->call && vigil->call->last == WORD_CONFIRMATION)
        return true;
    if (vigil->call &&
        (vigil->call->last != WORD_OFFER || reach_of(vigil->call->process, &reason) != TCP_REACHED)) {
        drop(vigil->call);
        vigil->call = NULL;
    }
    if (vigil->call)
        return false;
    vigil->call = next_request(vigil->address.invitation.number);
    if (vigil->call) {
        say(vigil->call, WORD_OFFER);
        wait->moved = true;
    } else if (!find_port(vigil->address.invitation.number)) {
        vigil->error = fail_for_port_not_ours();
    } else if (is_time_up(vigil)) {
        vigil->error = fail(TN_ERR_PORT, "nobody connected within %lld s", (long long)vigil->seconds);
    }
    return vigil->error;
}

static bool client_is_done(struct wait *wait)
{
    struct vigil *vigil = (struct vigil *)wait;
    struct call *call = vigil->call;
    const char *reason;
    enum tcp_reach reach = reach_of(call->process, &reason);
    bool has_asked = !list_is_empty(&call->link);
    if (call->last == WORD_CONFIRMATION)
        return true;
    if (call->last == WORD_REFUSAL) {
        vigil->error = fail(TN_ERR_PORT, "the port is closed");
    } else if (reach == TCP_UNREACHABLE) {
        vigil->error = fail(TN_ERR_PORT, "the port is closed, or its process is out of reach (%s)", reason);
    } else if (is_time_up(vigil)) {
        if (has_asked)
            say(call, WORD_WITHDRAWAL);
        vigil->error = fail(TN_ERR_PORT,
                            "nobody accepted within %lld s; the info key \"timeout\" or "
                            "TERN_CONNECT_TIMEOUT allows longer",
                            (long long)vigil->seconds);
    } else if (reach == TCP_REACHED && !has_asked) {
        list_append(&outgoing, &call->link);
        say(call, WORD_REQUEST);
        wait->moved = true;
    }
    if (vigil->error) {
        /* An offer that comes now must not be confirmed. */
        list_remove(&call->link);
        list_init(&call->link);
    }
    return vigil->error;
}

static struct meeting keep_vigil(struct vigil *vigil, bool (*is_done)(struct wait *), int64_t seconds)
{
    vigil->wait = (struct wait){.is_over = is_done, .external = true};
    vigil->seconds = smaller(seconds, INT32_MAX);
    vigil->deadline = clock_now() + vigil->seconds * SECOND;
    int error = wait_until(&vigil->wait);
    struct meeting meeting = {.error = error ? error : vigil->error};
    if (!meeting.error)
        meeting.pair = comm_create(group_from_stride(1, job.rank, 1),
                                   group_from_stride(1, vigil->call->process, 1), vigil->call->ticket, false);
    lane_lock(lanes);
    if (vigil->call)
        drop(vigil->call);
    lane_unlock(lanes);
    return meeting;
}

struct meeting port_accept(const char *name, int64_t seconds)
{
    struct vigil vigil = {0};
    int error = port_name_parse(name, &vigil.address);
    return error ? (struct meeting){.error = error} : keep_vigil(&vigil, server_is_done, seconds);
}

struct meeting port_connect(const char *name, int64_t seconds)
{
    struct vigil vigil = {0};
    struct contact mine;
    int error = port_name_parse(name, &vigil.address);
    struct wire_name owner = vigil.address.owner;
    if (!error && owner.job != job.id)
        error = contacts_open(&mine);
    if (error)
        return (struct meeting){.error = error};
    vigil.call = NEW(struct call);
    *vigil.call = (struct call){
        .port = vigil.address.invitation.number,
        .ticket = context_fresh(),
        .process = process_from_name((struct process_name){owner.job, owner.rank, owner.job_size})};
    list_init(&vigil.call->link);
    if (owner.job != job.id) {
        lane_lock(lanes);
        tcp_visit(owner, &vigil.address.card, vigil.address.invitation);
        lane_unlock(lanes);
    }
    return keep_vigil(&vigil, client_is_done, seconds);
}
