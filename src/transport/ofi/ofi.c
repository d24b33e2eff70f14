/* Posts operations to libfabric, reads their completions, and looks after the TCP transport beside it. */
#include "transport/ofi/traffic.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "transport/tcp/tcp.h"

#include <rdma/fi_tagged.h>
#include <string.h>
#include <sys/epoll.h>

#define GOODBYE_LIMIT (2 * SECOND)
/* A provider may need polls that its descriptor does not ask for, or have no descriptor. */
#define BUSY_NAP (200 * MICROSECOND)
#define IDLE_NAP MILLISECOND

enum {
    COMPLETIONS_PER_POLL = 32,
    POLLS_PER_TCP_POLL = 1024, /* while it only keeps watch */
    PIECE_LIMIT = 1 << 30
};

const struct network_user *ofi_user;

static struct remote **remotes;
static struct link stuck_lines = {&stuck_lines, &stuck_lines};
static int64_t unfinished; /* operations other than the standing receives */
static struct digest key;
static uint64_t tag_mask;
static int epoll;
static uint32_t polls_since_tcp;
static bool in_poll, is_finished;

/* The first peer that failed. It is reported after a pause, in which the launcher may give the real cause. */
static struct {
    const struct remote *remote;
    int error;
    int64_t report_at;
} failure;

uint64_t proof_of(int source, int destination, uint32_t number)
{
    uint32_t words[] = {source, destination, number};
    return siphash(key, words, sizeof words).words[0];
}

static COLD struct remote *create_remote(int process)
{
    struct remote *remote = remotes[process] = NEW(struct remote);
    struct ofi_card card = {0};
    remote->process = process;
    line_init(&remote->sends);
    list_init(&remote->early);
    tcp_card_extra_of(process, &card, sizeof card);
    remote->uses_tcp = card.provider != fabric.card.provider;
    if (!remote->uses_tcp && fi_av_insert(fabric.addresses, card.address, 1, &remote->address, 0, NULL) != 1)
        ofi_user->lost(process, "libfabric refuses its address; TERN_TRANSPORTS=shm,tcp avoids libfabric");
    return remote;
}

struct remote *remote_of(int process)
{
    return likely(remotes[process]) ? remotes[process] : create_remote(process);
}

static ssize_t post(struct operation *operation)
{
    struct fid_ep *endpoint = fabric.endpoint;
    void *data = operation->data;
    size_t bytes = operation->bytes;
    if (operation->kind == RECEIVE_ENVELOPE)
        return fi_recv(endpoint, data, bytes, NULL, FI_ADDR_UNSPEC, operation);
    if (operation->kind == RECEIVE_DATA)
        return fi_trecv(endpoint, data, bytes, NULL, FI_ADDR_UNSPEC, operation->tag & tag_mask, 0, operation);
    fi_addr_t address = operation->remote->address;
    if (operation->kind == SEND_DATA)
        return fi_tsend(endpoint, data, bytes, NULL, address, operation->tag & tag_mask, operation);
    /* A goodbye completes only when the peer's host has it, and so has all that was sent before. */
    struct fi_msg message = {
        .msg_iov = &(struct iovec){data, bytes}, .iov_count = 1, .addr = address, .context = operation};
    bool is_goodbye = operation->envelope->packet.stamp == ENVELOPE_GOODBYE;
    return fi_sendmsg(endpoint, &message, FI_COMPLETION | (is_goodbye ? FI_TRANSMIT_COMPLETE : 0));
}

static void note_failure(const struct remote *remote, int error)
{
    if (!failure.remote && !is_finished && !remote->said_goodbye)
        failure = (__typeof__(failure)){remote, error, clock_now() + LAUNCHER_GRACE};
}

/* Data that failed to arrive must not complete its receive, so that waits for the report. */
static void finish(struct operation *operation, int64_t bytes, int error)
{
    if (operation->kind == RECEIVE_ENVELOPE) {
        envelope_on_arrival(operation, error ? -1 : bytes);
        return;
    }
    struct remote *remote = operation->remote;
    struct transfer *transfer = operation->transfer;
    unfinished--;
    if (error)
        note_failure(remote, error);
    if (operation->kind == SEND_ENVELOPE) {
        remote->copied_bytes -= operation->bytes;
    } else if (!(error && operation->kind == RECEIVE_DATA) && --transfer->pieces_left == 0) {
        if (operation->kind == SEND_DATA)
            ofi_user->sent(transfer->token);
        else
            envelope_on_data(remote, transfer);
        free(transfer);
    }
    free(operation);
}

void line_init(struct line *line)
{
    list_init(&line->operations);
}

/* Whatever the provider refuses is tried again in a poll, where a failure may call the core. */
void line_submit(struct line *line, struct operation *operation)
{
    unfinished += operation->kind != RECEIVE_ENVELOPE;
    if (list_is_empty(&line->operations)) {
        if (post(operation) == 0)
            return;
        list_append(&stuck_lines, &line->link);
    }
    list_append(&line->operations, &operation->link);
}

void line_submit_data(struct line *line, struct operation whole, struct transfer transfer)
{
    int64_t limit = fabric.info->ep_attr->max_msg_size < PIECE_LIMIT
                        ? (int64_t)fabric.info->ep_attr->max_msg_size
                        : PIECE_LIMIT;
    transfer.pieces_left = (int)larger((transfer.bytes + limit - 1) / limit, 1);
    whole.transfer = copy_of(&transfer, sizeof transfer);
    for (int64_t piece = 0; piece < transfer.pieces_left; piece++) {
        struct operation *operation = copy_of(&whole, sizeof whole);
        operation->data = address_at(whole.data, piece * limit);
        operation->bytes = smaller(transfer.bytes - piece * limit, limit);
        line_submit(line, operation);
    }
}

static bool retry_first(struct line *line)
{
    struct operation *operation = CONTAINER_OF(line->operations.next, struct operation, link);
    ssize_t result = post(operation);
    if (result == -FI_EAGAIN)
        return false;
    if (result && operation->kind == RECEIVE_ENVELOPE)
        die("libfabric refuses a receive: %s", fabric.describe_error((int)-result));
    list_remove(&operation->link);
    if (list_is_empty(&line->operations))
        list_remove(&line->link);
    if (result)
        finish(operation, 0, (int)-result);
    return true;
}

static bool retry_stuck_lines(void)
{
    bool moved = false;
    for (struct link *link = stuck_lines.next, *next; link != &stuck_lines; link = next) {
        struct line *line = CONTAINER_OF(link, struct line, link);
        next = link->next;
        while (!list_is_empty(&line->operations) && retry_first(line))
            moved = true;
    }
    return moved;
}

static bool read_completions(void)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_POLL];
    ssize_t count = fi_cq_read(fabric.completions, entries, COMPLETIONS_PER_POLL);
    for (ssize_t i = 0; i < count; i++)
        finish(entries[i].op_context, (int64_t)entries[i].len, 0);
    if (count >= 0 || count == -FI_EAGAIN)
        return count > 0;
    struct fi_cq_err_entry entry = {0};
    if (count != -FI_EAVAIL)
        die("libfabric failed: %s", fabric.describe_error((int)-count));
    /* An injected message has no context. Its peer's end is noticed by the launcher or by TCP. */
    if (fi_cq_readerr(fabric.completions, &entry, 0) == 1 && entry.op_context)
        finish(entry.op_context, 0, entry.err ? entry.err : FI_EOTHER);
    return true;
}

static bool poll_all(void)
{
    if (in_poll)
        return false;
    in_poll = true;
    bool moved = read_completions();
    moved |= retry_stuck_lines();
    if (++polls_since_tcp >= POLLS_PER_TCP_POLL || tcp_is_busy()) {
        polls_since_tcp = 0;
        moved |= tcp_network.poll();
    }
    if (unlikely(failure.remote) && !is_finished && clock_now() > failure.report_at) {
        if (!failure.remote->said_goodbye)
            ofi_user->lost(failure.remote->process,
                           format_text("libfabric: %s", fabric.describe_error(failure.error)));
        failure.remote = NULL;
    }
    in_poll = false;
    return moved;
}

static int descriptor(void)
{
    return epoll;
}

static int64_t prepare_sleep(void)
{
    struct fid *queue = &fabric.completions->fid;
    int64_t longest = tcp_network.prepare_sleep();
    polls_since_tcp = POLLS_PER_TCP_POLL;
    if (fabric.descriptor >= 0 && fi_trywait(fabric.fabric, &queue, 1) == -FI_EAGAIN)
        return 0;
    if (!list_is_empty(&stuck_lines) || (fabric.descriptor < 0 && unfinished))
        return smaller(longest, BUSY_NAP);
    return fabric.descriptor < 0 || unfinished ? smaller(longest, IDLE_NAP) : longest;
}

static bool is_drained(void)
{
    return tcp_network.is_drained() && unfinished == 0;
}

const struct network ofi_network = {
    .name = "ofi",
    .send = envelope_send_packet,
    .send_bulk = envelope_send_bulk,
    .poll = poll_all,
    .descriptor = descriptor,
    .prepare_sleep = prepare_sleep,
    .is_drained = is_drained,
};

static bool watch(int watched)
{
    return watched < 0 ||
           epoll_ctl(epoll, EPOLL_CTL_ADD, watched, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

int ofi_open(const struct network_user *user, bool hardware_only, struct ofi_card *card)
{
    int error = fabric_open(hardware_only);
    if (error || (error = tcp_start(user)))
        return error;
    epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0 || !watch(fabric.descriptor) || !watch(tcp_network.descriptor()))
        return fail(TN_ERR_OTHER, "cannot watch libfabric's descriptor: %m");
    /* Leading zeros in the format are bits that the provider keeps for itself. */
    uint64_t format = fabric.info->ep_attr->mem_tag_format;
    tag_mask = UINT64_MAX >> (format ? __builtin_clzll(format) : 0);
    key = tcp_job_key();
    remotes = NEW_ARRAY(struct remote *, job.size);
    ofi_user = user;
    envelope_post_receives();
    *card = fabric.card;
    return 0;
}

static bool awaits_goodbyes(void)
{
    for (int process = 0; process < job.size; process++)
        if (remotes[process] && remotes[process]->copied_bytes && !remotes[process]->said_goodbye)
            return true;
    return false;
}

/* Injected messages may still be in this process. */
void ofi_set_finished(bool finished)
{
    is_finished = finished;
    if (!finished || !ofi_user)
        return;
    for (int process = 0; process < job.size; process++)
        if (remotes[process] && !remotes[process]->uses_tcp)
            envelope_send(remotes[process], (struct packet){0}, ENVELOPE_GOODBYE, NULL, 0);
    for (int64_t deadline = clock_now() + GOODBYE_LIMIT; clock_now() < deadline;) {
        bool moved = poll_all();
        if (!awaits_goodbyes())
            return;
        struct timespec nap = clock_span(moved ? 0 : BUSY_NAP);
        nanosleep(&nap, NULL);
    }
}
