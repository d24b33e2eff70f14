/* Ranks that disagree. Every message of a collective carries a check, which sums up its sender's call. The
 * receiver compares that and the size with its own, so nothing is sent for the purpose. */
#pragma once

#include "coll/collective.h"

/* From the lowest bit: the kind, the mode and the operation. Then the root if there is one, in as few bits as
 * the communicator allows, and in the rest a hash of the size. */
enum {
    CHECK_MODE_SHIFT = 5,
    CHECK_OPERATION_SHIFT = 7,
    CHECK_ROOT_SHIFT = 11,
    CHECK_USER_OPERATION = 15,
    CHECK_FAILED = 31 /* no kind: the sender has met an error */
};

static inline bool kind_is_rooted(enum collective_kind kind)
{
    static const bool is_rooted[] = {
#define KIND(constant, name, algorithms, rooted) rooted,
#include "coll/kinds_table.h"
#undef KIND
    };
    return is_rooted[kind];
}

static inline int check_root_bits(const struct comm *comm)
{
    return (int)smaller(doublings_to((int)larger(comm->size, comm->peer_count)), 32 - CHECK_ROOT_SHIFT);
}

ALWAYS_INLINE uint32_t check_of_call(const struct call *call)
{
    const struct goal *goal = &call->goal;
    uint64_t rest = ((uint64_t)goal->bytes + call->salt) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    if (kind_is_rooted(goal->kind))
        rest =
            rest << check_root_bits(call->comm) | (uint64_t)(goal->root < 0 ? call->comm->rank : goal->root);
    const struct op *op = goal->kind == COLLECTIVE_BARRIER ? NULL : call->op;
    uint32_t operation = !op ? 0 : op->user.function ? CHECK_USER_OPERATION : op->operation;
    return goal->kind | call->mode << CHECK_MODE_SHIFT | operation << CHECK_OPERATION_SHIFT |
           (uint32_t)(rest << CHECK_ROOT_SHIFT);
}

/* Records a collective's first error. */
COLD PRINTF_LIKE(3) void collective_fail(struct collective *collective, int error_class, const char *format,
                                         ...);

/* What a peer sent, as a rank of the communicator that it came on. */
struct evidence {
    int peer;
    uint32_t check;
    int64_t bytes;
};

/* Fails the collective because of a message that should have had its check and `expected` bytes. */
COLD void mismatch_report(struct collective *collective, struct evidence found, int64_t expected);

/* Ranks that disagree may run different algorithms, and so never send what the other waits for. This fails a
 * collective if a message with its number and another check is among the last that nobody asked for. */
void mismatch_look_for_strays(struct collective *collective);

/* Fails if one of the oldest `limit` such messages belongs to a collective that has ended here. */
int mismatch_look_for_leftovers(struct comm *comm, int64_t limit);
