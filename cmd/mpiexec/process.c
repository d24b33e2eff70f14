/* Forks and reaps children, and receives signals. */
#include "mpiexec/process.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/loop.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_PASSED_DESCRIPTOR = 50
};

static struct link running = {&running, &running};
static struct rlimit given_descriptor_limit;
static void (*signal_handler)(int signal);

static void reap(void)
{
    int status;
    for (pid_t id; (id = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (struct link *link = running.next; link != &running; link = link->next) {
            struct process *process = CONTAINER_OF(link, struct process, link);
            if (process->id == id) {
                list_remove(link);
                process->id = 0;
                process->exited(process, status);
                break;
            }
        }
    }
}

static void take_signals(struct watch *watch)
{
    struct signalfd_siginfo signal;
    while (read(watch->descriptor, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD)
            reap();
        else
            signal_handler((int)signal.ssi_signo);
    }
}

static void watch_signals(void)
{
    static const int handled[] = {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (int i = 0; i < LENGTH_OF(handled); i++) {
        sigaddset(&signals, handled[i]);
        signal(handled[i], SIG_DFL);
    }
    /* Under nohup it stays ignored, for the ranks too. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);

    static struct watch watch = {.events = POLLIN, .ready = take_signals};
    watch.descriptor = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (watch.descriptor < 0)
        die("mpiexec cannot receive signals: %m");
    watch_start(&watch);

    /* Blocked, these turn into errors of the read or write that would raise them. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGTTIN);
    sigaddset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

void process_set_up(void (*signalled)(int signal))
{
    signal_handler = signalled;
    getrlimit(RLIMIT_NOFILE, &given_descriptor_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){given_descriptor_limit.rlim_max, given_descriptor_limit.rlim_max});
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    watch_signals();
}

pid_t process_fork(struct process *process)
{
    pid_t parent = getpid();
    pid_t id = fork();
    if (id > 0) {
        process->id = id;
        list_append(&running, &process->link);
    } else if (id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(1);
        setrlimit(RLIMIT_NOFILE, &given_descriptor_limit);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
    }
    return id;
}

int process_pass_on(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD, FIRST_PASSED_DESCRIPTOR);
    if (moved >= 0)
        return moved;
    fcntl(descriptor, F_SETFD, 0);
    return descriptor;
}

static FILE *open_in_proc(const char *format, pid_t id)
{
    char path[64];
    snprintf(path, sizeof path, format, id);
    return fopen(path, "re");
}

static bool is_marked(pid_t id, const char *mark)
{
    FILE *environment = open_in_proc("/proc/%d/environ", id);
    if (!environment)
        return false;
    char *entry = NULL;
    size_t size = 0;
    bool found = false;
    while (!found && getdelim(&entry, &size, '\0', environment) > 0)
        found = strcmp(entry, mark) == 0;
    free(entry);
    fclose(environment);
    return found;
}

/* The mark spares children that are not the job's: an ssh master, or those of a shell that became mpiexec. */
static bool kill_marked_children(const char *mark)
{
    FILE *children = open_in_proc("/proc/self/task/%d/children", getpid());
    if (!children)
        return false;
    char *word = NULL;
    size_t size = 0;
    bool killed = false;
    while (getdelim(&word, &size, ' ', children) > 0) {
        pid_t id = (pid_t)strtol(word, NULL, 10);
        if (id > 0 && is_marked(id, mark) && kill(id, SIGKILL) == 0)
            killed |= waitpid(id, NULL, 0) == id;
    }
    free(word);
    fclose(children);
    return killed;
}

void process_kill_orphans(const char *mark)
{
    while (waitpid(-1, NULL, WNOHANG) >= 0 && kill_marked_children(mark))
        continue;
}
