/* The receiver's side of leases. Asks from all senders to this host's ranks take turns in the inbound ledger,
 * and are settled as their bytes arrive.
 *
 * The window is what the link was seen to carry in about a millisecond. Loss sets a ceiling of half
 * the window, which rises again slowly. Only loss tells a shallow queue from a deep one, so where the kernel
 * makes loss cheap, the window keeps growing until the first, and on a deep queue senders soon stop asking.
 * Races between ranks are harmless: they only lose one adjustment. */
#include "transport/tcp/private.h"

#include "boot/boot.h"
#define QUEUEING_TIME MILLISECOND
#define RECOVERY_STEP SECOND

enum {
    LEAST_WINDOW = LEAST_UNIT, /* one packet at a time, or nearly */
    LEAST_ALLOWANCE = 512,
    SHAPER_BURST = 4096, /* rate limiters pass about this much at once, so it says nothing of the rate */
    ALLOWANCE_SHARES = 32,
    PROBING_SHARE = 8,
    /* With more ranks on a host, one's data covers another's wait for a grant, so probing gains little. */
    PROBING_RANK_LIMIT = 2
};

void grant_count_connection(const struct peer *peer, int change)
{
    if (peer->is_remote)
        inbound.totals->connections += change;
}

static struct terms current_terms(void)
{
    int64_t window = ledger_window(&inbound);
    int64_t shares = smaller(larger(inbound.totals->connections, 1), ALLOWANCE_SHARES);
    int64_t least = window < FIRST_WINDOW ? LEAST_ALLOWANCE : FIRST_ALLOWANCE;
    return (struct terms){larger(window / shares, least), window};
}

static void tell_terms(struct peer *peer, enum frame frame)
{
    struct terms terms = current_terms();
    peer->grant.allowance = terms.allowance;
    output_control(peer, frame, &terms, sizeof terms);
}

static void give(struct peer *peer)
{
    struct grant *grant = &peer->grant;
    if (grant->expected_place < inbound.totals->horizon)
        grant->expected = 0;
    grant->expected_place = grant->claim.place;
    grant->expected += grant->claim.bytes;
    if (!grant->timed_bytes) {
        grant->timed_bytes = grant->claim.bytes;
        grant->timed_rest = grant->expected;
        grant->timed_since = clock_now();
    }
    grant->claim.bytes = 0;
    tell_terms(peer, FRAME_GRANT);
}

void grant_in_turn(void)
{
    for (struct claim *claim; (claim = ledger_take_turn(&inbound));)
        give(CONTAINER_OF(claim, struct peer, grant.claim));
}

/* Many senders may report one overflow, some of them late; only the first changes anything. */
static void note_loss(int64_t under_window)
{
    struct shm_ledger *ledger = inbound.totals;
    int64_t ceiling = under_window > FIRST_WINDOW ? larger(under_window / 2, FIRST_WINDOW) : LEAST_WINDOW;
    if (ledger->ceiling && ledger->ceiling <= ceiling)
        return;
    ledger->ceiling = ceiling;
    ledger->window = smaller(ceiling, FIRST_WINDOW);
    ledger->adjusted_at = clock_now();
}

bool grant_on_ask(struct peer *peer, struct ask ask)
{
    if (peer->grant.claim.bytes || ask.bytes <= 0 || ask.bytes > WINDOW_LIMIT)
        return false;
    if (ask.lost_under > 0)
        note_loss(smaller(ask.lost_under, WINDOW_LIMIT));
    peer->grant.round_trip = smaller(larger(ask.least_round_trip, 0), SECOND);
    ledger_claim(&inbound, &peer->grant.claim, ask.bytes);
    return true;
}

static void adapt(const struct grant *grant)
{
    struct shm_ledger *ledger = inbound.totals;
    int64_t now = clock_now(), ceiling = ledger->ceiling, window = ledger_window(&inbound);
    if (ceiling && now - ledger->adjusted_at > RECOVERY_STEP) {
        ledger->ceiling = ceiling = smaller(ceiling + ceiling / 4, WINDOW_LIMIT);
        ledger->adjusted_at = now;
    }
    int64_t span = QUEUEING_TIME + 4 * grant->round_trip, elapsed = larger(now - grant->timed_since, 1);
    int64_t carried = (grant->timed_bytes - SHAPER_BURST) * span / elapsed;
    if (carried > window)
        window = smaller(carried, 2 * window);
    else if (!ceiling && tcp.retransmits_soon && job.local_count <= PROBING_RANK_LIMIT)
        window += grant->timed_bytes / PROBING_SHARE;
    else if (elapsed > 4 * span)
        window -= window / 16;
    ledger->window = smaller(larger(window, FIRST_WINDOW), ceiling ? ceiling : WINDOW_LIMIT);
}

void grant_note_arrival(struct peer *peer, int64_t bytes)
{
    struct grant *grant = &peer->grant;
    if (grant->allowance > 2 * current_terms().allowance)
        tell_terms(peer, FRAME_TERMS);
    bytes = smaller(bytes, grant->expected);
    grant->expected -= bytes;
    grant->timed_rest -= bytes;
    if (grant->timed_bytes && (grant->timed_rest <= 0 || grant->expected == 0)) {
        adapt(grant);
        grant->timed_bytes = 0;
    }
    ledger_settle(&inbound, grant->expected_place, bytes);
}

void grant_forget(struct peer *peer)
{
    struct grant *grant = &peer->grant;
    ledger_settle(&inbound, grant->expected_place, grant->expected);
    ledger_drop(&inbound, &grant->claim);
    grant->expected = grant->timed_bytes = 0;
}
