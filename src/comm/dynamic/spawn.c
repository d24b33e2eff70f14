/* Spawning. The root opens a port and has the launcher start a job that knows its name; the parents accept,
 * and the children connect from MPI_Init. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/dynamic/dynamic.h"
#include "comm/dynamic/port.h"

#include <limits.h>

static struct comm *parent; /* under lane 0's lock */

int dynamic_meet_parents(struct comm *world)
{
    if (!job.parent_port)
        return 0;
    struct meeting meeting = {0};
    if (world->rank == 0)
        meeting = port_connect(job.parent_port, 0);
    int error = meeting_join_groups(meeting, world, 0, &parent);
    if (!error)
        parent->name = copy_of_text("MPI_COMM_PARENT");
    return error;
}

void spawn_forget_parent(const struct comm *comm)
{
    if (comm == parent)
        parent = NULL;
}

/* A pending request may keep it alive after the user has freed it. */
int api_comm_get_parent(struct comm **result)
{
    lane_lock(lanes);
    *result = parent && object_find(parent->scope.object.handle, OBJECT_COMM) == parent ? parent : NULL;
    lane_unlock(lanes);
    return 0;
}

/* The arguments of MPI_Comm_spawn_multiple, which matter only at the root. */
struct spawn_order {
    int count;
    char *const *programs;
    char **const *arguments;
    const int *sizes;
    struct info *const *infos;
};

static int count_processes(const struct spawn_order *order, int *total)
{
    int64_t sum = 0;
    if (order->count < 1 || !order->programs || !order->sizes)
        return fail(TN_ERR_ARG, "the root gave no commands to spawn");
    for (int i = 0; i < order->count; i++) {
        if (!order->programs[i])
            return fail(TN_ERR_ARG, "command %d is NULL at the root", i);
        if (order->sizes[i] < 0)
            return fail(TN_ERR_ARG, "maxprocs for %s is %d, which is negative", order->programs[i],
                        order->sizes[i]);
        sum += order->sizes[i];
    }
    if (sum < 1 || sum > INT_MAX)
        return fail(TN_ERR_ARG, "cannot spawn %lld processes", (long long)sum);
    *total = (int)sum;
    return 0;
}

/* The info key "env" holds one NAME=VALUE a line. The result is one block, or NULL. */
static char **split_environment(const char *text)
{
    if (!text)
        return NULL;
    size_t length = strlen(text), line_limit = length / 2 + 2;
    char **lines = allocate_zeroed(1, (int64_t)(line_limit * sizeof *lines + length + 1));
    char *rest = memcpy(lines + line_limit, text, length);
    for (int count = 0; (lines[count] = strtok_r(rest, "\r\n", &rest));)
        count++;
    return lines;
}

static int start_children(const struct spawn_order *order, const char *port)
{
    struct spawn_command *commands = NEW_ARRAY(struct spawn_command, order->count);
    for (int i = 0; i < order->count; i++) {
        const struct info *info = order->infos ? order->infos[i] : NULL;
        commands[i] = (struct spawn_command){.program = order->programs[i],
                                             .arguments = order->arguments ? order->arguments[i] : NULL,
                                             .count = order->sizes[i],
                                             .directory = info_get(info, "wdir"),
                                             .path = info_get(info, "path"),
                                             .hosts = info_get(info, "host"),
                                             .hostfile = info_get(info, "hostfile"),
                                             .environment = split_environment(info_get(info, "env"))};
    }
    int error = boot_spawn(order->count, commands, port);
    for (int i = 0; i < order->count; i++)
        free((void *)commands[i].environment);
    free(commands);
    return error;
}

static struct meeting meet_children(const struct spawn_order *order, int *total)
{
    char port[PORT_NAME_BYTES];
    struct meeting meeting = {.error = count_processes(order, total)};
    if (meeting.error || (meeting.error = port_open(port)))
        return meeting;
    meeting.error = start_children(order, port);
    if (!meeting.error && (meeting = port_accept(port, settings.connect_timeout)).error)
        meeting.error = fail(TN_ERR_SPAWN,
                             "%s did not finish MPI_Init within %lld s; if it is an MPI program, raise "
                             "TERN_CONNECT_TIMEOUT",
                             order->programs[0], (long long)settings.connect_timeout);
    port_close(port);
    return meeting;
}

static int spawn(const struct spawn_order *order, int root, struct comm *comm, struct comm **intercomm,
                 struct spawn_codes errcodes)
{
    struct meeting meeting = {.error = comm_require_intra(comm)};
    if (meeting.error)
        return meeting.error;
    int total = 0;
    if (comm->rank == root)
        meeting = meet_children(order, &total);
    int error = coll_broadcast(comm, &total, sizeof total, root, NULL);
    if (!error)
        error = meeting_join_groups(meeting, comm, root, intercomm);
    for (int i = 0; errcodes.codes && i < total; i++)
        errcodes.codes[i] = error ? errcodes.failure : TN_SUCCESS;
    return error;
}

int api_comm_spawn(const char *command, char *argv[], int maxprocs, struct info *info, int root,
                   struct comm *comm, struct comm **intercomm, struct spawn_codes array_of_errcodes)
{
    char *program = (char *)command;
    return spawn(&(struct spawn_order){1, &program, &argv, &maxprocs, &info}, root, comm, intercomm,
                 array_of_errcodes);
}

int api_comm_spawn_multiple(int count, char *array_of_commands[], char **array_of_argv[],
                            const int array_of_maxprocs[], struct info *array_of_info[], int root,
                            struct comm *comm, struct comm **intercomm, struct spawn_codes array_of_errcodes)
{
    struct spawn_order order = {count, array_of_commands, array_of_argv, array_of_maxprocs, array_of_info};
    return spawn(&order, root, comm, intercomm, array_of_errcodes);
}
