/* Asking the ranks what they are doing. A rank that has waited long alerts rank 0, which surveys the job and,
 * if some ranks look deadlocked, surveys it again to be sure. Across hosts, messages follow a binomial tree,
 * so no rank needs more than a few connections.
 *
 * Packets only leave notes under lane 0's lock. The work is done later, with no lock held, by a stalled
 * thread or the helper. A rank that does not answer is taken to be running. */
#include "tool/watch/account.h"

#include "api/bodies.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/active.h"
#include "core/network.h"
#include "core/rescue.h"
#include "transport/shm/block.h"

#include <stdio.h>
#include <unistd.h>

#define PUBLISH_AFTER (100 * MILLISECOND)
#define ALERT_AFTER (1500 * MILLISECOND)
#define ALERT_AGAIN_AFTER (3 * SECOND)
#define SURVEY_TIME_LIMIT (1500 * MILLISECOND)

enum notice {
    NOTICE_ALERT,    /* up */
    NOTICE_ACCOUNT,  /* up */
    NOTICE_QUESTION, /* down */
    NOTICE_RESCUE    /* down: the rank that is to warn, and its warning */
};

/* Lane 0's lock guards these. */
static struct {
    struct question *question; /* until it is answered */
    int question_bytes;
    char *rescue;
    bool alerted; /* and no question has come since, so another alert could only pile up */
    bool *owes;   /* by rank: a child that has not answered, and so is not asked again */
} own;

static struct {
    bool suspects;
    struct question *question; /* of the survey that is under way */
    int64_t deadline;
    int missing;
    uint32_t last_number, inspection;
    struct account **accounts;
} head;

/* Only the thread that holds `work_lock` touches these. */
static pthread_mutex_t work_lock = PTHREAD_MUTEX_INITIALIZER;
static struct account **first_accounts;
static bool has_rescued;
static struct shm_block last_answer;

static _Atomic bool has_work, is_asked;
static _Atomic int64_t alerted_at;

static int member_bytes(void)
{
    return (job.size + 7) / 8;
}

static void notify(int rank, enum notice notice, const void *data, int bytes)
{
    active_send(rank, &(struct active_message){.service = ACTIVE_DIAGNOSIS,
                                               .context = (uint64_t)notice * LANE_COUNT,
                                               .header = data,
                                               .header_bytes = bytes});
}

static bool is_on_one_host(void)
{
    return job.host_count == 1 && process_is_local(0) && process_is_local(job.size - 1);
}

static int parent_of(int rank)
{
    return is_on_one_host() ? 0 : rank & (rank - 1);
}

static void pass_down(enum notice notice, const void *data, int bytes)
{
    if (!own.owes)
        own.owes = NEW_ARRAY(bool, job.size);
    for (int step = 1; job.rank + step < job.size; step = is_on_one_host() ? step + 1 : 2 * step) {
        int child = job.rank + step;
        if (parent_of(child) != job.rank)
            break;
        if (notice != NOTICE_QUESTION || !own.owes[child])
            notify(child, notice, data, bytes);
        own.owes[child] |= notice == NOTICE_QUESTION;
    }
}

static void call_for_work(void)
{
    has_work = true;
    bell_wake(segment.own, SLEEPER_HELPER);
    wait_wake_threads();
}

static void on_alert(void)
{
    if (job.rank == 0) {
        head.suspects = true;
        call_for_work();
    } else if (!own.alerted) {
        own.alerted = true;
        notify(parent_of(job.rank), NOTICE_ALERT, NULL, 0);
    }
}

static void on_account(const void *data)
{
    struct account *account = copy_of(data, sizeof *account);
    bool valid = account->rank >= 0 && account->rank < job.size;
    if (valid && own.owes)
        own.owes[account->rank] = false;
    if (job.rank != 0) {
        notify(parent_of(job.rank), NOTICE_ACCOUNT, account, sizeof *account);
    } else if (valid && head.question && account->number == head.question->number &&
               !head.accounts[account->rank]) {
        head.accounts[account->rank] = account;
        if (--head.missing == 0)
            call_for_work();
        return;
    }
    free(account);
}

static void on_notice(int process UNUSED, uint64_t context, const void *data, int bytes)
{
    enum notice notice = (enum notice)(context / LANE_COUNT);
    if (notice == NOTICE_ALERT) {
        on_alert();
    } else if (notice == NOTICE_ACCOUNT && bytes == sizeof(struct account)) {
        on_account(data);
    } else if (notice == NOTICE_QUESTION && bytes == (int)sizeof(struct question) + member_bytes()) {
        pass_down(notice, data, bytes);
        free(own.question);
        own.question = copy_of(data, bytes);
        own.question_bytes = bytes;
        own.alerted = false;
        is_asked = true;
        call_for_work();
    } else if (notice == NOTICE_RESCUE) {
        pass_down(notice, data, bytes);
        free(own.rescue);
        own.rescue = format_text("%.*s", bytes, (const char *)data);
        call_for_work();
    }
}

static struct question *copy_of_question(void)
{
    if (!is_asked)
        return NULL;
    lane_lock(lanes);
    struct question *question = own.question ? copy_of(own.question, own.question_bytes) : NULL;
    lane_unlock(lanes);
    return question;
}

static void answer(void)
{
    struct question *question = copy_of_question();
    if (question && stall_all_have_answered(question)) {
        struct account account;
        stall_make_account(&account, question);
        lane_lock(lanes);
        if (own.question->number == question->number) {
            free(own.question);
            own.question = NULL;
            is_asked = false;
            on_account(&account);
        }
        lane_unlock(lanes);
    }
    free(question);
}

static void obey_rescue(void)
{
    lane_lock(lanes);
    char *order = own.rescue;
    own.rescue = NULL;
    lane_unlock(lanes);
    if (!order)
        return;
    char *warning;
    rescue_begin(strtol(order, &warning, 10) == job.rank ? warning + 1 : NULL);
    wait_wake_threads();
    free(order);
}

static void start_survey(enum survey_purpose purpose, const uint8_t members[])
{
    int bytes = (int)sizeof(struct question) + member_bytes();
    struct question *question = allocate_zeroed(1, bytes);
    question->purpose = purpose;
    if (members)
        memcpy(question->members, members, member_bytes());
    lane_lock(lanes);
    question->number = ++head.last_number;
    head.question = question;
    head.accounts = NEW_ARRAY(struct account *, job.size);
    head.missing = job.size;
    head.deadline = clock_now() + SURVEY_TIME_LIMIT + job.size * MILLISECOND;
    on_notice(0, NOTICE_QUESTION * LANE_COUNT, question, bytes);
    lane_unlock(lanes);
}

static void free_accounts(struct account **accounts)
{
    for (int rank = 0; accounts && rank < job.size; rank++)
        free(accounts[rank]);
    free(accounts);
}

static void give_inspection(struct account **accounts)
{
    char *text = report_inspection(accounts, job.size);
    if (last_answer.address)
        shm_block_destroy(&last_answer);
    if (shm_block_create((int64_t)strlen(text), &last_answer) == 0) {
        memcpy(last_answer.address, text, last_answer.bytes);
        segment.header->answer_offset = last_answer.offset;
        segment.header->answer_bytes = last_answer.bytes;
    }
    segment.header->answered = head.inspection;
    free(text);
}

static void act_on_deadlock(struct account **accounts, const uint8_t members[])
{
    const struct wait_account *send = NULL;
    int sender = 0;
    for (int rank = job.size - 1; rank >= 0; rank--) {
        for (int i = 0; is_member(members, rank) && i < accounts[rank]->wait_count; i++) {
            send = accounts[rank]->waits[i].role == ROLE_SEND ? &accounts[rank]->waits[i] : send;
            sender = accounts[rank]->waits[i].role == ROLE_SEND ? rank : sender;
        }
    }
    bool may_lack_buffering = send || proof_has_unfinished_sends(accounts, job.size, members);
    if (has_rescued || !may_lack_buffering || settings.rescue_limit == 0 || settings.check) {
        char *text = report_deadlock(accounts, job.size, members, send);
        dprintf(STDERR_FILENO, "%s", text);
        boot_abort(1);
    }
    has_rescued = true;
    char *warning = send ? report_unsafe_send(sender, send) : NULL;
    char *order = format_text("%d %s", send ? send->peer_process : -1, send ? warning : "");
    lane_lock(lanes);
    on_notice(0, NOTICE_RESCUE * LANE_COUNT, order, (int)strlen(order));
    lane_unlock(lanes);
    free(order);
    free(warning);
}

static void conclude(struct question *question, struct account **accounts)
{
    struct account **earlier = first_accounts;
    first_accounts = NULL;
    if (question->purpose == SURVEY_INSPECT) {
        give_inspection(accounts);
    } else if (question->purpose == SURVEY_CONFIRM) {
        if (proof_holds(earlier, accounts, job.size, question->members))
            act_on_deadlock(accounts, question->members);
    } else if (proof_find_closed_set(accounts, job.size, question->members) > 0) {
        first_accounts = accounts;
        start_survey(SURVEY_CONFIRM, question->members);
    }
    if (accounts != first_accounts)
        free_accounts(accounts);
    free_accounts(earlier);
    free(question);
}

/* Returns whether there is more to do later. */
static bool lead(void)
{
    lane_lock(lanes);
    struct question *ended =
        head.question && (!head.missing || clock_now() > head.deadline) ? head.question : NULL;
    if (ended)
        head.question = NULL;
    bool idle = !ended && !head.question;
    bool suspects = idle && head.suspects;
    bool inspects = idle && segment.header->asked != segment.header->answered;
    head.suspects &= !suspects || inspects;
    lane_unlock(lanes);
    if (ended) {
        conclude(ended, head.accounts);
    } else if (inspects) {
        head.inspection = segment.header->asked;
        start_survey(SURVEY_INSPECT, NULL);
    } else if (suspects) {
        start_survey(SURVEY_SUSPECT, NULL);
    }
    return !idle || suspects || inspects;
}

/* With sessions alone, a rank may have left the job, and connecting to it would be fatal. */
static bool all_ranks_can_be_asked(void)
{
    int initialized;
    int finalized;
    api_initialized(&initialized);
    api_finalized(&finalized);
    return member_bytes() < PACKET_PAYLOAD_LIMIT / 2 && (is_on_one_host() || (initialized && !finalized));
}

static void work(void)
{
    bool outsider_asks = job.rank == 0 && segment.header->asked != segment.header->answered;
    if ((!has_work && !outsider_asks) || !all_ranks_can_be_asked() || pthread_mutex_trylock(&work_lock) != 0)
        return;
    has_work = false;
    obey_rescue();
    answer();
    if ((job.rank == 0 && lead()) || is_asked)
        has_work = true;
    pthread_mutex_unlock(&work_lock);
}

static void wait_lasts(struct wait *wait, int64_t waited)
{
    if (waited < PUBLISH_AFTER)
        return;
    struct question *question = copy_of_question();
    stall_publish(wait, waited, question);
    free(question);
    /* Others may leave once they have seen this rank enter MPI_Finalize. Whoever keeps it waiting will alert.
     */
    bool may_be_last = current_call.name && strcmp(current_call.name, "MPI_Finalize") == 0 &&
                       !is_on_one_host() && wait->comm && wait->comm->group;
    int64_t now = clock_now();
    if (waited > ALERT_AFTER && now - alerted_at > ALERT_AGAIN_AFTER && settings.deadlock &&
        !wait->external && !may_be_last && all_ranks_can_be_asked()) {
        alerted_at = now;
        lane_lock(lanes);
        on_alert();
        lane_unlock(lanes);
    }
    work();
}

static void helper_wakes(void)
{
    stall_note_activity();
    work();
}

AT_LOAD static void start_watching(void)
{
    overseer = (struct overseer){wait_lasts, stall_withdraw, helper_wakes};
    active_register(ACTIVE_DIAGNOSIS, on_notice);
}
