/* Which messages are direct. On Intel's processors a core reads another's cache no faster than it reads
 * memory, so one copy beats two when:
 *
 *  - the buffers do not fit in a core's cache anyway, and both ranks can copy at once; or
 *  - the receiver's cache still holds the data, because the sender has not rewritten it.
 *
 * Data that was just written takes twice as long this way, as the sender must then win its lines back. A few
 * samples tell when it has changed. But it may have been rewritten with the same values, or have left the
 * cache, and only the time of a read shows that: so shorter messages are a bet.
 *
 * On other processors two copies are faster between cores that share a cache. Between chiplets it depends on
 * the model and on the load of their links, so there long messages race: one copy is used for as long as it
 * clearly beats the time of a whole message through cells. */
#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/protocol.h"
#include "core/spin.h"

#include <unistd.h>

/* The values of `settings.direct`. */
enum direct_setting {
    DIRECT_AUTO,
    DIRECT_TIMED,
    DIRECT_ALWAYS,
    DIRECT_NEVER
};

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    /* A system call and the pinning of pages must be repaid. */
    LEAST_BYTES = CELL_BYTES + 1,
    LEAST_SHARED_BYTES = 2 * CELL_BYTES,
    LEAST_CERTAIN_BYTES = MIB / 2,
    SAMPLES = 4,
    /* One message in this many goes through cells, to keep the time to beat up to date. */
    MOST_IN_A_ROW = 256,
    TRIES = 7,
    RACE_TRIES = 4
};

int64_t direct_least_bytes = INT64_MAX;
static int64_t certain_bytes = INT64_MAX;
static bool is_a_race;

bool direct_is_wanted(void)
{
    return settings.direct == DIRECT_AUTO ? cpu_is_intel() : settings.direct != DIRECT_NEVER;
}

void direct_configure(void)
{
    is_a_race = settings.direct == DIRECT_AUTO && !cpu_is_intel() && spins_before_polling;
    if (is_a_race && settings.one_copy)
        direct_least_bytes = certain_bytes = LEAST_CERTAIN_BYTES;
    if (!direct_is_wanted() || !settings.one_copy)
        return;
    certain_bytes = settings.direct == DIRECT_ALWAYS
                        ? LEAST_BYTES
                        : larger(sysconf(_SC_LEVEL2_CACHE_SIZE) / 2, LEAST_CERTAIN_BYTES);
    direct_least_bytes = spins_before_polling ? LEAST_BYTES : certain_bytes;
}

static bool seems_unchanged(struct direct *direct, const char *data, int64_t bytes)
{
    uint64_t print = (uintptr_t)data;
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t word;
        memcpy(&word, data + bytes / (2 * SAMPLES) * (2 * i + 1), sizeof word);
        print = 31 * print + word;
    }
    for (int i = 0; i < LENGTH_OF(direct->prints); i++)
        if (direct->prints[i] == print)
            return true;
    direct->prints[direct->print_count++ % LENGTH_OF(direct->prints)] = print;
    return false;
}

/* No cache holds the longest messages, so it does not matter whether they were just written, and one try
 * tells. A lost race costs much, so its pauses count messages, each as a fixed size. */
static bool enters_race(struct channel *channel, const void *data, int64_t bytes)
{
    struct direct *direct = &channel->direct;
    if (!channel->link.distance.is_far || ++direct->sent_in_a_row % MOST_IN_A_ROW == 0)
        return false;
    if (bytes >= settings.streaming_copy)
        return bet_place(&direct->reading, BET_SHORTEST_PAUSE / 2, 1);
    return seems_unchanged(direct, data, bytes) &&
           bet_place(&direct->reading, BET_SHORTEST_PAUSE / 16, RACE_TRIES);
}

bool direct_is_chosen(struct channel *channel, const void *data, int64_t bytes, bool needs_loan)
{
    struct direct *direct = &channel->direct;
    /* What queues behind a loan needs the helper, if the program goes off to compute. */
    if (needs_loan && !settings.helper)
        return false;
    if (is_a_race)
        return enters_race(channel, data, bytes);
    return bytes >= certain_bytes ||
           (seems_unchanged(direct, data, bytes) && ++direct->sent_in_a_row % MOST_IN_A_ROW != 0 &&
            bet_place(&direct->reading, bytes, TRIES));
}

bool direct_is_shared(struct direct *direct, int64_t bytes)
{
    if (bytes >= certain_bytes)
        return !job.oversubscribed;
    return bytes >= LEAST_SHARED_BYTES && !direct->is_exchange && bet_place(&direct->sharing, bytes, TRIES);
}

void direct_note_cell(struct direct *direct, int64_t bytes, int64_t nanoseconds)
{
    int64_t time = nanoseconds * MIB / bytes;
    /* Steps of a fixed share settle a little under the median, however long an interrupt takes. */
    int64_t known = direct->cell_time ? direct->cell_time : time;
    direct->cell_time = larger(known - known / 8, smaller(time, known + known / 16));
}

static int64_t time_per_mib(int64_t since, int64_t bytes)
{
    return (clock_now() - since) * KIB / larger(bytes / KIB, 1);
}

void direct_note_stream(struct direct *direct, int64_t bytes)
{
    direct->stream_time = time_per_mib(direct->stream_began_at, bytes);
    direct->stream_began_at = 0;
}

uint32_t direct_judge(struct direct *direct, int64_t bytes)
{
    if (is_a_race) {
        /* In an exchange both cores are busy anyway, and one message may be quick at the other's cost. */
        bool has_won =
            !direct->is_exchange && time_per_mib(direct->began_at, bytes) < direct->stream_time * 3 / 4;
        return has_won ? END_WAS_FAST : END_WAS_SLOW;
    }
    if (bytes >= certain_bytes || !direct->bytes_read)
        return 0;
    /* The sender's writing is slow if the program has read the buffer since the last message. What it wrote
     * must then come over from its cache once more, so it has to beat our own reading clearly. */
    if (direct->is_shared)
        bet_settle(&direct->sharing, direct->bytes_read < bytes &&
                                         clock_now() - direct->began_at < direct->reading_time * 7 / 4);
    /* Through cells, the receiver would also wait for the first one, and fill some if it sends too. */
    int64_t time_to_beat = direct->cell_time * (direct->bytes_read + HALF_CELL / 2) / MIB;
    time_to_beat += time_to_beat / (direct->is_exchange ? 3 : 8);
    return direct->reading_time < time_to_beat ? END_WAS_FAST : END_WAS_SLOW;
}
