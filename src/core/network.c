/* Joins the networks to lane 0's channels. */
#include "core/network.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "core/helper.h"
#include "core/progress.h"
#include "core/protocol.h"
#include "core/spin.h"

enum {
    NETWORK_LIMIT = 2,
    POLL_SOON = 100 * MICROSECOND,
    LONGEST_HEAD_START = MILLISECOND,
    HEAD_START_BYTES_PER_NANOSECOND = 32
};

_Atomic int network_count;
THREAD_LOCAL struct attendance attendance;
static const struct network *networks[NETWORK_LIMIT];
static int descriptors[NETWORK_LIMIT];
static const struct network *within_job, *between_jobs;
static bool poll_is_due, polling;
static atomic_flag watched = ATOMIC_FLAG_INIT;
static atomic_bool has_deaf_sleeper;

static void deliver(int process, const struct packet *packet, const void *payload)
{
    packet_deliver(channel_to(lanes, process), packet, payload);
}

static void *place(int process, const struct packet *packet, int64_t bytes)
{
    struct channel *channel = channel_to(lanes, process);
    channel->bulk = receive_place_bulk(channel, packet, bytes);
    channel->bulk_is_ours = !channel->bulk;
    if (channel->bulk_is_ours)
        channel->bulk = allocate(bytes);
    return channel->bulk;
}

static void placed(int process, const struct packet *packet, int64_t bytes)
{
    struct channel *channel = channel_to(lanes, process);
    channel->others_received++;
    if (packet->kind == PACKET_DATA)
        receive_on_data(channel, packet, channel->bulk, bytes);
    else
        receive_on_more(channel, channel->bulk, bytes);
    if (channel->bulk_is_ours)
        free(channel->bulk);
}

static void sent(void *token)
{
    send_on_data_gone(token);
}

static void poll_within(int64_t nanoseconds)
{
    poll_is_due = true;
    helper_check_within(nanoseconds);
}

static void lost(int process, const char *reason)
{
    if (process < job.size)
        die("lost rank %d on host %s: %s", process, boot_host_name(boot_host_of(process)), reason);
    die("lost rank %d of a connected job: %s", process_name_of(process).rank, reason);
}

static void wake(int process)
{
    struct shm_rank *rank = &segment.ranks[process_local_index(process)];
    bell_wake(rank, rank_is_waiting(rank) ? SLEEPER_APPLICATION : SLEEPER_HELPER);
}

const struct network_user *process_network_user(void)
{
    static const struct network_user user = {deliver,     place, placed, sent,
                                             poll_within, lost,  wake,   &lanes[0].counters};
    return &user;
}

static void add_network(const struct network *network)
{
    int count = atomic_load(&network_count);
    if (count && networks[count - 1] == network)
        return;
    networks[count] = network;
    descriptors[count] = network->descriptor();
    atomic_store(&network_count, count + 1);
    /* Sleepers must come round to watch the new descriptor. */
    bell_ring(segment.own);
    bell_wake(segment.own, SLEEPER_HELPER);
}

int network_open(void)
{
    lane_lock(lanes);
    int error = network_open_for_job(process_network_user(), &within_job);
    if (!error)
        add_network(within_job);
    if (!error && network_hosts_crowd_machine())
        spin_never_yield();
    lane_unlock(lanes);
    return error;
}

void process_use_network_between_jobs(const struct network *network)
{
    lane_lock(lanes);
    between_jobs = network;
    add_network(network);
    lane_unlock(lanes);
}

const struct network *network_to(int process)
{
    const struct network *network = process < job.size ? within_job : between_jobs;
    if (!network)
        die("no transport reaches rank %d; see TERN_TRANSPORTS", process_name_of(process).rank);
    return network;
}

bool network_poll(void)
{
    /* What a delivery sets off may send, and a send may want to poll. */
    if (polling)
        return false;
    polling = true;
    poll_is_due = false;
    bool moved = false;
    for (int i = 0; i < network_count; i++)
        moved |= networks[i]->poll();
    polling = false;
    return moved;
}

/* The wait for the answer is a small part of what the copying will take. */
void network_give_head_start(struct request *request)
{
    int64_t now = clock_now(), end = now + LONGEST_HEAD_START;
    int64_t patience = smaller(request->bytes / HEAD_START_BYTES_PER_NANOSECOND, POLL_SOON);
    if (!spins_before_polling || process_is_local(request->process))
        return;
    for (int64_t until = now + patience; !request_is_complete(request) && now < smaller(until, end);) {
        bool moved = lane_poll(lanes);
        now = clock_now();
        until = moved ? now + patience : until;
    }
}

bool network_is_drained(void)
{
    bool drained = true;
    for (int i = 0; i < network_count; i++)
        drained &= networks[i]->is_drained();
    return drained;
}

bool network_poll_is_due(void)
{
    return poll_is_due;
}

void network_needs_polls(void)
{
    if (attendance.attends)
        attendance.owes_check = true;
    else
        helper_check_within(POLL_SOON);
}

void network_check_what_is_left(const struct lane *lane)
{
    attendance.owes_check = false;
    if (lane != lanes || lane_has_turns_to_take(lane) || lane->unfinished_sends)
        helper_check_within(POLL_SOON);
}

void network_list_descriptors(struct bell_sleep *sleep)
{
    for (int i = 0; i < network_count; i++)
        sleep->descriptors[sleep->descriptor_count++] = descriptors[i];
}

int64_t network_prepare_sleep(void)
{
    int64_t longest = INT64_MAX;
    lane_lock(lanes);
    for (int i = 0; i < network_count; i++)
        longest = smaller(longest, networks[i]->prepare_sleep());
    lane_unlock(lanes);
    return longest;
}

bool network_watch(struct bell_sleep *sleep)
{
    if (!network_is_open())
        return false;
    if (atomic_flag_test_and_set(&watched)) {
        has_deaf_sleeper = true;
        return false;
    }
    network_list_descriptors(sleep);
    return true;
}

void network_unwatch(void)
{
    atomic_flag_clear(&watched);
    /* Another sleeper may have to take over. */
    if (atomic_exchange(&has_deaf_sleeper, false))
        bell_ring(segment.own);
}
