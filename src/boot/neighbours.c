/* The leader of a host has a connection to each other rank. Either end sends a byte when it starts or stops
 * using MPI, and a thread ends the job if a connection closes while the other end is using it. */
#include "boot/neighbours.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/signals.h"
#include "boot/local_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* A launcher that ends the job by itself knows the cause, so it goes first. */
    PATIENCE_SECONDS = 1
};

struct neighbour {
    int connection, rank;
    bool active;
};

static struct neighbour *neighbours;
static int count;
static pthread_t thread;
static atomic_bool stopping;

void neighbours_add(int connection, int rank)
{
    neighbours = reallocate(neighbours, (count + 1) * (int64_t)sizeof *neighbours);
    neighbours[count++] = (struct neighbour){connection, rank, true};
}

/* False when it has gone. */
static bool listen_to(struct neighbour *neighbour)
{
    char active;
    if (local_receive(neighbour->connection, &active, 1, NULL, NULL) == 1) {
        neighbour->active = active;
        return true;
    }
    if (neighbour->active && !stopping) {
        sleep(PATIENCE_SECONDS);
        die("rank %d, on the same host, ended without calling MPI_Finalize", neighbour->rank);
    }
    return false;
}

static void *watch(UNUSED void *argument)
{
    struct pollfd *requests = NEW_ARRAY(struct pollfd, count);
    for (int i = 0; i < count; i++)
        requests[i] = (struct pollfd){.fd = neighbours[i].connection, .events = POLLIN};
    for (int left = count; left > 0 && TEMP_FAILURE_RETRY(poll(requests, count, -1)) > 0;) {
        for (int i = 0; i < count; i++) {
            if (requests[i].revents && !listen_to(&neighbours[i])) {
                requests[i].fd = -1;
                left--;
            }
        }
    }
    free(requests);
    return NULL;
}

int neighbours_start(void)
{
    sigset_t before = signals_block_all();
    errno = count > 0 ? pthread_create(&thread, NULL, watch, NULL) : 0;
    signals_restore(&before);
    return errno ? fail(TN_ERR_OTHER, "cannot start a thread: %m") : 0;
}

void neighbours_tell(bool active)
{
    for (int i = 0; i < count; i++)
        local_send(neighbours[i].connection, &active, 1, -1);
}

void neighbours_stop(void)
{
    stopping = true;
    for (int i = 0; i < count; i++)
        shutdown(neighbours[i].connection, SHUT_RDWR);
    if (count > 0)
        pthread_join(thread, NULL);
}
