/* Puts a call into a check, and turns checks that differ into an error that names both sides. */
#include "coll/mismatch.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "core/protocol.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

enum {

    TEXT_BYTES = 160,
    STRAYS_TO_EXAMINE = 64,
    LEFTOVERS_TO_EXAMINE = 1024
};

static const char names[][22] = {
#define KIND(constant, name, algorithms, rooted) name,
#include "coll/kinds_table.h"
#undef KIND
};

static uint32_t field_of(uint32_t check, int from, int to)
{
    return (uint32_t)((check & ((UINT64_C(1) << to) - 1)) >> from);
}

static bool is_failure(uint32_t check)
{
    return field_of(check, 0, CHECK_MODE_SHIFT) >= COLLECTIVE_KIND_COUNT;
}

static int root_of(const struct comm *comm, uint32_t check)
{
    bool rooted = kind_is_rooted(field_of(check, 0, CHECK_MODE_SHIFT));
    return rooted ? (int)field_of(check, CHECK_ROOT_SHIFT, CHECK_ROOT_SHIFT + check_root_bits(comm)) : -1;
}

/* Such as "MPI_Ibcast with root 2". */
static const char *describe(const struct comm *comm, uint32_t check, char text[TEXT_BYTES])
{
    if (is_failure(check))
        return "a collective that failed";
    const char *name = names[field_of(check, 0, CHECK_MODE_SHIFT)];
    enum collective_mode mode = field_of(check, CHECK_MODE_SHIFT, CHECK_OPERATION_SHIFT);
    if (mode == INTERNAL)
        return "a collective on a communicator, window or file (such as MPI_Comm_split or MPI_Finalize)";
    int length = mode == NONBLOCKING
                     ? snprintf(text, TEXT_BYTES, "MPI_I%c%s", tolower(name[0]), name + 1)
                     : snprintf(text, TEXT_BYTES, "MPI_%s%s", name, mode == BLOCKING ? "" : "_init");
    if (root_of(comm, check) >= 0)
        snprintf(text + length, TEXT_BYTES - length, " with root %d", root_of(comm, check));
    return text;
}

static const char *describe_operation(uint32_t check)
{
    uint32_t operation = field_of(check, CHECK_OPERATION_SHIFT, CHECK_ROOT_SHIFT);
    for (int handle = TN_SUM; handle <= TN_MAXLOC; handle++) {
        const struct op *op = object_find(handle, OBJECT_OP);
        if (op && op->operation == operation)
            return op_name(op);
    }
    return "a user's operation";
}

void collective_fail(struct collective *collective, int error_class, const char *format, ...)
{
    if (collective->error)
        return;
    char text[TN_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    collective->error = error_class;
    collective->complaint = copy_of_text(text);
    collective->give_up_at = clock_now() + SECOND;
    collective->call->comm->collectives->has_failed = true;
}

static void report_size(struct collective *collective, const char *call, struct evidence found,
                        int64_t expected)
{
    const struct call *mine = collective->call;
    if (expected >= 0 && found.bytes != expected)
        collective_fail(collective, found.bytes > expected ? TN_ERR_TRUNCATE : TN_ERR_NOT_SAME,
                        "the ranks disagree on the size in %s: rank %d sent %" PRId64 " bytes where rank %d "
                        "expected %" PRId64
                        "; their counts and datatypes must describe the same amount of data",
                        call, found.peer, found.bytes, mine->comm->rank, expected);
    else
        collective_fail(collective, TN_ERR_NOT_SAME,
                        "the ranks disagree on the size in %s: rank %d passed %" PRId64 " bytes, and rank %d "
                        "another amount, of which it sent %" PRId64
                        "; their counts and datatypes must describe "
                        "the same amount of data",
                        call, mine->comm->rank, mine->goal.bytes, found.peer, found.bytes);
}

void mismatch_report(struct collective *collective, struct evidence found, int64_t expected)
{
    const struct comm *comm = collective->call->comm;
    char my_text[TEXT_BYTES], their_text[TEXT_BYTES];
    const char *mine = describe(comm, collective->check, my_text);
    if (is_failure(found.check)) {
        collective_fail(collective, TN_ERR_NOT_SAME, "%s failed on rank %d, whose own error gives the cause",
                        mine, found.peer);
        return;
    }
    const char *theirs = describe(comm, found.check, their_text);
    uint32_t difference = found.check ^ collective->check;
    if (field_of(difference, 0, CHECK_OPERATION_SHIFT))
        collective_fail(
            collective, TN_ERR_NOT_SAME,
            "the ranks disagree on the call: rank %d is in %s, but rank %d called %s; all ranks must "
            "make the same collective calls in the same order",
            comm->rank, mine, found.peer, theirs);
    else if (root_of(comm, found.check) != root_of(comm, collective->check))
        collective_fail(collective, TN_ERR_NOT_SAME,
                        "the ranks disagree on the root: rank %d is in %s, but rank %d called %s", comm->rank,
                        mine, found.peer, theirs);
    else if (field_of(difference, CHECK_OPERATION_SHIFT, CHECK_ROOT_SHIFT))
        collective_fail(collective, TN_ERR_NOT_SAME,
                        "the ranks disagree on the operation in %s: rank %d passed %s, but rank %d passed %s",
                        mine, comm->rank, describe_operation(collective->check), found.peer,
                        describe_operation(found.check));
    else
        report_size(collective, mine, found, expected);
}

static struct evidence evidence_of(const struct link *link)
{
    const struct arrival *arrival = (const struct arrival *)link;
    return (struct evidence){arrival->entry.source, arrival->envelope.check, arrival->envelope.offer.bytes};
}

void mismatch_look_for_strays(struct collective *collective)
{
    const struct comm *comm = collective->call->comm;
    const struct link *list = &comm->lane->unexpected.entries, *link = list->previous;
    for (int i = 0; i < STRAYS_TO_EXAMINE && link != list; i++, link = link->previous) {
        const struct match_entry *entry = (const struct match_entry *)link;
        if (entry->context == comm->context + collective->traffic && entry->tag == collective->tag &&
            evidence_of(link).check != collective->check)
            mismatch_report(collective, evidence_of(link), -1);
    }
}

static COLD int report_leftover(struct comm *comm, const uint32_t *my_check, struct evidence found)
{
    char my_text[TEXT_BYTES], their_text[TEXT_BYTES];
    comm->collectives->has_failed = true;
    return fail(TN_ERR_NOT_SAME,
                "the ranks disagreed in an earlier collective: rank %d called %s and sent %" PRId64
                " bytes that "
                "rank %d did not expect in %s",
                found.peer, describe(comm, found.check, their_text), found.bytes, comm->rank,
                my_check ? describe(comm, *my_check, my_text) : "its own call");
}

int mismatch_look_for_leftovers(struct comm *comm, int64_t limit)
{
    const struct collective_state *state = comm->collectives;
    if (!state || state->has_failed)
        return TN_SUCCESS;
    const struct link *list = &comm->lane->unexpected.entries;
    for (const struct link *link = list->next; limit-- > 0 && link != list; link = link->next) {
        const struct match_entry *entry = (const struct match_entry *)link;
        /* A persistent collective's message may be for its next start. */
        for (int index = BLOCKING; index <= NONBLOCKING; index++) {
            const struct series *series = &state->series[index];
            uint32_t age = (series->next_number - 1 - (uint32_t)entry->tag) & INT_MAX;
            if (entry->context == comm->context + traffic_of_series(index) && !series->running &&
                age < INT_MAX / 2)
                return report_leftover(
                    comm, age < RECENT_CHECKS ? &series->recent_checks[entry->tag % RECENT_CHECKS] : NULL,
                    evidence_of(link));
        }
    }
    return TN_SUCCESS;
}

int coll_check_leftovers(struct comm *comm)
{
    lane_lock(comm->lane);
    int error = mismatch_look_for_leftovers(comm, LEFTOVERS_TO_EXAMINE);
    lane_unlock(comm->lane);
    return error;
}
