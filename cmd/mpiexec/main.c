/* mpiexec, in its three roles: the command that users run, the agent on another host, and the server of a
 * process that was started some other way. messages.h explains how the parts fit together. */
#include "base/error.h"
#include "base/settings.h"
#include "base/tuning.h"
#include "mpiexec/agent.h"
#include "mpiexec/head.h"
#include "mpiexec/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A closed one would be taken by the first pipe or socket. */
static void fill_standard_descriptors(void)
{
    for (int standard = 0; standard < 3; standard++) {
        if (fcntl(standard, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
}

static void agent_signalled(int signal)
{
    if (signal == SIGTERM || signal == SIGHUP || signal == SIGINT)
        agent_exit(128 + signal);
}

static void start_as_agent(void)
{
    process_set_up(agent_signalled);
    tree_start_as_agent();
}

static void start_as_server(void)
{
    /* The served program's files are not ours to hold open, nor its terminal's signals ours to get. */
#ifdef SYS_close_range
    syscall(SYS_close_range, SERVE_DESCRIPTOR + 1, ~0U, 0);
#endif
    fcntl(SERVE_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    setpgid(0, 0);
    settings_load(false);
    process_set_up(head_signalled);
    tree_start_as_root();
    head_start_serving();
    agent_adopt_parent(SERVE_DESCRIPTOR);
}

static void start_as_command(char **arguments)
{
    static struct options options;
    int error = options_parse(&options, arguments);
    if (!error)
        error = settings_load(true);
    if (error) {
        fprintf(stderr, "mpiexec: %s\n", failure_text(error));
        _exit(USAGE_STATUS);
    }
    setenv(TUNING_VARIABLE, tuning_current(), true);
    process_set_up(head_signalled);
    tree_start_as_root();
    head_start(&options);
}

int main(int count, char **arguments)
{
    fill_standard_descriptors();
    if (count == 2 && strcmp(arguments[1], AGENT_ARGUMENT) == 0)
        start_as_agent();
    else if (count == 2 && strcmp(arguments[1], SERVE_ARGUMENT) == 0)
        start_as_server();
    else
        start_as_command(arguments + 1);

    while (!agent_is_done() || !tree_is_done())
        loop_turn();
    printer_flush();
    while (printer_backlog() > 0)
        loop_turn();
    agent_exit(head_exit_status());
}
