/* What a program leaves behind at MPI_Finalize: objects that it did not free are a warning, and requests that
 * it did not complete or messages that it did not receive are an error. */
#include "tool/check/check.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/protocol.h"
#include "core/wait.h"
#include "tool/source_line.h"

#include <inttypes.h>

struct tally_of_calls {
    struct call_site call;
    int64_t count;
};

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tally_of_calls *by_handle;
static int64_t handle_capacity;

/* Leaks are few kinds of many objects, so they are gathered by the call that made them. */
static struct tally_of_calls leaks[32];
static int leak_count;

static void count_handle(int handle, int change)
{
    if (handle < FIRST_USER_HANDLE)
        return;
    struct call_site call = {current_call.name, change > 0 ? source_find_user(current_call.caller) : NULL};
    pthread_mutex_lock(&handles_lock);
    if (handle >= handle_capacity) {
        by_handle = reallocate(by_handle, INT64_C(2) * handle * (int64_t)sizeof *by_handle);
        for (; handle_capacity < INT64_C(2) * handle; handle_capacity++)
            by_handle[handle_capacity].count = 0;
    }
    struct tally_of_calls *held = &by_handle[handle];
    held->count = larger(held->count + change, 0);
    held->call = change > 0 ? call : held->call;
    pthread_mutex_unlock(&handles_lock);
}

static void add_leak(struct call_site call)
{
    int place = 0;
    while (place < leak_count && leaks[place].call.caller != call.caller)
        place++;
    if (place == LENGTH_OF(leaks))
        return;
    if (place == leak_count)
        leaks[leak_count++] = (struct tally_of_calls){call, 0};
    leaks[place].count++;
}

/* Returns how many there were. */
static int64_t warn_of_leaks(const char *noun, const char *what_was_not_done)
{
    int64_t total = 0;
    for (int i = 0; i < leak_count; i++) {
        char place[120];
        source_describe(leaks[i].call.caller, place, sizeof place);
        warn("%" PRId64 " %s%s from %s at %s %s never %s", leaks[i].count, noun,
             leaks[i].count == 1 ? "" : "s", leaks[i].call.name, place, leaks[i].count == 1 ? "was" : "were",
             what_was_not_done);
        total += leaks[i].count;
    }
    leak_count = 0;
    return total;
}

static int find_unreceived(struct lane *lane)
{
    int error = 0;
    lane_lock(lane);
    struct link *entries = &lane->unexpected.entries;
    for (struct link *link = entries->next; link != entries && !error; link = link->next) {
        const struct arrival *arrival = (struct arrival *)link;
        if (context_is_users(arrival->entry.context))
            error = fail(TN_ERR_PENDING,
                         "a message of %" PRId64 " bytes from rank %d with tag %d was never received",
                         arrival->envelope.offer.bytes, arrival->entry.source, arrival->entry.tag);
    }
    lane_unlock(lane);
    return error;
}

static int finalize(void)
{
    for (int64_t handle = 0; handle < handle_capacity; handle++) {
        const struct object *object = by_handle[handle].count ? object_at(handle) : NULL;
        bool is_permanent =
            object && object->kind == OBJECT_DATATYPE && datatype_is_predefined((void *)object);
        if (object && !is_permanent && strcmp(by_handle[handle].call.name, "MPI_Comm_get_parent") != 0)
            add_leak(by_handle[handle].call);
    }
    warn_of_leaks("object", "freed");
    check_visit_transfers(add_leak);
    int64_t incomplete = warn_of_leaks("request", "completed");
    progress_settle();
    int error = 0;
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT && !error; lane++)
        error = find_unreceived(lane);
    if (!error && incomplete)
        return fail(TN_ERR_PENDING, "sends or receives are still pending; wait for them first");
    return error;
}

AT_LOAD static void offer_checks(void)
{
    checker = (struct checker){check_transfer_begin, check_transfer_judge, check_transfer_forget,
                               count_handle, finalize};
}
