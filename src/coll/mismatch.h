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
    CHECK_FAILED = 31 /* no kind: the sender has met an error */
};

uint32_t check_of_call(const struct call *call);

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
