/* Spawn and the name service, both of which mpiexec provides. A process that has no mpiexec, because it is
 * alone or under another launcher, starts one to serve it on first use. */
#include "base/error.h"
#include "base/memory.h"
#include "boot/frame.h"
#include "boot/method.h"
#include "boot/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t request_lock = PTHREAD_MUTEX_INITIALIZER;
static char *library_path;
static pid_t server, served_process;

/* The loader's name for this library may be relative to a directory that the program leaves later. */
AT_LOAD static void note_library_path(void)
{
    Dl_info library;
    if (dladdr(&request_lock, &library) && library.dli_fname[0] != '/')
        library_path = realpath(library.dli_fname, NULL);
}

/* The libraries lie in PREFIX/lib or one folder below it. Free the result. */
static char *find_mpiexec(void)
{
    Dl_info library;
    char *path = NULL;
    if (dladdr(&request_lock, &library))
        path = realpath(library_path ? library_path : library.dli_fname, NULL);
    char *program = NULL;
    char *folder = path ? dirname(path) : NULL;
    for (int level = 0; folder && !program && level < 2; level++) {
        folder = dirname(folder);
        program = format_text("%s/bin/mpiexec", folder);
        if (access(program, X_OK) != 0) {
            free(program);
            program = NULL;
        }
    }
    free(path);
    return program;
}

/* Like mpiexec itself, a served process ends only after the jobs that it spawned, so no output is late. */
static void wait_for_server(void)
{
    if (getpid() != served_process || boot_active)
        return;
    shutdown(launcher_socket, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(server, NULL, 0));
}

static int run_server(char *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], SERVE_DESCRIPTOR);
    char *arguments[] = {program, SERVE_ARGUMENT, NULL};
    int cause = posix_spawn(&server, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (cause)
        close(ends[0]);
    else
        launcher_socket = ends[0];
    return cause;
}

static int start_server(int error_class)
{
    char *program = find_mpiexec();
    if (!program)
        return fail(error_class, "this call needs Tern's bin/mpiexec, which is not beside Tern's lib/");
    int cause = run_server(program);
    int error = cause ? fail(error_class, "cannot start %s: %s", program, strerror(cause)) : 0;
    free(program);
    if (error)
        return error;
    served_process = getpid();
    atexit(wait_for_server);
    frame_send(launcher_socket, FRAME(RANK_ACTIVE, boot_active), -1);
    return 0;
}

static int ask_unlocked(struct frame request, int error_class, char **result)
{
    int error = launcher_socket < 0 ? start_server(error_class) : 0;
    if (error) {
        frame_free(&request);
        return error;
    }
    struct frame answer;
    if (!frame_send(launcher_socket, request, -1) || !frame_receive(launcher_socket, &answer, NULL))
        return fail(error_class, "lost the connection to mpiexec: %m");
    error = frame_get_int(&answer);
    const char *text = frame_get_text(&answer);
    if (error)
        fail(error, "%s", text);
    else if (result)
        *result = copy_of_text(text);
    frame_free(&answer);
    return error;
}

/* `error_class` is for a failure to reach mpiexec. */
static int ask(struct frame request, int error_class, char **result)
{
    pthread_mutex_lock(&request_lock);
    int error = ask_unlocked(request, error_class, result);
    pthread_mutex_unlock(&request_lock);
    return error;
}

int boot_spawn(int command_count, const struct spawn_command commands[], const char *parent_port)
{
    struct frame request = FRAME(RANK_SPAWN);
    char *directory = getcwd(NULL, 0);
    frame_put_text(&request, parent_port);
    frame_put_text(&request, directory);
    free(directory);
    frame_put_int(&request, command_count);
    for (const struct spawn_command *command = commands; command < commands + command_count; command++) {
        frame_put_int(&request, command->count);
        frame_put_text(&request, command->program);
        frame_put_list(&request, command->arguments);
        frame_put_list(&request, command->environment);
        frame_put_text(&request, command->directory);
        frame_put_text(&request, command->path);
        frame_put_text(&request, command->hosts);
        frame_put_text(&request, command->hostfile);
    }
    return ask(request, TN_ERR_SPAWN, NULL);
}

static struct frame name_request(int type, const char *service, const char *port)
{
    struct frame request = FRAME(type);
    frame_put_text(&request, service);
    frame_put_text(&request, port);
    return request;
}

int boot_publish_name(const char *service, const char *port)
{
    return ask(name_request(RANK_PUBLISH, service, port), TN_ERR_SERVICE, NULL);
}

int boot_unpublish_name(const char *service, const char *port)
{
    return ask(name_request(RANK_UNPUBLISH, service, port), TN_ERR_SERVICE, NULL);
}

int boot_lookup_name(const char *service, char **port)
{
    return ask(name_request(RANK_LOOKUP, service, NULL), TN_ERR_NAME, port);
}
