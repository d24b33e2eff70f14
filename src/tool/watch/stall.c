/* A rank's account of itself: what its stalled threads wait for, and what has gone through its channels. */
#include "tool/watch/account.h"

#include "api/bodies.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "core/pool.h"
#include "core/protocol.h"
#include "core/runtime.h"
#include "tool/source_line.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct stall {
    struct link link;
    int thread;
    uint32_t answered; /* the last question's number */
    uint64_t serial, moves;
    bool can_end_alone;
    int range_count;
    struct range awaited[RANGES_PER_ACCOUNT];
    struct wait_account account;
};

/* Taken inside lanes' locks. */
static pthread_mutex_t stalls_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link stalls = {&stalls, &stalls};
static int stall_count;
static uint64_t stalls_ever;
static _Atomic int64_t active_at;

/* When the list is full, "every rank" is a safe answer. */
static void add_range(struct range ranges[], int *count, struct range range)
{
    struct range *last = *count ? &ranges[*count - 1] : NULL;
    if (last && memcmp(last, &range, sizeof range) == 0)
        return;
    if (*count < RANGES_PER_ACCOUNT)
        ranges[(*count)++] = range;
    else
        *last = (struct range){0, 1, job.size};
}

static void await_range(struct stall *stall, struct range range)
{
    /* Processes of other jobs give no account, so they may always be about to send. */
    if (range.first >= job.size || range.first + (range.count - 1) * range.stride >= job.size)
        stall->can_end_alone = true;
    else if (range.count > 0)
        add_range(stall->awaited, &stall->range_count, range);
}

static void await_group(struct stall *stall, const struct group *group)
{
    if (!group)
        await_range(stall, (struct range){0, 1, job.size});
    else if (!group->processes)
        await_range(stall, (struct range){group->first, group->stride, group->size});
    for (int i = 0; group && group->processes && i < group->size; i++)
        await_range(stall, (struct range){group->processes[i], 1, 1});
}

static void name_comm(struct wait_account *account, const struct comm *comm)
{
    if (comm && comm->name && comm->name[0])
        snprintf(account->comm, sizeof account->comm, "%s", comm->name);
    else if (comm && comm->scope.object.kind == OBJECT_COMM)
        snprintf(account->comm, sizeof account->comm, "an unnamed communicator of %d ranks", comm->size);
}

static void await_members(struct stall *stall, const struct comm *comm)
{
    await_group(stall, comm ? comm->group : NULL);
    if (comm && comm->peers != comm->group)
        await_group(stall, comm->peers);
}

/* A message that is waiting here and misses the receive in just one respect. */
static void find_near_miss(struct wait_account *account, const struct comm *comm)
{
    struct link *entries = &comm->lane->unexpected.entries;
    for (struct link *link = entries->next; link != entries; link = link->next) {
        const struct arrival *arrival = (struct arrival *)link;
        bool same_comm = arrival->entry.context == comm->context;
        bool same_sender =
            account->peer == TN_ANY_SOURCE || arrival->envelope.process == account->peer_process;
        bool same_tag = account->tag == TN_ANY_TAG || arrival->entry.tag == account->tag;
        if (!context_is_users(arrival->entry.context) || same_comm + same_sender + same_tag != 2)
            continue;
        snprintf(account->near_miss, sizeof account->near_miss,
                 "a message of %" PRId64 " bytes from rank %d with tag %d is waiting, but %s",
                 arrival->envelope.offer.bytes, arrival->entry.source, arrival->entry.tag,
                 !same_tag      ? "its tag differs"
                 : !same_sender ? "its source differs"
                                : "on another communicator");
        return;
    }
}

static void await_peer(struct stall *stall, enum wait_role role, const struct comm *comm, int process,
                       int tag, int64_t bytes)
{
    if (process == TN_ANY_SOURCE)
        await_group(stall, comm->peers);
    else
        await_range(stall, (struct range){process, 1, 1});
    struct wait_account *account = &stall->account;
    if (account->role != ROLE_OTHER)
        return;
    account->role = role;
    account->peer_process = process;
    account->peer = process == TN_ANY_SOURCE ? process : group_rank_of(comm->peers, process);
    account->tag = tag;
    account->bytes = bytes;
    name_comm(account, comm);
    if (role == ROLE_RECEIVE)
        find_near_miss(account, comm);
}

static void await_route(struct stall *stall, enum wait_role role, const struct comm *comm, int rank, int tag)
{
    await_peer(stall, role, comm, rank == TN_ANY_SOURCE ? rank : group_process(comm->peers, rank), tag, -1);
}

static void await_request(struct stall *stall, const struct request *request)
{
    if (request->class && request->class->stands_for)
        request = request->class->stands_for(request);
    bool is_users = !request->class && context_is_users(request->entry.context);
    enum request_state state = request_state(request);
    if (request->class ? request->class->external : state != REQUEST_POSTED && state != REQUEST_OFFERED) {
        stall->can_end_alone = true;
    } else if (!is_users) {
        await_members(stall, request->comm);
        if (request->class && request->class->name && !stall->account.kind[0])
            snprintf(stall->account.kind, sizeof stall->account.kind, "%s", request->class->name);
    } else if (state == REQUEST_POSTED) {
        await_route(stall, ROLE_RECEIVE, request->comm, request->entry.source, request->entry.tag);
    } else {
        await_peer(stall, request_has(request, REQUEST_SYNCHRONOUS) ? ROLE_SYNCHRONOUS_SEND : ROLE_SEND,
                   request->comm, request->process, request->entry.tag, request->bytes);
    }
}

/* The wait's lane must be locked. */
static void describe(struct stall *stall, const struct wait *wait)
{
    stall->can_end_alone = wait->external;
    stall->moves = wait->moves;
    int pending = 0;
    for (int i = 0; i < wait->request_count; i++) {
        const struct request *request = wait->requests[i];
        if (!request || request_state(request) <= REQUEST_INACTIVE)
            continue;
        pending++;
        /* Another lane's request could change under us. */
        if (request_lane(request) == wait->comm->lane)
            await_request(stall, request);
        else if (request->class && request->class->external)
            stall->can_end_alone = true;
        else
            await_members(stall, request->comm);
    }
    stall->account.other_requests = (int)larger(pending - 1, 0);
    const struct route *route = wait->probe ? wait->probe : wait->synchronous_send;
    if (route)
        await_route(stall, wait->probe ? ROLE_RECEIVE : ROLE_SYNCHRONOUS_SEND, route->comm, route->rank,
                    route->tag);
    else if (!pending)
        await_members(stall, wait->comm);
    if (stall->account.role == ROLE_OTHER)
        name_comm(&stall->account, wait->comm);
}

void stall_publish(struct wait *wait, int64_t waited, const struct question *question)
{
    if (wait->stall && (!question || wait->stall->answered == question->number))
        return;
    struct stall fresh = {.thread = gettid(), .answered = question ? question->number : 0};
    fresh.account.waited = waited;
    snprintf(fresh.account.call, sizeof fresh.account.call, "%s",
             current_call.name ? current_call.name : "MPI");
    if (question && question->purpose != SURVEY_SUSPECT) {
        source_describe(source_find_user(current_call.caller), fresh.account.place,
                        sizeof fresh.account.place);
        /* The job may be about to be ended. */
        flush_output();
    }
    struct lane *lane = wait->comm ? wait->comm->lane : lanes;
    lane_lock(lane);
    if (question && wait_check(wait))
        fresh.can_end_alone = true;
    else if (question)
        describe(&fresh, wait);
    pthread_mutex_lock(&stalls_lock);
    if (!wait->stall) {
        wait->stall = NEW(struct stall);
        wait->stall->serial = ++stalls_ever;
        list_append(&stalls, &wait->stall->link);
        stall_count++;
    }
    fresh.link = wait->stall->link;
    fresh.serial = wait->stall->serial;
    *wait->stall = fresh;
    pthread_mutex_unlock(&stalls_lock);
    lane_unlock(lane);
}

void stall_withdraw(struct wait *wait)
{
    pthread_mutex_lock(&stalls_lock);
    list_remove(&wait->stall->link);
    stall_count--;
    stalls_ever++;
    pthread_mutex_unlock(&stalls_lock);
    free(wait->stall);
    wait->stall = NULL;
}

bool stall_all_have_answered(const struct question *question)
{
    bool all = true;
    pthread_mutex_lock(&stalls_lock);
    for (struct link *link = stalls.next; link != &stalls; link = link->next)
        all &= ((struct stall *)link)->answered == question->number;
    pthread_mutex_unlock(&stalls_lock);
    return all;
}

/* An odd number for each ordered pair, so that packets in flight cannot cancel out by chance. */
static uint64_t weight_of(int sender, int receiver)
{
    uint64_t value = ((uint64_t)sender << 32 | (uint32_t)receiver) * UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) | 1;
}

static void count_lane(struct account *account, struct lane *lane, const struct question *question)
{
    for (int process = 0; process < lane->channel_capacity; process++) {
        const struct channel *channel = lane->channels[process];
        if (!channel)
            continue;
        uint32_t sent = channel->messages_sent + channel->others_sent;
        uint32_t received = channel->messages_received + channel->others_received;
        account->history += (uint64_t)sent + received;
        if (question->purpose == SURVEY_CONFIRM && process < job.size &&
            is_member(question->members, process))
            account->balance += sent * weight_of(job.rank, process) - received * weight_of(process, job.rank);
    }
    account->history += (uint64_t)lane->task_steps;
    account->blocked &= !lane_has_data_to_move(lane) && list_is_empty(&lane->user_steps);
    account->posted += lane->posted.length;
    account->unexpected += lane->unexpected.length;
    account->unexpected_bytes += lane->counters.unexpected_bytes;
    account->unfinished_sends += lane->unfinished_sends;
    account->tasks += lane->task_count;
}

/* Returns the threads that are stalled, to be freed. */
static int *add_stalls(struct account *account, const struct question *question, int *count)
{
    pthread_mutex_lock(&stalls_lock);
    int *threads = NEW_ARRAY(int, stall_count);
    account->blocked = stall_count > 0;
    account->history = stalls_ever << 32;
    for (struct link *link = stalls.next; link != &stalls; link = link->next) {
        const struct stall *stall = (struct stall *)link;
        threads[(*count)++] = stall->thread;
        account->blocked &= !stall->can_end_alone && stall->answered == question->number;
        account->history += stall->moves;
        for (int i = 0; i < stall->range_count; i++)
            add_range(account->awaited, &account->range_count, stall->awaited[i]);
        if (account->wait_count < WAITS_PER_ACCOUNT)
            account->waits[account->wait_count++] = stall->account;
    }
    pthread_mutex_unlock(&stalls_lock);
    return threads;
}

/* The call that the application's thread made last. The read races with that thread, and is only for show. */
__attribute__((no_sanitize("thread"))) static struct call_site last_call(void)
{
    const struct thread *user = lanes->lock.last_application;
    return user && user->call ? *user->call : (struct call_site){0};
}

__attribute__((no_sanitize("thread"))) void stall_note_activity(void)
{
    static uint64_t seen;
    uint64_t activity = (uintptr_t)lanes->lock.last_application;
    for (const struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++)
        activity += (uint64_t)lane->counters.messages_sent + lane->port.shared->waiters;
    activity += (uintptr_t)last_call().caller;
    if (activity != seen)
        active_at = clock_now();
    seen = activity;
}

static void add_last_call(struct account *account)
{
    struct call_site call = last_call();
    if (!call.name)
        return;
    snprintf(account->last_call, sizeof account->last_call, "%s", call.name);
    source_describe(call.caller, account->last_place, sizeof account->last_place);
}

void stall_make_account(struct account *account, const struct question *question)
{
    *account = (struct account){.number = question->number, .rank = job.rank};
    int count = 0;
    int *threads = add_stalls(account, question, &count);
    if (question->purpose == SURVEY_INSPECT && count == 0) {
        add_last_call(account);
        account->quiet = active_at ? clock_now() - active_at : 0;
    }
    /* A busy rank is spared having its locks taken from it. */
    bool wanted = account->blocked || question->purpose == SURVEY_INSPECT;
    for (struct lane *lane = lanes; wanted && lane < lanes + LANE_COUNT; lane++) {
        lane_lock(lane);
        count_lane(account, lane, question);
        lane_unlock(lane);
    }
    int level;
    api_query_thread(&level);
    /* Sessions have full thread support, whatever MPI_Init was asked for. */
    if (runtime_users > 1)
        level = TN_THREAD_MULTIPLE;
    account->blocked =
        account->blocked && !threads_are_traced() &&
        (level != TN_THREAD_MULTIPLE || threads_are_all_stuck(threads, count, &account->history));
    free(threads);
}
