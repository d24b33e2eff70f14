/* The inbound ledger's totals are in the host's shared memory. All accesses are sequentially consistent. */
#include "transport/tcp/ledger.h"

#include "boot/boot.h"
#include "transport/tcp/private.h"

static struct shm_ledger own_totals;

struct ledger inbound = {NULL, {&inbound.waiting, &inbound.waiting}, FIRST_WINDOW, 30 * MILLISECOND};
struct ledger outbound = {
    &own_totals, {&outbound.waiting, &outbound.waiting}, LEAST_UNIT / 2, 15 * MILLISECOND};

void ledgers_open(void)
{
    inbound.totals = &segment.header->ledger;
}

int64_t ledger_window(const struct ledger *ledger)
{
    int64_t bytes = ledger->totals->window;
    return bytes ? bytes : ledger->first_window;
}

void ledger_claim(struct ledger *ledger, struct claim *claim, int64_t bytes)
{
    claim->bytes = bytes;
    claim->place = atomic_fetch_add(&ledger->totals->claimed, bytes);
    if (claim->place <= ledger->totals->settled)
        ledger->totals->moved_at = clock_now();
    list_append(&ledger->waiting, &claim->link);
}

/* Either the caller then sees the bytes settled, or the rank that settles them sees this. */
static void ask_for_wake_up(const struct ledger *ledger, int64_t needed)
{
    if (ledger == &inbound && segment.own->awaited_bytes != needed)
        segment.own->awaited_bytes = needed;
}

struct claim *ledger_take_turn(struct ledger *ledger)
{
    if (likely(list_is_empty(&ledger->waiting)))
        return NULL;
    struct shm_ledger *totals = ledger->totals;
    struct claim *claim = CONTAINER_OF(ledger->waiting.next, struct claim, link);
    /* Bytes drain while they are still being sent, so half of a claim counts against the window. */
    int64_t needed = smaller(claim->place, claim->place + claim->bytes / 2 - ledger_window(ledger));
    int64_t now = clock_now(), deadline = totals->moved_at + ledger->patience;
    if (needed > totals->settled)
        ask_for_wake_up(ledger, needed);
    if (needed > totals->settled) {
        if (now < deadline) {
            tcp_wake_at(deadline);
            return NULL;
        }
        totals->horizon = claim->place;
        totals->settled = claim->place;
    }
    ask_for_wake_up(ledger, 0);
    totals->moved_at = now;
    list_leave(&claim->link);
    return claim;
}

static void wake_those_whose_turn_it_is(int64_t settled)
{
    for (int index = 0; index < job.local_count; index++) {
        _Atomic int64_t *awaited = &segment.ranks[index].awaited_bytes;
        int64_t needed = *awaited;
        if (index != job.local_index && needed && needed <= settled &&
            atomic_compare_exchange_strong(awaited, &needed, 0))
            tcp.user->wake(job.local_ranks[index]);
    }
}

void ledger_settle(struct ledger *ledger, int64_t place, int64_t bytes)
{
    struct shm_ledger *totals = ledger->totals;
    if (bytes == 0 || place < totals->horizon)
        return;
    int64_t settled = atomic_fetch_add(&totals->settled, bytes) + bytes;
    totals->moved_at = clock_now();
    if (ledger == &inbound && settled < totals->claimed)
        wake_those_whose_turn_it_is(settled);
}

void ledger_drop(struct ledger *ledger, struct claim *claim)
{
    ledger_settle(ledger, claim->place, claim->bytes);
    claim->bytes = 0;
    list_leave(&claim->link);
}
