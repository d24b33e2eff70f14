/* Each rank leads a process group, so a signal reaches the program behind a wrapper script too. The group
 * holds the reading end of a lifeline, a pipe on which the kernel sends it SIGKILL when the agent's end
 * closes. So nothing outlives the agent, however that dies. */
#include "mpiexec/start.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "mpiexec/environment.h"
#include "mpiexec/input.h"
#include "mpiexec/placement.h"
#include "mpiexec/redirection.h"
#include "mpiexec/service.h"
#include "mpiexec/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum {
    HOST_RANK_LIMIT = 8192
};

/* As in a shell. */
enum {
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127
};

/* Smaller than PIPE_BUF, so that each rank's arrives whole. */
struct outcome {
    int status;
    char text[1000];
};

/* The child's ends. */
struct descriptors {
    int standard[3];
    int lifeline;
};

static int outcome_pipe[2];

PRINTF_LIKE(2) static _Noreturn void give_up(int status, const char *format, ...)
{
    struct outcome outcome = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome.text, sizeof outcome.text, format, arguments);
    va_end(arguments);
    _exit(write(outcome_pipe[1], &outcome, sizeof outcome) < 0 ? 1 : status);
}

static void enter_directory(const struct request *request, const struct application *application)
{
    /* Another host may lack mpiexec's directory, and then the rank stays where its agent is. */
    bool moved = request->origin && (own_node != 0 || request->parent_port) && chdir(request->origin) == 0;
    if (application->directory && chdir(application->directory) != 0)
        give_up(1, "cannot enter the directory %s on %s: %m", application->directory, own_host);
    char *directory = moved || application->directory ? getcwd(NULL, 0) : NULL;
    if (directory)
        setenv("PWD", directory, true);
}

/* Returns the cause of the failure, for which a program that exists but cannot run comes before none. */
static int try_to_execute(const char *folder, char **arguments, int cause)
{
    execvp(folder ? format_text("%s/%s", folder, arguments[0]) : arguments[0], arguments);
    return cause == ENOENT && errno != ENOTDIR ? errno : cause;
}

/* Like other launchers, this also finds a program in the current directory without "./". */
static _Noreturn void execute(const struct request *request, const struct application *application)
{
    char **arguments = application->arguments.items;
    bool relative = arguments[0][0] != '/';
    int cause = ENOENT;
    for (char *rest = application->path && relative ? copy_of_text(application->path) : NULL; rest;)
        cause = try_to_execute(strsep(&rest, ":"), arguments, cause);
    cause = try_to_execute(NULL, arguments, cause);
    if (relative)
        cause = try_to_execute(".", arguments, cause);
    if (relative && request->origin)
        cause = try_to_execute(request->origin, arguments, cause);
    give_up(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE, "cannot run %.500s on %s: %s",
            arguments[0], own_host, strerror(cause));
}

static _Noreturn void become_rank(const struct rank *rank, const struct descriptors *descriptors,
                                  const struct processors *processors)
{
    const struct plan *plan = &rank->job->plan;
    const struct application *application =
        &plan->request.applications[plan_application_of(plan, rank->number)];
    if (processors)
        sched_setaffinity(0, sizeof *processors, processors->sets);
    setpgid(0, 0);
    fcntl(descriptors->lifeline, F_SETOWN, -getpid());
    fcntl(descriptors->lifeline, F_SETSIG, SIGKILL);
    fcntl(descriptors->lifeline, F_SETFL, O_ASYNC);
    process_pass_on(descriptors->lifeline);
    for (int standard = 0; standard < 3; standard++)
        dup2(descriptors->standard[standard], standard);
    environment_set_up(rank, application);
    enter_directory(&plan->request, application);
    struct texts redirection = redirection_variables(application->arguments.items[0]);
    texts_export(&redirection);
    execute(&plan->request, application);
}

static int open_input(const struct rank *rank)
{
    const struct plan *plan = &rank->job->plan;
    if (plan->number > 0 || rank->number > 0)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    return plan->forwards_input ? input_open_pipe() : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
}

static bool open_descriptors(struct rank *rank, struct descriptors *descriptors)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return false;
    descriptors->lifeline = lifeline[0];
    rank->lifeline = lifeline[1];
    for (int standard = 0; standard < 3; standard++) {
        descriptors->standard[standard] =
            standard == STDIN_FILENO ? open_input(rank)
                                     : line_source_open(&rank->outputs[standard - 1], rank->job->plan.number,
                                                        rank->number, standard);
        if (descriptors->standard[standard] < 0)
            return false;
    }
    return true;
}

static int start_rank(struct rank *rank, const struct processors *processors)
{
    struct descriptors descriptors = {{-1, -1, -1}, -1};
    pid_t id = open_descriptors(rank, &descriptors) ? process_fork(&rank->process) : -1;
    if (id == 0)
        become_rank(rank, &descriptors, processors);
    int error = 0;
    if (id < 0)
        error = fail(TN_ERR_SPAWN, "cannot start rank %d on %s: %m%s", rank->number, own_host,
                     errno == EMFILE ? "; mpiexec needs 4 descriptors a rank, so raise ulimit -n" : "");
    for (int i = 0; i < 4; i++) {
        int descriptor = i < 3 ? descriptors.standard[i] : descriptors.lifeline;
        if (descriptor >= 0)
            close(descriptor);
    }
    return error;
}

static int place_and_start(struct local_job *local, int others, int *started)
{
    const struct placement *placement = &local->plan.request.placement;
    struct processors allowed = processors_allowed();
    int64_t cores = settings.fake_cores ? settings.fake_cores : processors_usable(&allowed);
    local->oversubscribed = local->count + others > cores;
    struct processors *shares = placement_make(placement, &allowed, local->count);
    bool loose = placement_is_loose(placement, &allowed, local->count);
    int error = 0;
    while (!error && *started < local->count) {
        struct rank *rank = &local->ranks[*started];
        const struct processors *mask = shares && !loose ? &shares[*started] : NULL;
        if (shares && loose)
            rank->home_processor = processors_first(&shares[*started]);
        if (placement->report)
            placement_report(rank->number, mask ? mask : &allowed);
        error = start_rank(rank, mask);
        *started += !error;
    }
    free(shares);
    return error;
}

static int start_all(struct local_job *local, int others, struct outcome *outcome, int *started)
{
    if (local->count + others > HOST_RANK_LIMIT)
        return fail(TN_ERR_SPAWN, "%d ranks on %s are more than the %d that one host may have",
                    local->count + others, own_host, HOST_RANK_LIMIT);
    int error = redirection_check();
    if (error)
        return error;
    if (!service_start() || pipe2(outcome_pipe, O_CLOEXEC) != 0)
        return fail(TN_ERR_SPAWN, "cannot start ranks on %s: %m", own_host);
    error = place_and_start(local, others, started);
    /* The pipe closes when the last rank has been executed. */
    close(outcome_pipe[1]);
    if (read(outcome_pipe[0], outcome, sizeof *outcome) != sizeof *outcome)
        *outcome = (struct outcome){0};
    close(outcome_pipe[0]);
    return error;
}

int start_ranks(struct local_job *local, int others)
{
    struct outcome outcome = {0};
    int started = 0;
    int error = start_all(local, others, &outcome, &started);
    struct frame frame = FRAME(HEAD_STARTED, local->plan.number, error ? 1 : outcome.status);
    frame_put_text(&frame, error ? failure_text(error) : outcome.text);
    tree_send(TO_HEAD, frame);
    return started;
}
