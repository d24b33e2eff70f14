/* A way of doing something that pays under conditions which only trying it can show. It is used for as long
 * as it wins. Otherwise it is tried again after ever longer pauses, so that losing costs next to nothing. */
#pragma once

#include "base/compiler.h"

enum {
    BET_MOST_CREDIT = 255,
    /* In bytes. */
    BET_SHORTEST_PAUSE = 1 << 20,
    BET_LONGEST_PAUSE = 64 << 20
};

/* Start it zeroed. */
struct bet {
    int credit;
    int64_t passed, pause;
};

/* Whether to try it on these bytes. After a pause it may lose `tries` times in a row, since the first few
 * only warm the caches. A try that is never settled only uses up credit. */
static inline bool bet_place(struct bet *bet, int64_t bytes, int tries)
{
    if (bet->credit) {
        bet->credit--;
        return true;
    }
    bet->passed += bytes;
    if (bet->passed >= larger(bet->pause, BET_SHORTEST_PAUSE))
        *bet = (struct bet){(1 << tries) - 1, 0, smaller(4 * bet->passed, BET_LONGEST_PAUSE)};
    return false;
}

static inline void bet_settle(struct bet *bet, bool has_won)
{
    bet->credit = has_won ? (int)smaller(bet->credit + 2, BET_MOST_CREDIT) : bet->credit / 2;
    if (bet->credit == BET_MOST_CREDIT)
        bet->pause = 0;
}
