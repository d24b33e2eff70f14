/* A bet that keeps losing is seldom placed, and one that starts to win is found again. */
// unit
#include "core/bet.h"

#include "check.h"

enum {
    BYTES = 64 << 10,
    TRIES = 7,
    MESSAGES = 100000
};

/* How many of the messages it is placed on, if it wins one in `winning_one_in`, or with 0 none. */
static int count_placed(struct bet *bet, int winning_one_in)
{
    int placed = 0;
    for (int i = 0; i < MESSAGES; i++) {
        if (!bet_place(bet, BYTES, TRIES))
            continue;
        placed++;
        bet_settle(bet, winning_one_in && placed % winning_one_in == 0);
    }
    return placed;
}

int main(void)
{
    struct bet bet = {0};
    int placed = count_placed(&bet, 0);
    CHECK(placed > 0 && placed < MESSAGES / 100);
    CHECK(count_placed(&bet, 1) >= MESSAGES - BET_LONGEST_PAUSE / BYTES);
    CHECK(count_placed(&bet, 2) < MESSAGES / 25);
    for (int tries = 1; tries <= TRIES; tries++) {
        bet = (struct bet){0};
        CHECK(!bet_place(&bet, BET_SHORTEST_PAUSE, tries));
        for (placed = 0; bet_place(&bet, BYTES, tries); placed++)
            bet_settle(&bet, false);
        CHECK_EQUAL(placed, tries);
    }
    return 0;
}
