/* Watching a job. Rank 0 surveys the ranks, and each gives an account of what it is doing. A survey serves
 * `tern inspect`, and two of them prove a deadlock.
 *
 *     stall.c    a rank's account of itself        threads.c  whether its other threads can still run
 *     survey.c   asking and answering              proof.c    finding a closed set of blocked ranks
 *     report.c   the text that users read
 *
 * None of it runs until a wait has lasted a while or somebody asks. */
#pragma once

#include "core/wait.h"

enum {
    WAITS_PER_ACCOUNT = 3,
    RANGES_PER_ACCOUNT = 64
};

enum survey_purpose {
    SURVEY_SUSPECT, /* who is blocked, and on whom? */
    SURVEY_CONFIRM, /* is this set unchanged, with nothing in flight? */
    SURVEY_INSPECT
};

struct question {
    uint32_t number, purpose;
    uint8_t members[]; /* to confirm: a bit for each rank */
};

static inline bool is_member(const uint8_t members[], int rank)
{
    return members[rank / 8] >> rank % 8 & 1;
}

enum wait_role {
    ROLE_OTHER,
    ROLE_RECEIVE,
    ROLE_SEND,
    ROLE_SYNCHRONOUS_SEND
};

/* One blocked thread. The peer and the tag are those of the first thing that it waits for. */
struct wait_account {
    int32_t role, peer, peer_process, tag;
    int32_t other_requests;
    int64_t bytes, waited;
    char call[40], comm[TN_MAX_OBJECT_NAME], kind[48];
    char place[120], near_miss[200]; /* left empty while only suspecting */
};

struct range {
    int32_t first, stride, count;
};

struct account {
    uint32_t number; /* of the question */
    int32_t rank;
    bool blocked;     /* nothing but the awaited ranks can make it move */
    uint64_t history; /* changes whenever the rank does anything */
    uint64_t balance; /* sums to zero over the members if nothing is in flight between them */
    int32_t range_count, wait_count;
    struct range awaited[RANGES_PER_ACCOUNT];
    struct wait_account waits[WAITS_PER_ACCOUNT];

    /* For inspection. */
    int64_t posted, unexpected, unexpected_bytes, unfinished_sends, tasks;
    int64_t quiet; /* how long it has been outside MPI, at least */
    char last_call[40], last_place[120];
};

/* stall.c */

/* Records or refreshes what a thread waits for, as its answer to `question` if that is not NULL. */
void stall_publish(struct wait *wait, int64_t waited, const struct question *question);
void stall_withdraw(struct wait *wait);

/* Whether every stalled thread has looked again since the question came. */
bool stall_all_have_answered(const struct question *question);

/* No lock may be held. */
void stall_make_account(struct account *account, const struct question *question);

/* Notes, from the helper thread, whether the application has used MPI since the last call. */
void stall_note_activity(void);

/* threads.c */

/* Whether the process is traced by a debugger. */
bool threads_are_traced(void);

/* Whether all threads but the helper and `blocked` can be woken only by another thread of this process. It
 * adds to `history` something that changes if any of them runs. */
bool threads_are_all_stuck(const int blocked[], int blocked_count, uint64_t *history);

/* proof.c */

/* Sets the members' bits to the largest set of blocked ranks that await only each other, and returns its
 * size. An account may be NULL. */
int proof_find_closed_set(struct account *const accounts[], int size, uint8_t members[]);

bool proof_holds(struct account *const before[], struct account *const after[], int size,
                 const uint8_t members[]);

bool proof_has_unfinished_sends(struct account *const accounts[], int size, const uint8_t members[]);

/* report.c: free the results. */

char *report_deadlock(struct account *const accounts[], int size, const uint8_t members[],
                      bool rescue_failed);
char *report_inspection(struct account *const accounts[], int size);
char *report_unsafe_send(int rank, const struct wait_account *send);
