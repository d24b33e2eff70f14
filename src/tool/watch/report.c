/* Turns accounts into text. Ranks that are in the same state share a paragraph. */
#include "tool/watch/account.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/ranges.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    GROUP_LIMIT = 40
};

/* How the peers of a group's ranks relate: all the same rank, or all the same distance away. */
enum relation {
    SAME_PEER = 1,
    SAME_DISTANCE = 2
};

struct reading {
    FILE *out;
    struct account *const *accounts;
    int size;
    bool with_details;
    bool *done;
};

static int distance_to_peer(const struct account *account, const struct wait_account *wait, int size)
{
    return (wait->peer_process - account->rank + size) % size;
}

static bool same_call(const struct wait_account *a, const struct wait_account *b)
{
    return a->role == b->role && a->tag == b->tag && a->bytes == b->bytes &&
           a->other_requests == b->other_requests && !strcmp(a->call, b->call) && !strcmp(a->comm, b->comm) &&
           !strcmp(a->kind, b->kind) && !strcmp(a->place, b->place) && !a->near_miss[0] == !b->near_miss[0];
}

static bool same_queues(const struct account *a, const struct account *b)
{
    return a->posted == b->posted && a->unexpected == b->unexpected && a->tasks == b->tasks &&
           a->unexpected_bytes == b->unexpected_bytes && a->unfinished_sends == b->unfinished_sends;
}

/* The relations under which two ranks are in the same state, or 0. */
static int likeness(const struct reading *reading, const struct account *a, const struct account *b)
{
    if (!a || !b)
        return a == b ? SAME_PEER : 0;
    if (a->wait_count != b->wait_count || strcmp(a->last_place, b->last_place) != 0 ||
        (reading->with_details && !same_queues(a, b)))
        return 0;
    int relations = SAME_PEER | SAME_DISTANCE;
    for (int i = 0; i < a->wait_count; i++) {
        const struct wait_account *x = &a->waits[i];
        const struct wait_account *y = &b->waits[i];
        if (!same_call(x, y))
            return 0;
        if (x->peer_process != y->peer_process)
            relations &= ~SAME_PEER;
        if (x->role == ROLE_OTHER || x->peer_process < 0 || y->peer_process < 0 ||
            distance_to_peer(a, x, reading->size) != distance_to_peer(b, y, reading->size))
            relations &= ~SAME_DISTANCE;
    }
    return relations;
}

static void print_peer(FILE *out, const struct wait_account *wait)
{
    if (wait->peer == TN_ANY_SOURCE)
        fputs("any rank", out);
    else if (wait->peer == wait->peer_process)
        fprintf(out, "rank %d", wait->peer);
    else
        fprintf(out, "rank %d (rank %d of the job)", wait->peer, wait->peer_process);
}

static void print_wait(const struct reading *reading, const struct account *account,
                       const struct wait_account *wait, bool by_distance)
{
    FILE *out = reading->out;
    fprintf(out, "in %s at %s", wait->call, wait->place);
    if (wait->role != ROLE_OTHER) {
        if (wait->role == ROLE_RECEIVE)
            fputs(", for a message from ", out);
        else if (wait->bytes >= 0)
            fprintf(out, ", to send %" PRId64 " bytes to ", wait->bytes);
        else
            fputs(", to send to ", out);
        int distance = distance_to_peer(account, wait, reading->size);
        if (by_distance)
            fprintf(out, "its own rank %c %d (modulo %d)", distance > reading->size / 2 ? '-' : '+',
                    (int)smaller(distance, reading->size - distance), reading->size);
        else
            print_peer(out, wait);
        if (wait->tag == TN_ANY_TAG)
            fputs(" with any tag", out);
        else
            fprintf(out, " with tag %d", wait->tag);
    } else if (wait->kind[0]) {
        fprintf(out, ", for %s", wait->kind);
    }
    if (wait->comm[0])
        fprintf(out, " on %s", wait->comm);
    if (wait->other_requests)
        fprintf(out, ", or %d other requests", wait->other_requests);
    if (reading->with_details)
        fprintf(out, ", for %.1f s", (double)wait->waited / SECOND);
    fputc('\n', out);
    if (wait->near_miss[0])
        fprintf(out, "    near miss at rank %d: %s\n", account->rank, wait->near_miss);
}

static void print_state(const struct reading *reading, const struct account *account, bool by_distance)
{
    FILE *out = reading->out;
    if (!account) {
        fputs("no answer: stopped, ended, or computing without a helper thread\n", out);
        return;
    }
    for (int i = 0; i < account->wait_count; i++) {
        fputs(i ? "    and another thread " : "", out);
        print_wait(reading, account, &account->waits[i], by_distance);
    }
    if (account->wait_count == 0) {
        if (account->quiet > SECOND / 2)
            fprintf(out, "computing outside MPI for %.1f s", (double)account->quiet / SECOND);
        else
            fputs("running, and calling MPI", out);
        if (account->last_call[0])
            fprintf(out, "; the last call was %s at %s", account->last_call, account->last_place);
        fputc('\n', out);
    }
    if (reading->with_details)
        fprintf(out,
                "    queues: %" PRId64 " posted receives, %" PRId64 " unexpected messages (%" PRId64
                " bytes buffered), %" PRId64 " unfinished sends, %" PRId64 " background operations\n",
                account->posted, account->unexpected, account->unexpected_bytes, account->unfinished_sends,
                account->tasks);
}

static void print_group(const struct reading *reading, int first, int ranks[])
{
    const struct account *model = reading->accounts[first];
    int relations = SAME_PEER | SAME_DISTANCE;
    int count = 0;
    for (int rank = first; rank < reading->size; rank++) {
        int shared = reading->done[rank] ? 0 : likeness(reading, model, reading->accounts[rank]) & relations;
        if (!shared)
            continue;
        relations = rank == first ? relations : shared;
        ranks[count++] = rank;
    }
    /* Two ranks that wait for each other are easier to read one by one. */
    if (count == 2 && !(relations & SAME_PEER))
        count = 1;
    for (int i = 0; i < count; i++)
        reading->done[ranks[i]] = true;
    fputs("  ", reading->out);
    ranges_print_ranks(reading->out, ranks, count);
    fputs(": ", reading->out);
    print_state(reading, model, count > 1 && !(relations & SAME_PEER));
}

static void print_groups(FILE *out, struct account *const accounts[], int size, const uint8_t members[])
{
    struct reading reading = {out, accounts, size, !members, NEW_ARRAY(bool, size)};
    int *ranks = NEW_ARRAY(int, size);
    for (int rank = 0; members && rank < size; rank++)
        reading.done[rank] = !is_member(members, rank);
    int groups = 0;
    int left_out = 0;
    for (int rank = 0; rank < size; rank++) {
        if (!reading.done[rank] && groups++ < GROUP_LIMIT)
            print_group(&reading, rank, ranks);
        left_out += !reading.done[rank];
    }
    if (left_out)
        fprintf(out, "  and %d more ranks in other states\n", left_out);
    free(ranks);
    free(reading.done);
}

char *report_deadlock(struct account *const accounts[], int size, const uint8_t members[], bool rescue_failed)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += is_member(members, rank);
    if (count == 1)
        fputs("tern: deadlock: a rank waits for something that can never come\n", out);
    else
        fprintf(out, "tern: deadlock: %d of %d ranks wait for each other and can never go on\n", count, size);
    print_groups(out, accounts, size, members);
    if (rescue_failed)
        fputs("  A standard send waits for its receive. Post receives first, or use MPI_Sendrecv;\n"
              "  Tern buffers up to TERN_RESCUE_LIMIT for programs that do not, and nothing under --check.\n",
              out);
    fclose(out);
    return text;
}

char *report_inspection(struct account *const accounts[], int size)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    print_groups(out, accounts, size, NULL);
    fclose(out);
    return text;
}

char *report_unsafe_send(int rank, const struct wait_account *send)
{
    return format_text("this program is unsafe: it would have deadlocked had Tern not buffered %" PRId64
                       " bytes from %s at %s on rank %d. A standard send may wait for its receive, so post "
                       "receives first, or use MPI_Sendrecv",
                       send->bytes, send->call, send->place, rank);
}
