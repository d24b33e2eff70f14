/* Ledgers: how claims share a window of bytes, in order and with no lock. A claim takes the next place in a
 * running total, and its turn comes when enough of the bytes before that place have been settled. Claims that
 * are not settled in time are written off, so a rank that is stopped or computing only delays others. */
#pragma once

#include "base/list.h"
#include "transport/shm/segment.h"

struct claim {
    struct link link; /* among this rank's claims that wait, or else linked to itself */
    int64_t place, bytes;
};

struct ledger {
    struct shm_ledger *totals; /* the host's, or this rank's own */
    struct link waiting;
    int64_t first_window, patience;
};

/* Of what all the host's ranks receive, and of what this rank asks to send. */
extern struct ledger inbound, outbound;

/* After the host's segment is open. */
void ledgers_open(void);

void ledger_claim(struct ledger *ledger, struct claim *claim, int64_t bytes);

/* Takes this rank's oldest waiting claim if its turn has come, and else sees to a poll when it does. */
struct claim *ledger_take_turn(struct ledger *ledger);

void ledger_settle(struct ledger *ledger, int64_t place, int64_t bytes);

/* Settles a claim, whether or not it has had its turn, and empties it. */
void ledger_drop(struct ledger *ledger, struct claim *claim);

int64_t ledger_window(const struct ledger *ledger);
