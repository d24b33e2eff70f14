/* Communicators over a group that the user gives. */
#include "api/bodies.h"
#include "base/error.h"
#include "comm/communicator.h"
#include "comm/context.h"
#include "core/errhandler.h"
#include "core/message.h"

static atomic_bool threads_expected;

void comm_expect_threads(void)
{
    atomic_store(&threads_expected, true);
}

bool comm_threads_expected(void)
{
    return atomic_load(&threads_expected);
}

struct agreement {
    uint64_t context;  /* rank 0's */
    uint64_t threaded; /* whether any member is */
};

static int pass(struct comm *comm, int rank, struct agreement *agreement, bool sending)
{
    struct route route = {.comm = comm, .traffic = TRAFFIC_SETUP, .rank = rank};
    struct datatype *bytes = datatype_predefined(TN_BYTE);
    return sending ? send_and_wait(&route, agreement, bytes, sizeof *agreement, SEND_STANDARD)
                   : receive_and_wait(&route, agreement, bytes, sizeof *agreement, NULL);
}

/* Up a binomial tree and down again. The scaffold's context comes back with every like call, so collectives,
 * which number their calls from the start, cannot be used on it. */
static int agree(struct comm *scaffold, struct agreement *agreement)
{
    int rank = scaffold->rank, step = 1, error = 0;
    for (; step < scaffold->size && !(rank & step); step *= 2) {
        struct agreement child = {0};
        if (!error && rank + step < scaffold->size)
            error = pass(scaffold, rank + step, &child, false);
        agreement->threaded |= child.threaded;
    }
    if (!error && rank > 0)
        error = pass(scaffold, rank - step, agreement, true);
    if (!error && rank > 0)
        error = pass(scaffold, rank - step, agreement, false);
    for (step /= 2; !error && step > 0; step /= 2)
        if (rank + step < scaffold->size)
            error = pass(scaffold, rank + step, agreement, true);
    return error;
}

int comm_create_agreed(struct group *group, uint64_t label, struct comm **newcomm)
{
    uint64_t hash = label;
    for (int rank = 0; rank < group->size; rank++)
        hash = context_hash_process(hash, group_process(group, rank));
    struct comm *scaffold = comm_create(group_retain(group), NULL, hash, false);
    struct agreement agreement = {group->rank == 0 ? context_fresh() : 0, comm_threads_expected()};
    int error = agree(scaffold, &agreement);
    comm_release(scaffold);
    *newcomm = error ? NULL : comm_create(group_retain(group), NULL, agreement.context, agreement.threaded);
    return error;
}

static int check_subset(struct group *group, struct comm *comm)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group_rank_of(comm->group, group_process(group, rank)) == TN_UNDEFINED)
            return fail(TN_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
    return 0;
}

int api_comm_create(struct comm *comm, struct group *group, struct comm **newcomm)
{
    int error = check_subset(group, comm);
    bool joins = !error && group->rank != TN_UNDEFINED;
    if (comm_is_inter(comm))
        return error ? error : comm_split(comm, joins ? 0 : TN_UNDEFINED, group->rank, NULL, newcomm);
    uint64_t context = context_next_child(comm);
    *newcomm = NULL;
    if (joins) {
        uint64_t part = group_rank_of(comm->group, group_process(group, 0));
        *newcomm = comm_create_child(comm, group_retain(group), NULL, context_variant(context, part));
    }
    return error;
}

int api_comm_create_group(struct comm *comm, struct group *group, int tag, struct comm **newcomm)
{
    *newcomm = NULL;
    int error = comm_require_intra(comm);
    if (!error)
        error = check_subset(group, comm);
    if (error || group->rank == TN_UNDEFINED)
        return error;
    error = comm_create_agreed(group, context_hash(~comm->context, tag), newcomm);
    if (!error)
        comm_publish(*newcomm, errhandler_of(&comm->scope));
    return error;
}

int comm_check_string_tag(const char *stringtag, const struct errhandler *errhandler)
{
    if (strlen(stringtag) > TN_MAX_STRINGTAG_LEN)
        return fail(TN_ERR_ARG, "the string tag has %zu characters; the limit is %d", strlen(stringtag),
                    TN_MAX_STRINGTAG_LEN);
    return errhandler_check(errhandler, OBJECT_COMM);
}

int api_comm_create_from_group(struct group *group, const char *stringtag, struct info *info,
                               struct errhandler *errhandler, struct comm **newcomm)
{
    *newcomm = NULL;
    int error = comm_check_string_tag(stringtag, errhandler);
    if (error || group->size == 0)
        return error;
    if (group->rank == TN_UNDEFINED)
        return fail(TN_ERR_GROUP, "this process is not in the group");
    error = comm_create_agreed(group, context_hash_text(0, stringtag), newcomm);
    if (!error)
        comm_take_hints(comm_publish(*newcomm, errhandler_retain(errhandler)), info);
    return error;
}
