/* MPI_Comm_split: one allgather of colors and keys, from which each member works out its own part. */
#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/communicator.h"
#include "comm/context.h"

enum {
    MEMBERS_ON_STACK = 128
};

struct choice {
    union {
        int color;
        int rank; /* in the parent, once the members of other colors are gone */
    };
    int key;
};

static int compare_choices(const void *first, const void *second)
{
    const struct choice *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Moves the choices of this part to the front, in their new order, and returns how many there are. */
static int select_part(struct choice choices[], const struct group *group, int color,
                       bool (*is_near)(int process))
{
    int count = 0;
    bool sorted = true;
    for (int rank = 0; rank < group->size; rank++) {
        if (choices[rank].color != color || (is_near && !is_near(group_process(group, rank))))
            continue;
        sorted = sorted && (count == 0 || choices[count - 1].key <= choices[rank].key);
        choices[count++] = (struct choice){.rank = rank, .key = choices[rank].key};
    }
    if (!sorted)
        qsort(choices, count, sizeof *choices, compare_choices);
    return count;
}

static struct group *group_of_part(struct choice choices[], int count, struct group *whole)
{
    /* Each process takes half the room of the choice that it replaces. */
    int *processes = (int *)choices;
    bool unchanged = count == whole->size;
    for (int i = 0; i < count; i++) {
        unchanged = unchanged && choices[i].rank == i;
        processes[i] = group_process(whole, choices[i].rank);
    }
    return unchanged ? group_retain(whole)
                     : group_in_session(group_from_list(count, processes), whole->session);
}

/* Gathers the choices of the communicator's peers, and makes the group of those that join this process. */
static int gather_part(struct comm *comm, struct choice mine, bool (*is_near)(int process),
                       struct group **part)
{
    struct choice few[MEMBERS_ON_STACK];
    struct choice *choices =
        comm->peer_count <= MEMBERS_ON_STACK ? few : NEW_ARRAY(struct choice, comm->peer_count);
    int error = coll_allgather(comm, &mine, choices, sizeof mine, NULL);
    int count =
        error || mine.color == TN_UNDEFINED ? 0 : select_part(choices, comm->peers, mine.color, is_near);
    *part = count ? group_of_part(choices, count, comm->peers) : NULL;
    if (choices != few)
        free(choices);
    return error;
}

static int split_inter(struct comm *comm, struct choice mine, bool (*is_near)(int process), uint64_t context,
                       struct comm **newcomm)
{
    struct group *group = NULL, *remote = NULL;
    int error = gather_part(comm->local, mine, is_near, &group);
    if (!error)
        error = gather_part(comm, mine, is_near, &remote);
    if (group && remote) {
        uint64_t part = context_hash_process(0, group_process(group, 0)) ^
                        context_hash_process(0, group_process(remote, 0));
        *newcomm = comm_create_child(comm, group, remote, context_variant(context, part));
    } else if (group || remote) {
        group_release(group ? group : remote);
    }
    return error;
}

int comm_split(struct comm *comm, int color, int key, bool (*is_near)(int process), struct comm **newcomm)
{
    struct choice mine = {.color = color, .key = key};
    uint64_t context = context_next_child(comm);
    *newcomm = NULL;
    if (comm_is_inter(comm))
        return split_inter(comm, mine, is_near, context, newcomm);
    struct group *group;
    int error = gather_part(comm, mine, is_near, &group);
    if (group) {
        uint64_t part = is_near ? context_hash_process(0, group_process(group, 0)) : (uint64_t)color;
        *newcomm = comm_create_child(comm, group, NULL, context_variant(context, part));
    }
    return error;
}

int api_comm_split(struct comm *comm, int color, int key, struct comm **newcomm)
{
    if (color < 0 && color != TN_UNDEFINED)
        return fail(TN_ERR_ARG, "color %d is negative; use MPI_UNDEFINED to join no communicator", color);
    return comm_split(comm, color, key, NULL, newcomm);
}
