/* Carries out the head's orders on one host. */
#include "mpiexec/agent.h"

#include "base/memory.h"
#include "mpiexec/input.h"
#include "mpiexec/inspection.h"
#include "mpiexec/service.h"
#include "mpiexec/start.h"
#include "mpiexec/tree.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* How long a wrapper has to pass on the status of its dead MPI program. */
    UNSEEN_MILLISECONDS = 500,
    /* How long the ranks' own children have to close the output. */
    OUTPUT_MILLISECONDS = 1000
};

static struct link jobs = {&jobs, &jobs};
static int running;
static bool finishing;
static struct rank *served_rank;
static pid_t served_process;

struct local_job *agent_find_job(int number)
{
    for (struct link *link = jobs.previous; link != &jobs; link = link->previous) {
        struct local_job *local = CONTAINER_OF(link, struct local_job, link);
        if (local->plan.number == number)
            return local;
    }
    return NULL;
}

struct rank *agent_find_rank(int number_of_job, int number)
{
    struct local_job *local = agent_find_job(number_of_job);
    for (int i = 0; local && i < local->count; i++) {
        if (local->ranks[i].number == number)
            return &local->ranks[i];
    }
    return NULL;
}

/* Calls `visit` for the ranks of one job or ALL_JOBS, and says whether it ever returned true. */
static bool visit_ranks(int number, bool (*visit)(struct rank *rank, int argument), int argument)
{
    bool any = false;
    for (struct link *link = jobs.next; link != &jobs; link = link->next) {
        struct local_job *local = CONTAINER_OF(link, struct local_job, link);
        for (int i = 0; i < local->count && (number == ALL_JOBS || number == local->plan.number); i++)
            any |= visit(&local->ranks[i], argument);
    }
    return any;
}

static bool signal_rank(struct rank *rank, int signal)
{
    if (rank == served_rank)
        return !rank->reported && getppid() == served_process && kill(served_process, signal) == 0;
    return rank->process.id && (kill(-rank->process.id, signal) == 0 || kill(rank->process.id, signal) == 0);
}

static bool has_open_output(struct rank *rank, UNUSED int argument)
{
    return line_source_is_open(&rank->outputs[0]) || line_source_is_open(&rank->outputs[1]);
}

static bool cut_loose(struct rank *rank, UNUSED int argument)
{
    if (rank->lifeline >= 0)
        close(rank->lifeline);
    rank->lifeline = -1;
    line_source_close(&rank->outputs[0]);
    line_source_close(&rank->outputs[1]);
    return true;
}

void agent_report_departure(struct rank *rank, enum departure departure, int detail)
{
    if (rank->reported)
        return;
    rank->reported = true;
    timer_stop(&rank->unseen_timer);
    line_source_drain(&rank->outputs[0]);
    line_source_drain(&rank->outputs[1]);
    tree_send(TO_HEAD, FRAME(HEAD_LEFT, rank->job->plan.number, rank->number, departure, detail, rank->rounds,
                             rank->active));
}

static void report_unseen(struct timer *timer)
{
    agent_report_departure(CONTAINER_OF(timer, struct rank, unseen_timer), DEPARTURE_UNSEEN, 0);
}

void agent_lost_client(struct rank *rank)
{
    rank->client = NULL;
    if (rank == served_rank)
        agent_report_departure(rank, DEPARTURE_UNSEEN, 0);
    else if (rank->active && !rank->reported)
        timer_start(&rank->unseen_timer, UNSEEN_MILLISECONDS * MILLISECOND);
}

static void rank_exited(struct process *process, int status)
{
    struct rank *rank = CONTAINER_OF(process, struct rank, process);
    running--;
    service_catch_up(rank);
    if (WIFSIGNALED(status))
        agent_report_departure(rank, DEPARTURE_SIGNAL, WTERMSIG(status));
    else
        agent_report_departure(rank, DEPARTURE_EXIT, WEXITSTATUS(status));
}

static void add_job(struct local_job *local)
{
    const struct plan *plan = &local->plan;
    for (int number = 0; number < plan->size; number++)
        local->count += plan->node_of[number] == own_node;
    local->ranks = NEW_ARRAY(struct rank, local->count);
    struct rank *next = local->ranks;
    for (int number = 0; number < plan->size; number++) {
        if (plan->node_of[number] == own_node)
            *next++ = (struct rank){.job = local,
                                    .number = number,
                                    .process = {.exited = rank_exited},
                                    .lifeline = -1,
                                    .home_processor = -1,
                                    .unseen_timer = {.expired = report_unseen}};
    }
    list_init(&local->rounds);
    list_append(&jobs, &local->link);
}

static bool is_in_use(struct rank *rank, UNUSED int argument)
{
    return rank->process.id || rank->client || has_open_output(rank, 0);
}

/* A program may spawn any number of jobs in turn, so those that are over give up what they hold. */
static void forget_ended_jobs(void)
{
    for (struct link *link = jobs.next, *next; link != &jobs; link = next) {
        next = link->next;
        struct local_job *local = CONTAINER_OF(link, struct local_job, link);
        if (local->plan.number == 0 || visit_ranks(local->plan.number, is_in_use, 0))
            continue;
        visit_ranks(local->plan.number, cut_loose, 0);
        service_forget(local);
        list_remove(link);
        plan_free(&local->plan);
        frame_free(&local->frame);
        free(local->ranks);
        free(local);
    }
}

static void launch(struct frame *frame)
{
    forget_ended_jobs();
    struct local_job *local = NEW(struct local_job);
    local->frame = *frame;
    *frame = (struct frame){0};
    bool whole = plan_read(&local->plan, &local->frame);
    if (!whole) {
        tree_report_failure("the agent on %s received a damaged plan", own_host);
        local->plan.size = 0;
    }
    add_job(local);
    if (local->count > 0 && !finishing)
        running += start_ranks(local, running + (served_rank != NULL));
}

void agent_adopt_parent(int connection)
{
    struct local_job *local = NEW(struct local_job);
    local->plan = (struct plan){.size = 1, .node_of = NEW(int)};
    add_job(local);
    served_rank = local->ranks;
    served_process = getppid();
    service_adopt(served_rank, connection);
}

static void kill_ranks(UNUSED struct timer *timer)
{
    visit_ranks(ALL_JOBS, signal_rank, SIGKILL);
}

static void finish(struct frame *frame)
{
    static struct timer kill_timer = {.expired = kill_ranks};
    finishing = true;
    tree_finish();
    visit_ranks(ALL_JOBS, signal_rank, frame_get_int(frame));
    visit_ranks(ALL_JOBS, signal_rank, SIGCONT);
    timer_start(&kill_timer, frame_get_int(frame) * MILLISECOND);
}

static void pass_signal(struct frame *frame)
{
    int number = frame_get_int(frame);
    int signal = frame_get_int(frame);
    if (signal == SIGSTOP || signal == SIGCONT)
        tree_set_stopped(signal == SIGSTOP);
    visit_ranks(number, signal_rank, signal);
}

static void inspect(struct frame *frame)
{
    const struct local_job *local = agent_find_job(frame_get_int(frame));
    if (local)
        inspection_start(local->plan.id);
}

void agent_receive(struct frame *frame)
{
    switch (frame_type(frame)) {
    case AGENT_LAUNCH:
        launch(frame);
        break;
    case AGENT_CARDS:
        service_pass_cards(frame);
        break;
    case AGENT_ANSWER:
        service_pass_answer(frame);
        break;
    case AGENT_INPUT:
        input_take(frame);
        break;
    case AGENT_SIGNAL:
        pass_signal(frame);
        break;
    case AGENT_INSPECT:
        inspect(frame);
        break;
    case AGENT_FINISH:
        finish(frame);
        break;
    default:
        tree_report_failure("the agent on %s received a frame of unknown type %d", own_host,
                            frame_type(frame));
    }
}

static void stop_waiting_for_output(UNUSED struct timer *timer)
{
    visit_ranks(ALL_JOBS, cut_loose, 0);
}

bool agent_is_done(void)
{
    static struct timer output_timer = {.expired = stop_waiting_for_output};
    if (!finishing || running > 0 || (served_rank && served_rank->client))
        return false;
    timer_start(&output_timer, OUTPUT_MILLISECONDS * MILLISECOND);
    return !visit_ranks(ALL_JOBS, has_open_output, 0);
}

void agent_exit(int status)
{
    kill_ranks(NULL);
    visit_ranks(ALL_JOBS, cut_loose, 0);
    if (service_mark())
        process_kill_orphans(service_mark());
    _exit(status);
}

static int delayed_status;

static void exit_now(UNUSED struct timer *timer)
{
    agent_exit(delayed_status);
}

void agent_exit_within(int64_t delay, int status)
{
    static struct timer timer = {.expired = exit_now};
    delayed_status = status;
    timer_start(&timer, delay);
}
