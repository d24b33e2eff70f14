/* A published name is an abstract socket of the head, named after the user and the service, which tells the
 * port to whoever connects. So the kernel keeps names unique and drops them with the job, and every job of
 * the user whose mpiexec runs on the same host sees them. */
#include "mpiexec/names.h"

#include "base/error.h"
#include "base/memory.h"
#include "boot/local_socket.h"
#include "boot/protocol.h"
#include "mpiexec/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LOOKUP_SECONDS = 10
};

struct name {
    struct link link;
    char *service, *port;
    struct watch listener;
};

struct lookup {
    struct asker asker;
    char *service, *port;
    struct channel channel;
    struct timer timer;
};

static struct link names = {&names, &names};

/* A socket's name is short, so it holds the service's FNV-1a hash, and the answer repeats the service. */
static int open_socket(const char *service, int (*opener)(const char *name, int flags))
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *service; service++)
        hash = (hash ^ (unsigned char)*service) * UINT64_C(0x100000001b3);
    char name[64];
    snprintf(name, sizeof name, "tern-name-%u-%016" PRIx64, geteuid(), hash);
    return opener(name, SOCK_NONBLOCK);
}

static void tell_port(struct watch *listener)
{
    const struct name *name = CONTAINER_OF(listener, struct name, listener);
    int connection = local_accept(listener->descriptor, SOCK_NONBLOCK);
    if (connection < 0)
        return;
    struct frame frame = FRAME(RANK_ANSWER);
    frame_put_text(&frame, name->service);
    frame_put_text(&frame, name->port);
    frame_send(connection, frame, -1);
    close(connection);
}

static int publish(const char *service, const char *port)
{
    int listener = open_socket(service, local_listen);
    if (listener < 0 && errno == EADDRINUSE)
        return fail(TN_ERR_SERVICE, "the service \"%.200s\" is published already", service);
    if (listener < 0)
        return fail(TN_ERR_SERVICE, "cannot publish the service \"%.200s\": %m", service);
    struct name *name = NEW(struct name);
    name->service = copy_of_text(service);
    name->port = copy_of_text(port);
    name->listener = (struct watch){.descriptor = listener, .events = POLLIN, .ready = tell_port};
    watch_start(&name->listener);
    list_append(&names, &name->link);
    return 0;
}

static int unpublish(const char *service, const char *port)
{
    for (struct link *link = names.next; link != &names; link = link->next) {
        struct name *name = CONTAINER_OF(link, struct name, link);
        if (strcmp(name->service, service) == 0 && strcmp(name->port, port) == 0) {
            list_remove(link);
            watch_stop(&name->listener);
            close(name->listener.descriptor);
            free(name->service);
            free(name->port);
            free(name);
            return 0;
        }
    }
    return fail(TN_ERR_SERVICE, "this job has not published the service \"%.200s\" with that port", service);
}

static int not_published(const char *service)
{
    return fail(TN_ERR_NAME, "no job of this user has published the service \"%.200s\"", service);
}

static void take_port(struct channel *channel, struct frame *frame)
{
    struct lookup *lookup = CONTAINER_OF(channel, struct lookup, channel);
    if (!lookup->port && strcmp(frame_get_text(frame), lookup->service) == 0)
        lookup->port = copy_of_text(frame_get_text(frame));
}

static void end_lookup(struct channel *channel)
{
    struct lookup *lookup = CONTAINER_OF(channel, struct lookup, channel);
    int error = lookup->port ? 0 : not_published(lookup->service);
    head_answer(lookup->asker, error, error ? failure_text(error) : lookup->port);
    channel_close(channel);
    timer_stop(&lookup->timer);
    free(lookup->service);
    free(lookup->port);
    free(lookup);
}

/* The job that published the name may be stopped. */
static void give_up_lookup(struct timer *timer)
{
    end_lookup(&CONTAINER_OF(timer, struct lookup, timer)->channel);
}

static int start_lookup(struct asker asker, const char *service)
{
    int connection = open_socket(service, local_connect);
    if (connection < 0)
        return not_published(service);
    struct lookup *lookup = NEW(struct lookup);
    lookup->asker = asker;
    lookup->service = copy_of_text(service);
    lookup->channel = (struct channel){.received = take_port, .ended = end_lookup};
    lookup->timer.expired = give_up_lookup;
    channel_open(&lookup->channel, connection, connection, NULL);
    timer_start(&lookup->timer, LOOKUP_SECONDS * SECOND);
    return 0;
}

void names_take_request(struct asker asker, int type, struct frame *frame)
{
    const char *service = frame_get_text(frame);
    int error;
    if (type == RANK_LOOKUP)
        error = start_lookup(asker, service);
    else if (type == RANK_PUBLISH)
        error = publish(service, frame_get_text(frame));
    else
        error = unpublish(service, frame_get_text(frame));
    if (error || type != RANK_LOOKUP)
        head_answer(asker, error, error ? failure_text(error) : "");
}
