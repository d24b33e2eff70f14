/* A deadlock is a set of blocked ranks that await only each other, are unchanged between two surveys, and
 * have received all that they sent each other. Anything less proves nothing. */
#include "tool/watch/account.h"

static bool covers(const uint8_t members[], struct range range)
{
    for (int i = 0; i < range.count; i++)
        if (!is_member(members, range.first + i * range.stride))
            return false;
    return true;
}

/* Ranks in one collective all await the same range, so the last one that was covered is remembered. */
static bool awaits_only_members(const struct account *account, const uint8_t members[], struct range *covered)
{
    for (int i = 0; i < account->range_count; i++) {
        struct range range = account->awaited[i];
        if (memcmp(&range, covered, sizeof range) != 0 && !covers(members, range))
            return false;
        *covered = range.count > 1 ? range : *covered;
    }
    return true;
}

int proof_find_closed_set(struct account *const accounts[], int size, uint8_t members[])
{
    int count = 0;
    memset(members, 0, (size + 7) / 8);
    for (int rank = 0; rank < size; rank++) {
        bool blocked = accounts[rank] && accounts[rank]->blocked;
        members[rank / 8] |= (uint8_t)(blocked << rank % 8);
        count += blocked;
    }
    /* Passes alternate in direction, so that a chain of waits in either order falls in one. */
    for (int before = -1, pass = 0; count != before; pass++) {
        before = count;
        struct range covered = {0};
        for (int step = 0; step < size; step++) {
            int rank = pass % 2 ? size - 1 - step : step;
            if (!is_member(members, rank) || awaits_only_members(accounts[rank], members, &covered))
                continue;
            members[rank / 8] &= (uint8_t) ~(1 << rank % 8);
            count--;
        }
    }
    return count;
}

bool proof_holds(struct account *const before[], struct account *const after[], int size,
                 const uint8_t members[])
{
    uint64_t balance = 0;
    for (int rank = 0; rank < size; rank++) {
        if (!is_member(members, rank))
            continue;
        if (!after[rank] || !after[rank]->blocked || after[rank]->history != before[rank]->history)
            return false;
        balance += after[rank]->balance;
    }
    return balance == 0;
}

bool proof_has_unfinished_sends(struct account *const accounts[], int size, const uint8_t members[])
{
    for (int rank = 0; rank < size; rank++)
        if (is_member(members, rank) && accounts[rank]->unfinished_sends)
            return true;
    return false;
}
