/* Probes, and receives of messages that a matched probe has taken out of the queue. */
#include "p2p/p2p.h"

#include "base/memory.h"

struct message {
    struct object object;
    struct comm *comm; /* held */
    struct arrival *arrival;
};

static struct message no_peer_message;

AT_LOAD static void predefine_message(void)
{
    object_predefine(&no_peer_message.object, OBJECT_MESSAGE, TN_MESSAGE_NO_PROC);
}

struct probe {
    struct wait wait;
    struct route route;
    struct status *status;
    struct message **message; /* for a matched probe */
};

static bool find_message(struct wait *wait)
{
    struct probe *probe = (struct probe *)wait;
    struct comm *comm = probe->route.comm;
    struct match_queue *queue = &comm->lane->unexpected;
    struct match_entry *entry = match_find_message(queue, comm->context, probe->route.rank, probe->route.tag);
    if (!entry)
        return false;
    if (probe->status)
        unexpected_fill_status((struct arrival *)entry, probe->status);
    if (probe->message) {
        match_remove(queue, entry);
        struct message *message = NEW(struct message);
        message->comm = comm;
        message->arrival = (struct arrival *)entry;
        comm->holds++;
        object_register(&message->object, OBJECT_MESSAGE);
        *probe->message = message;
    }
    return true;
}

/* Without `flag` it blocks. */
static int look(struct route route, int *flag, struct message **message, struct status *status)
{
    if (route.rank == TN_PROC_NULL) {
        status_of_no_peer(status);
        if (message)
            *message = &no_peer_message;
        if (flag)
            *flag = true;
        return 0;
    }
    struct probe probe = {{.is_over = find_message, .comm = route.comm}, route, status, message};
    probe.wait.probe = &probe.route;
    if (!flag)
        return wait_until(&probe.wait);
    *flag = wait_test(&probe.wait);
    return 0;
}

int api_probe(int source, int tag, struct comm *comm, struct status *status)
{
    return look(user_route(comm, source, tag), NULL, NULL, status);
}

int api_iprobe(int source, int tag, struct comm *comm, int *flag, struct status *status)
{
    return look(user_route(comm, source, tag), flag, NULL, status);
}

int api_mprobe(int source, int tag, struct comm *comm, struct message **message, struct status *status)
{
    return look(user_route(comm, source, tag), NULL, message, status);
}

int api_improbe(int source, int tag, struct comm *comm, int *flag, struct message **message,
                struct status *status)
{
    return look(user_route(comm, source, tag), flag, message, status);
}

int api_imrecv(void *buf, int64_t count, struct datatype *datatype, struct message **message,
               struct request **request)
{
    struct message *matched = *message;
    struct comm *comm = matched == &no_peer_message ? &no_comm : matched->comm;
    struct lane *lane = comm->lane;
    lane_lock(lane);
    if (matched == &no_peer_message) {
        *request = request_of_no_peer(comm, false);
    } else {
        *request = receive_start_matched(comm, matched->arrival, buf, datatype, count * datatype->size);
        comm_release_locked(comm);
        object_unregister(&matched->object);
        free(matched);
    }
    lane_unlock(lane);
    *message = NULL;
    return 0;
}

int api_mrecv(void *buf, int64_t count, struct datatype *datatype, struct message **message,
              struct status *status)
{
    struct request *request;
    api_imrecv(buf, count, datatype, message, &request);
    return api_wait(&request, status);
}
