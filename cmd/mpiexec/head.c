/* The life of jobs, from the plan to the exit status. Agents report facts, and only this file judges them. */
#include "mpiexec/head.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/agent.h"
#include "mpiexec/input.h"
#include "mpiexec/loop.h"
#include "mpiexec/messages.h"
#include "mpiexec/names.h"
#include "mpiexec/plan.h"
#include "mpiexec/spawn.h"
#include "mpiexec/tree.h"

#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

enum {
    /* Ranks often fail together, and one of them says why. They get this long to do so. */
    LAST_WORDS_MILLISECONDS = 100,
    LAST_WORDS_BEFORE_INIT_MILLISECONDS = 1000,
    /* Then they get a signal, and this long before SIGKILL. */
    FAILURE_KILL_MILLISECONDS = 1000,
    INTERRUPT_KILL_MILLISECONDS = 2000,
    /* The longest that showing the ranks may put off the end of a job that has timed out. */
    INSPECTION_MILLISECONDS = 15000,
    TIMEOUT_STATUS = 124 /* as timeout(1) */
};

/* A rank's script may run several MPI programs in turn. Each is a round, which all ranks must join. */
struct job_record {
    int size, running;
    int *node_of;
    int starting_nodes;
    struct asker spawner;
    bool abandoned; /* a spawn that failed */
    int rounds;
    int leaver, leaver_rounds; /* the rank that left after the fewest rounds */
    struct bytes *cards;
    int card_count;
};

static struct job_record *jobs;
static int job_count, running;
static struct hosts pool;
static int universe_size, timeout_seconds;
static bool serving, failed, ending, finishing;
static int exit_status;

int head_exit_status(void)
{
    return exit_status;
}

static void finish(int signal, int kill_milliseconds)
{
    if (!finishing)
        tree_send(TO_ALL_AGENTS, FRAME(AGENT_FINISH, signal, kill_milliseconds));
    /* A child may obey and leave before this process has read its own copy of that frame. */
    tree_finish();
    ending = true;
    finishing = true;
}

static void finish_after_failure(UNUSED struct timer *timer)
{
    finish(SIGTERM, FAILURE_KILL_MILLISECONDS);
}

static void end_after(int milliseconds)
{
    static struct timer timer = {.expired = finish_after_failure};
    timer_start(&timer, milliseconds * MILLISECOND);
    ending = true;
}

static void note_status(int status)
{
    if (!failed)
        exit_status = status;
    failed = true;
}

void head_end_quietly(int status)
{
    note_status(status);
    end_after(0);
}

void head_fail(int status, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!ending || !failed)
        printer_say(text);
    note_status(status);
    end_after(LAST_WORDS_MILLISECONDS);
}

/* Without its "SIG". Only the real-time signals have no name. */
static const char *signal_name(int signal)
{
    return sigabbrev_np(signal) ? sigabbrev_np(signal) : "RT";
}

/* Free the result. */
static char *describe_rank(int number, int rank)
{
    const char *host = tree_host_of(jobs[number].node_of[rank]);
    if (number > 0)
        return format_text("rank %d of spawned job %d on %s", rank, number, host);
    return serving ? format_text("the spawning process on %s", host)
                   : format_text("rank %d on %s", rank, host);
}

static void check_leaver(int number)
{
    const struct job_record *record = &jobs[number];
    if (ending || record->leaver_rounds >= record->rounds)
        return;
    char *who = describe_rank(number, record->leaver);
    head_fail(1, "%s exited before calling MPI_Init, for which other ranks wait", who);
    free(who);
}

static void judge_exit(const char *who, int status, int rounds, bool active)
{
    if (active) {
        head_fail(status ? status : 1, "%s exited with status %d without calling MPI_Finalize", who, status);
    } else if (status != 0 && rounds == 0) {
        char *text = format_text("%s exited with status %d", who, status);
        printer_say(text);
        free(text);
        note_status(status);
        end_after(LAST_WORDS_BEFORE_INIT_MILLISECONDS);
    } else if (status != 0) {
        /* It has finalized, so no rank needs it, and the others may still have results to write. */
        note_status(status);
    }
}

static void judge_departure(const char *who, enum departure departure, int detail, int rounds, bool active)
{
    if (departure == DEPARTURE_EXIT) {
        judge_exit(who, detail, rounds, active);
    } else if (departure == DEPARTURE_SIGNAL) {
        head_fail(128 + detail, "%s was killed by signal %d (SIG%s, %s)", who, detail, signal_name(detail),
                  strsignal(detail));
    } else if (departure == DEPARTURE_ABORT) {
        head_fail(detail, "%s aborted the job with status %d", who, detail);
    } else if (active) {
        head_fail(1, "%s ended without calling MPI_Finalize", who);
    }
}

static void rank_left(int number, struct frame *frame)
{
    struct job_record *record = &jobs[number];
    int rank = frame_get_below(frame, record->size);
    enum departure departure = frame_get_below(frame, DEPARTURE_KINDS);
    int detail = frame_get_int(frame);
    int rounds = frame_get_int(frame);
    bool active = frame_get_int(frame);
    record->running--;
    running--;
    /* A served process that leaves nothing running has only itself to answer for. */
    if (!ending && !(serving && number == 0 && running == 0)) {
        char *who = describe_rank(number, rank);
        judge_departure(who, departure, detail, rounds, active);
        free(who);
    }
    if (rounds < record->leaver_rounds) {
        record->leaver = rank;
        record->leaver_rounds = rounds;
    }
    check_leaver(number);
    if (running == 0)
        finish_after_failure(NULL);
}

void head_answer(struct asker asker, int error_class, const char *text)
{
    struct frame frame = FRAME(AGENT_ANSWER, asker.job, asker.rank, error_class);
    frame_put_text(&frame, text);
    tree_send(jobs[asker.job].node_of[asker.rank], frame);
}

static void node_started(int number, struct frame *frame)
{
    struct job_record *record = &jobs[number];
    int status = frame_get_int(frame);
    const char *text = frame_get_text(frame);
    if (status == 0) {
        if (--record->starting_nodes == 0 && number > 0)
            head_answer(record->spawner, 0, "");
    } else if (number == 0) {
        head_fail(status, "%s", text);
        finish_after_failure(NULL);
    } else {
        record->abandoned = true;
        running -= record->running;
        tree_send(TO_ALL_AGENTS, FRAME(AGENT_SIGNAL, number, SIGKILL));
        head_answer(record->spawner, TN_ERR_SPAWN, text);
    }
}

static struct job_record *add_job(int size, int *node_of)
{
    jobs = reallocate(jobs, ++job_count * (int64_t)sizeof *jobs);
    jobs[job_count - 1] =
        (struct job_record){.size = size, .running = size, .node_of = node_of, .leaver_rounds = INT_MAX};
    running += size;
    return &jobs[job_count - 1];
}

static int count_nodes(const struct plan *plan)
{
    int64_t limit = 0;
    for (int rank = 0; rank < plan->size; rank++)
        limit = larger(limit, plan->node_of[rank] + 1);
    bool *seen = NEW_ARRAY(bool, limit);
    int count = 0;
    for (int rank = 0; rank < plan->size; rank++) {
        count += !seen[plan->node_of[rank]];
        seen[plan->node_of[rank]] = true;
    }
    free(seen);
    return count;
}

/* Takes over the request. */
static int launch(struct request request, struct asker spawner)
{
    struct plan plan;
    int error = plan_make(&plan, request, &pool, running);
    if (!error) {
        plan.number = job_count;
        plan.forwards_input = plan.number == 0 && input_forward_to(plan.node_of[0]);
        universe_size = plan.request.universe_size;
        struct job_record *record =
            add_job(plan.size, copy_of(plan.node_of, plan.size * (int64_t)sizeof(int)));
        record->starting_nodes = count_nodes(&plan);
        record->spawner = spawner;
        record->rounds = plan.number > 0; /* the parents wait for these to call MPI_Init */
        struct frame frame = FRAME(AGENT_LAUNCH);
        plan_write(&plan, &frame);
        tree_send(TO_ALL_AGENTS, frame);
    }
    plan_free(&plan);
    return error;
}

static void spawn(struct asker asker, struct frame *frame)
{
    struct request request = {.universe_size = universe_size, .placement = {.binding = BIND_NONE}};
    int error = ending ? fail(TN_ERR_SPAWN, "the job is ending") : spawn_read(&request, frame);
    if (error)
        request_free(&request);
    else
        error = launch(request, asker);
    if (error)
        head_answer(asker, TN_ERR_SPAWN, failure_text(error));
}

static void send_cards(int number)
{
    struct job_record *record = &jobs[number];
    struct bytes table = {0};
    card_table offset = (record->size + 1) * (card_table)sizeof offset;
    for (int rank = 0; rank <= record->size; rank++) {
        bytes_append(&table, &offset, sizeof offset);
        offset += rank < record->size ? (card_table)record->cards[rank].length : 0;
    }
    for (int rank = 0; rank < record->size; rank++) {
        bytes_append(&table, record->cards[rank].data, record->cards[rank].length);
        bytes_free(&record->cards[rank]);
    }
    free(record->cards);
    record->cards = NULL;
    record->card_count = 0;
    struct frame frame = FRAME(AGENT_CARDS, number);
    frame_put_bytes(&frame, table.data, table.length);
    bytes_free(&table);
    tree_send(TO_ALL_AGENTS, frame);
}

static void take_card(struct asker asker, struct frame *frame)
{
    struct job_record *record = &jobs[asker.job];
    int length;
    const char *card = frame_get_bytes(frame, &length);
    if (!record->cards)
        record->cards = NEW_ARRAY(struct bytes, record->size);
    record->cards[asker.rank].length = 0;
    bytes_append(&record->cards[asker.rank], card, smaller(length, BOOT_CARD_BYTES));
    if (++record->card_count == record->size)
        send_cards(asker.job);
}

static void take_request(int number, struct frame *frame)
{
    struct asker asker = {number, frame_get_below(frame, jobs[number].size)};
    int type = frame_get_int(frame);
    if (type == RANK_CARD)
        take_card(asker, frame);
    else if (type == RANK_SPAWN)
        spawn(asker, frame);
    else
        names_take_request(asker, type, frame);
}

static void receive_about_job(struct frame *frame)
{
    int number = frame_get_below(frame, job_count);
    if (frame->damaged || jobs[number].abandoned)
        return;
    if (frame_type(frame) == HEAD_STARTED) {
        node_started(number, frame);
    } else if (frame_type(frame) == HEAD_JOINED) {
        jobs[number].rounds = (int)larger(jobs[number].rounds, frame_get_int(frame) + 1L);
        check_leaver(number);
    } else if (frame_type(frame) == HEAD_LEFT) {
        rank_left(number, frame);
    } else if (frame_type(frame) == HEAD_INSPECTED) {
        finish_after_failure(NULL);
    } else if (frame_type(frame) == HEAD_REQUEST) {
        take_request(number, frame);
    }
}

void head_receive(struct frame *frame)
{
    if (frame_type(frame) == HEAD_OUTPUT)
        printer_take(frame);
    else if (frame_type(frame) == HEAD_INPUT_TAKEN)
        input_was_taken();
    else if (frame_type(frame) == HEAD_FAILURE)
        head_fail(1, "%s", frame_get_text(frame));
    else
        receive_about_job(frame);
}

static void stop_self(UNUSED struct timer *timer)
{
    raise(SIGSTOP);
}

void head_signalled(int signal)
{
    /* A timer, so that the frame that stops the ranks is delivered first. */
    static struct timer stop_timer = {.expired = stop_self};
    static bool interrupted;
    if (signal == SIGTSTP) {
        tree_send(TO_ALL_AGENTS, FRAME(AGENT_SIGNAL, ALL_JOBS, SIGSTOP));
        timer_start(&stop_timer, MILLISECOND);
    } else if (signal == SIGCONT || signal == SIGUSR1 || signal == SIGUSR2) {
        if (signal == SIGCONT)
            timer_stop(&stop_timer);
        tree_send(TO_ALL_AGENTS, FRAME(AGENT_SIGNAL, ALL_JOBS, signal));
    } else if (interrupted && signal == SIGINT) {
        agent_exit(exit_status);
    } else {
        interrupted = true;
        head_fail(128 + signal, "ending the job on SIG%s", signal_name(signal));
        finish(signal, INTERRUPT_KILL_MILLISECONDS);
        agent_exit_within((INTERRUPT_KILL_MILLISECONDS + FAILURE_KILL_MILLISECONDS) * MILLISECOND,
                          exit_status);
    }
}

static void time_out(UNUSED struct timer *timer)
{
    if (ending)
        return;
    char *text = format_text("the job reached its timeout of %d s", timeout_seconds);
    printer_say(text);
    free(text);
    note_status(TIMEOUT_STATUS);
    tree_send(jobs[0].node_of[0], FRAME(AGENT_INSPECT, 0));
    end_after(INSPECTION_MILLISECONDS);
}

void head_start(struct options *options)
{
    static struct timer timer = {.expired = time_out};
    printer_start(options->label);
    pool = options->hosts;
    timeout_seconds = options->timeout_seconds;
    if (timeout_seconds)
        timer_start(&timer, timeout_seconds * SECOND);
    int error = launch(options->request, (struct asker){0});
    if (error) {
        head_fail(error == TN_ERR_ARG ? USAGE_STATUS : 1, "%s", failure_text(error));
        finish_after_failure(NULL);
    }
}

void head_start_serving(void)
{
    serving = true;
    printer_start(LABEL_NONE);
    add_job(1, NEW(int));
}
