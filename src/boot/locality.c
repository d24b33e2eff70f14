/* Which ranks share a host under another launcher. What launchers say of that is unreliable, so ranks try
 * it: all race to listen on one abstract socket, the winner leads the host and hands its segment to those
 * who can connect, and then it publishes the list of them. */
#include "base/error.h"
#include "base/memory.h"
#include "base/signals.h"
#include "boot/cores.h"
#include "boot/local_socket.h"
#include "boot/method.h"
#include "boot/neighbours.h"
#include "boot/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define LEADER_KEY "tern-leader"
#define MEMBERS_KEY "tern-members"

enum {
    RETRY_MICROSECONDS = 1000,
    RETRY_LIMIT = 30000
};

struct leader {
    int listener;
    pthread_t thread;
    struct frame members; /* their ranks */
    int count;
    struct processors processors; /* all that they may use */
};

static void admit(struct leader *leader, int connection)
{
    struct frame hello;
    if (!frame_receive(connection, &hello, NULL)) {
        close(connection);
        return;
    }
    int rank = frame_get_below(&hello, job.size);
    struct processors processors;
    frame_get_exactly(&hello, &processors, sizeof processors);
    if (!hello.damaged && frame_send(connection, FRAME(0, job.rank), job.segment)) {
        frame_put_int(&leader->members, rank);
        leader->count++;
        CPU_OR_S(sizeof processors, leader->processors.sets, leader->processors.sets, processors.sets);
        neighbours_add(connection, rank);
    } else {
        close(connection);
    }
    frame_free(&hello);
}

/* A thread, because the leader is meanwhile in the fence that tells it when all have come. */
static void *admit_all(void *argument)
{
    struct leader *leader = argument;
    for (;;) {
        int connection = local_accept(leader->listener, 0);
        if (connection >= 0) {
            admit(leader, connection);
        } else if (errno == EINVAL) { /* the listener was shut down */
            return NULL;
        } else if (errno != EACCES && errno != ECONNABORTED) {
            die("cannot accept the other ranks of this host: %m");
        }
    }
}

static int start_leading(struct leader *leader)
{
    int error = boot_make_segment();
    if (error)
        return error;
    leader->members = FRAME(0, job.rank);
    leader->count = 1;
    leader->processors = processors_allowed();
    sigset_t before = signals_block_all();
    errno = pthread_create(&leader->thread, NULL, admit_all, leader);
    signals_restore(&before);
    return errno ? fail(TN_ERR_OTHER, "cannot start a thread: %m") : 0;
}

static int stop_leading(struct leader *leader, const struct store *store)
{
    shutdown(leader->listener, SHUT_RDWR);
    pthread_join(leader->thread, NULL);
    close(leader->listener);
    struct frame record = FRAME(0, leader->count > processors_usable(&leader->processors));
    char *name = boot_own_host_name();
    frame_put_text(&record, name);
    free(name);
    frame_put_int(&record, leader->count);
    frame_put_rest(&record, &leader->members);
    frame_free(&leader->members);
    int error = store->put(MEMBERS_KEY, record.bytes.data, (int)record.bytes.length);
    frame_free(&record);
    return error;
}

static int follow(const char *name, int *leader_rank)
{
    /* The leader may be between bind and listen. */
    int connection = local_connect(name, 0);
    for (int tries = 0; connection < 0 && errno == ECONNREFUSED && tries < RETRY_LIMIT; tries++) {
        usleep(RETRY_MICROSECONDS);
        connection = local_connect(name, 0);
    }
    if (connection < 0)
        return fail(TN_ERR_OTHER, "cannot reach the other ranks of this host: %m");
    struct frame frame = FRAME(0, job.rank);
    struct processors processors = processors_allowed();
    frame_put_bytes(&frame, &processors, sizeof processors);
    int error = 0;
    if (frame_send(connection, frame, -1) && frame_receive(connection, &frame, &job.segment)) {
        *leader_rank = frame_get_int(&frame);
        frame_free(&frame);
        neighbours_add(connection, *leader_rank);
    } else {
        error = fail(TN_ERR_OTHER, "cannot get this host's shared memory: %m");
        close(connection);
    }
    return error;
}

static int meet(const struct store *store)
{
    char name[64];
    snprintf(name, sizeof name, "tern-host-%016" PRIx64, job.id);
    static struct leader leader;
    leader.listener = local_listen(name, 0);
    if (leader.listener < 0 && errno != EADDRINUSE)
        return fail(TN_ERR_OTHER, "cannot open a socket for the other ranks of this host: %m");
    int leader_rank = job.rank;
    int error = leader.listener >= 0 ? start_leading(&leader) : follow(name, &leader_rank);
    if (!error)
        error = store->put(LEADER_KEY, &leader_rank, sizeof leader_rank);
    if (!error)
        error = store->fence();
    if (!error && leader.listener >= 0)
        error = stop_leading(&leader, store);
    return error ? error : store->fence();
}

/* Enters the members of the host that `rank` is on, and returns its name. */
static int read_host(const struct store *store, int rank, int host, int host_of[], char **name)
{
    struct frame leader = {0};
    struct frame record = {.position = sizeof(struct frame_header)};
    int error = store->get(rank, LEADER_KEY, &leader.bytes);
    if (!error)
        error = store->get(frame_get_below(&leader, job.size), MEMBERS_KEY, &record.bytes);
    bool oversubscribed = frame_get_int(&record);
    *name = copy_of_text(frame_get_text(&record));
    for (int left = frame_get_count(&record); left > 0; left--)
        host_of[frame_get_below(&record, job.size)] = host;
    if (host_of[job.rank] == host)
        job.oversubscribed = oversubscribed;
    if (!error && (leader.damaged || record.damaged || host_of[rank] != host))
        error = fail(TN_ERR_OTHER, "the launcher returned a damaged record of rank %d's host", rank);
    frame_free(&leader);
    frame_free(&record);
    return error;
}

int find_hosts(const struct store *store)
{
    int error = meet(store);
    int *host_of = NEW_ARRAY(int, job.size);
    char **names = NULL;
    int count = 0;
    for (int rank = 0; rank < job.size; rank++)
        host_of[rank] = -1;
    for (int rank = 0; rank < job.size && !error; rank++) {
        if (host_of[rank] < 0) {
            names = reallocate(names, (count + 1) * (int64_t)sizeof *names);
            error = read_host(store, rank, count, host_of, &names[count]);
            count++;
        }
    }
    boot_set_hosts(host_of, names, count);
    return error;
}
