/* The life of a communicator: making, duplicating, asking about and freeing one. */
#include "comm/communicator.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/events.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/attribute.h"
#include "comm/context.h"
#include "comm/dynamic/dynamic.h"
#include "comm/private.h"
#include "comm/topology.h"
#include "core/errhandler.h"
#include "core/process.h"
#include "p2p/buffered.h"

static void destroy(struct comm *comm)
{
    dynamic_forget_comm(comm);
    if (comm->collectives)
        coll_forget(comm);
    if (comm->local) {
        comm_release_locked(comm->local);
        group_release(comm->peers);
    }
    group_release(comm->group);
    topology_release(comm->topology);
    errhandler_release(comm->scope.errhandler);
    info_free(communicator_of(comm)->hints);
    free(comm->name);
    free(comm);
}

/* Every member gets the same answer, because being local is an equivalence within a job. */
static bool is_all_local(const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (!process_is_local(group_process(group, rank)))
            return false;
    return true;
}

struct comm *comm_create(struct group *group, struct group *remote, uint64_t context, bool threaded)
{
    if (!threaded || !is_all_local(group) || (remote && !is_all_local(remote)))
        context = context_on_lane(context, 0);
    struct group *peers = remote ? remote : group;
    struct communicator *made = allocate(sizeof *made);
    *made = (struct communicator){
        .comm = {.scope.object = {.handle = TN_COMM_NULL, .kind = OBJECT_COMM},
                 .rank = group->rank,
                 .size = group->size,
                 .peer_count = peers->size,
                 .holds = 1,
                 .context = context,
                 .lane = lane_of_context(context),
                 .peers = peers,
                 .group = group,
                 .session = (struct session *)group->session,
                 .destroy = destroy},
        .threaded = threaded,
    };
    if (remote) {
        uint64_t side = context_hash_process(0, group_process(group, 0));
        made->comm.local = comm_create(group_retain(group), NULL, context_variant(context, side), threaded);
    }
    dynamic_note_comm(&made->comm);
    return &made->comm;
}

struct comm *comm_publish(struct comm *comm, struct errhandler *handler)
{
    comm->scope.errhandler = handler;
    object_register(&comm->scope.object, OBJECT_COMM);
    event_tell(NULL, EVENT_communicator_created, (int64_t)comm->context, comm->rank, comm->size, 0);
    return comm;
}

struct comm *comm_create_child(struct comm *parent, struct group *group, struct group *remote,
                               uint64_t context)
{
    struct comm *child = comm_create(group, remote, context, communicator_of(parent)->threaded);
    return comm_publish(child, errhandler_of(&parent->scope));
}

struct comm *comm_dup_private(struct comm *parent)
{
    return comm_create(group_retain(parent->group), parent->local ? group_retain(parent->peers) : NULL,
                       context_next_child(parent), communicator_of(parent)->threaded);
}

int comm_close(struct comm *comm)
{
    int error = attribute_delete_all(&comm->scope.object, &communicator_of(comm)->attributes);
    return error || !comm->send_buffer ? error : send_buffer_close(&comm->send_buffer);
}

int comm_free(struct comm **comm)
{
    struct comm *freed = *comm;
    if (object_is_predefined(&freed->scope.object))
        return fail(TN_ERR_COMM, "%s cannot be freed",
                    freed->scope.object.handle == TN_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    int error = comm_close(freed);
    if (!error && freed->collectives)
        error = coll_check_leftovers(freed);
    if (error)
        return error;
    event_tell(NULL, EVENT_communicator_freed, (int64_t)freed->context, freed->rank, freed->size, 0);
    object_unregister(&freed->scope.object);
    comm_release(freed);
    *comm = NULL;
    return 0;
}

int api_comm_free(struct comm **comm)
{
    return comm_free(comm);
}

int api_comm_dup_with_info(struct comm *comm, struct info *info, struct comm **newcomm)
{
    struct comm *copy = comm_publish(comm_dup_private(comm), errhandler_of(&comm->scope));
    copy->topology = topology_retain(comm->topology);
    comm_take_hints(copy, info);
    int error = attribute_copy_all(&comm->scope.object, &communicator_of(comm)->attributes,
                                   &communicator_of(copy)->attributes);
    if (error)
        comm_free(&copy);
    *newcomm = error ? NULL : copy;
    return error;
}

int api_comm_dup(struct comm *comm, struct comm **newcomm)
{
    return api_comm_dup_with_info(comm, NULL, newcomm);
}

/* Duplicating needs no communication, so the request is complete from the start. */
int api_comm_idup_with_info(struct comm *comm, struct info *info, struct comm **newcomm,
                            struct request **request)
{
    static const struct request_class duplication = {.name = "MPI_Comm_idup"};
    int error = api_comm_dup_with_info(comm, info, newcomm);
    if (error)
        return error;
    *request = request_create(comm, &duplication, NULL);
    request_complete(*request);
    return 0;
}

int api_comm_idup(struct comm *comm, struct comm **newcomm, struct request **request)
{
    return api_comm_idup_with_info(comm, NULL, newcomm, request);
}

int comm_require_intra(const struct comm *comm)
{
    return comm_is_inter(comm) ? fail(TN_ERR_COMM, "this call does not take an inter-communicator") : 0;
}

int api_comm_size(struct comm *comm, int *size)
{
    *size = comm->size;
    return 0;
}

int api_comm_rank(struct comm *comm, int *rank)
{
    *rank = comm->rank;
    return 0;
}

int api_comm_group(struct comm *comm, struct group **group)
{
    *group = group_retain(comm->group);
    return 0;
}

int api_comm_compare(struct comm *comm1, struct comm *comm2, int *result)
{
    /* The constants are in order of growing difference. */
    int difference =
        (int)larger(group_compare(comm1->group, comm2->group), group_compare(comm1->peers, comm2->peers));
    *result = comm1 == comm2 ? TN_IDENT : (int)larger(difference, TN_CONGRUENT);
    return 0;
}
