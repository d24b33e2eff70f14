/* Compares the hosts' clocks, down a binomial tree of their first ranks. A host asks its parent the time
 * several times and believes the quickest answer, which is off by half that round trip at most. */
#include "base/memory.h"
#include "boot/boot.h"
#include "tool/trace/files.h"
#include "tool/trace/recording.h"

enum {
    QUESTIONS = 12
};

static int ask(struct comm *world, int parent, int64_t *offset)
{
    int64_t quickest = INT64_MAX;
    int64_t middle = 0;
    for (int i = 0; i < QUESTIONS; i++) {
        int64_t answer;
        int64_t asked = clock_now();
        int error = recording_send(world, parent, NULL, 0);
        if (error || (error = recording_receive(world, parent, &answer, sizeof answer)))
            return error;
        int64_t trip = clock_now() - asked;
        if (trip < quickest) {
            quickest = trip;
            middle = asked + trip / 2;
            *offset = answer - middle;
        }
    }
    NOTE(NOTE_OFFSET, NULL, middle, middle + *offset);
    return 0;
}

static int answer(struct comm *world, int child, int64_t offset)
{
    int error = 0;
    for (int i = 0; i < QUESTIONS && !error; i++) {
        error = recording_receive(world, child, NULL, 0);
        int64_t now = clock_now() + offset;
        error = error ? error : recording_send(world, child, &now, sizeof now);
    }
    return error;
}

int clocks_compare(struct comm *world)
{
    if (job.local_index != 0)
        return 0;
    int *first_ranks = NEW_ARRAY(int, job.host_count);
    for (int rank = job.size - 1; rank >= 0; rank--)
        first_ranks[boot_host_of(rank)] = rank;
    int host = boot_host_of(job.rank);
    int64_t offset = 0;
    int error = 0;
    for (int step = 1; step < job.host_count && !error; step *= 2) {
        if (host < step && host + step < job.host_count)
            error = answer(world, first_ranks[host + step], offset);
        else if (host >= step && host < 2 * step)
            error = ask(world, first_ranks[host - step], &offset);
    }
    free(first_ranks);
    return error;
}
