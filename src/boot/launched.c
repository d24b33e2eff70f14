/* A rank that Tern's mpiexec started. */
#include "base/error.h"
#include "base/memory.h"
#include "boot/cores.h"
#include "boot/frame.h"
#include "boot/local_socket.h"
#include "boot/method.h"
#include "boot/protocol.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static const card_table *cards;

int launcher_door_number(void)
{
    const char *text = getenv(VARIABLE_DOOR);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

/* The inode tells the door from whatever has taken its number since a wrapper closed it. */
static int find_door(void)
{
    const char *text = getenv(VARIABLE_DOOR);
    const char *colon = text ? strchr(text, ':') : NULL;
    int door = launcher_door_number();
    struct stat status;
    bool found = colon && fstat(door, &status) == 0 && S_ISSOCK(status.st_mode) &&
                 status.st_ino == strtoull(colon + 1, NULL, 10);
    return found ? door : -1;
}

static int connect_to_launcher(const char *name)
{
    int door = find_door();
    if (door < 0)
        return local_connect(name, 0);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    bool sent = local_send(door, "", 1, ends[1]) == 1;
    close(ends[1]);
    if (sent)
        return ends[0];
    close(ends[0]);
    return -1;
}

/* mpiexec kills the process group that it started, which a program behind a wrapper may have left. Nothing
 * is ever sent on this connection, so its only event is mpiexec's end, for which the kernel sends SIGKILL. */
static void die_with_launcher(const char *name)
{
    int lifeline = connect_to_launcher(name);
    fcntl(lifeline, F_SETOWN, getpid());
    fcntl(lifeline, F_SETSIG, SIGKILL);
    fcntl(lifeline, F_SETFL, O_ASYNC);
}

static int lost_launcher(void)
{
    return fail(TN_ERR_OTHER, "cannot talk to the mpiexec that started this process: %m");
}

static int read_welcome(struct frame *welcome, const char *socket_name)
{
    pid_t started_process = frame_get_int(welcome);
    if (started_process != getpid())
        die_with_launcher(socket_name);
    job.home_processor = frame_get_int(welcome);
    if (job.home_processor >= 0)
        processors_move_to(job.home_processor);

    job.size = frame_get_count(welcome);
    job.rank = frame_get_below(welcome, job.size);
    job.application = frame_get_int(welcome);
    job.universe_size = frame_get_int(welcome);
    job.oversubscribed = frame_get_int(welcome);
    frame_get_exactly(welcome, &job.id, sizeof job.id);
    frame_get_exactly(welcome, job.secret, sizeof job.secret);
    const char *parent_port = frame_get_optional_text(welcome);
    job.parent_port = parent_port ? copy_of_text(parent_port) : NULL;

    int host_count = frame_get_count(welcome);
    char **names = NEW_ARRAY(char *, host_count);
    for (int host = 0; host < host_count; host++)
        names[host] = copy_of_text(frame_get_text(welcome));
    int *host_of = NEW_ARRAY(int, job.size);
    for (int rank = 0; rank < job.size; rank++)
        host_of[rank] = frame_get_below(welcome, host_count);
    boot_set_hosts(host_of, names, host_count);
    return welcome->damaged ? fail(TN_ERR_INTERN, "mpiexec sent a damaged description of the job") : 0;
}

static int exchange(const void *card, int bytes)
{
    struct frame frame = FRAME(RANK_CARD);
    frame_put_bytes(&frame, card, bytes);
    int table;
    if (!frame_send(launcher_socket, frame, -1) || !frame_receive(launcher_socket, &frame, &table))
        return lost_launcher();
    frame_free(&frame);

    struct stat status;
    void *mapping = MAP_FAILED;
    if (fstat(table, &status) == 0)
        mapping = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, table, 0);
    int error = mapping == MAP_FAILED ? fail(TN_ERR_OTHER, "cannot map the ranks' addresses: %m") : 0;
    close(table);
    cards = error ? NULL : mapping;
    return error;
}

static int card_of(int rank, void *card)
{
    if (!cards)
        return -1;
    int length = cards[rank + 1] - cards[rank];
    memcpy(card, address_at(cards, cards[rank]), length);
    return length;
}

int join_launcher(const struct boot_method **method)
{
    static const struct boot_method launched = {.exchange = exchange, .card_of = card_of};
    const char *name = getenv(VARIABLE_SOCKET);
    if (!name)
        return 0;
    int connection = connect_to_launcher(name);
    if (connection < 0)
        return lost_launcher();

    int number = number_in_environment(VARIABLE_NUMBER);
    int rank = number_in_environment(VARIABLE_RANK);
    struct frame reply;
    if (!frame_send(connection, FRAME(RANK_HELLO, PROTOCOL_VERSION, number, rank), -1) ||
        !frame_receive(connection, &reply, &job.segment)) {
        int error = lost_launcher();
        close(connection);
        return error;
    }
    bool welcome = frame_type(&reply) == RANK_WELCOME;
    int error = welcome ? read_welcome(&reply, name) : 0;
    frame_free(&reply);
    if (welcome && !error) {
        launcher_socket = connection;
        *method = &launched;
    } else {
        close(connection);
    }
    return error;
}
