/* Tells the stream transport about other jobs' processes: how to reach them, and whether they still matter.
 */
#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/dynamic/dynamic.h"
#include "comm/dynamic/port.h"
#include "core/process.h"

static atomic_bool is_open;

/* The communicators that hold another job's process. They are all on lane 0, whose lock guards the list. */
static struct link spanning = {&spanning, &spanning};

static int process_of(struct wire_name name)
{
    return process_from_name((struct process_name){name.job, name.rank, name.job_size});
}

static bool is_connected(int process)
{
    for (struct link *link = spanning.next; link != &spanning; link = link->next) {
        struct comm *comm = &CONTAINER_OF(link, struct communicator, spanning)->comm;
        if (group_rank_of(comm->peers, process) != TN_UNDEFINED)
            return true;
    }
    return false;
}

int contacts_open(struct contact *mine)
{
    static const struct tcp_directory directory = {process_of, port_find_invitation, is_connected};
    lane_lock(lanes);
    int error = tcp_open_between_jobs(process_network_user(), &directory, mine);
    if (!error && !atomic_exchange(&is_open, true))
        process_use_network_between_jobs(&tcp_network);
    lane_unlock(lanes);
    return error;
}

/* An inter-communicator's own group is listed through its `local`. */
void dynamic_note_comm(struct comm *comm)
{
    if (!atomic_load(&is_open) || communicator_of(comm)->spanning.next || group_is_within_job(comm->peers))
        return;
    lane_lock(lanes);
    list_append(&spanning, &communicator_of(comm)->spanning);
    lane_unlock(lanes);
}

void dynamic_forget_comm(struct comm *comm)
{
    if (communicator_of(comm)->spanning.next) {
        list_remove(&communicator_of(comm)->spanning);
        spawn_forget_parent(comm);
    }
}

/* A process that could not listen gives an empty contact, so that all fail together. */
static int check_contacts(const struct contact contacts[], const struct group *group, const char *which)
{
    for (int rank = 0; rank < group->size; rank++) {
        struct process_name name = process_name_of(group_process(group, rank));
        const struct wire_name *told = &contacts[rank].name;
        if (told->job != name.job || told->rank != name.rank || told->job_size != name.job_size)
            return fail(TN_ERR_OTHER, "rank %d of the %s group cannot listen for other jobs", rank, which);
    }
    return 0;
}

static int swap_contacts(struct comm *local, int leader, struct bridge *bridge, const struct contact ours[],
                         struct contact theirs[], int64_t their_bytes)
{
    if (local->rank == leader) {
        void *heard = NULL;
        int64_t bytes = 0;
        if (bridge->exchange(bridge, ours, local->size * (int64_t)sizeof *ours, &heard, &bytes) == 0 &&
            bytes == their_bytes)
            memcpy(theirs, heard, bytes);
        free(heard);
    }
    return coll_broadcast(local, theirs, their_bytes, leader, NULL);
}

int dynamic_introduce(struct comm *local, int leader, struct bridge *bridge, struct comm *inter)
{
    const struct group *remote = inter->peers;
    if (group_is_within_job(local->group) && group_is_within_job(remote))
        return 0;
    struct contact mine = {0};
    struct contact *ours = NEW_ARRAY(struct contact, local->size),
                   *theirs = NEW_ARRAY(struct contact, remote->size);
    int own_error = contacts_open(&mine);
    dynamic_note_comm(inter);
    int error = coll_allgather(local, &mine, ours, sizeof mine, NULL);
    if (!error)
        error = swap_contacts(local, leader, bridge, ours, theirs, remote->size * (int64_t)sizeof *theirs);
    if (!error)
        error = own_error ? own_error : check_contacts(ours, local->group, "local");
    if (!error)
        error = check_contacts(theirs, remote, "remote");
    lane_lock(lanes);
    for (int rank = 0; !error && rank < remote->size; rank++)
        tcp_add_contact(&theirs[rank]);
    lane_unlock(lanes);
    free(ours);
    free(theirs);
    return error;
}
