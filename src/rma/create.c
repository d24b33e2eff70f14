/* Makes and frees windows. Making one costs an allgather; a target's memory is mapped when first used. */
#include "api/bodies.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/attribute.h"
#include "comm/private.h"
#include "core/errhandler.h"
#include "core/process.h"
#include "rma/origin.h"

#include <inttypes.h>

enum {
    /* A pair's barrier is one line already. With more ranks, taking turns at one counter is slower than a
     * barrier's rounds of messages. */
    COUNTED_FENCE_RANKS = 8
};

int window_fail_rank(const struct win *win, int rank)
{
    if (rank == TN_PROC_NULL)
        return 0;
    return fail(TN_ERR_RANK, "the rank is %d, but the window has ranks 0 to %d", rank, win->size - 1);
}

static void map_target(struct win *win, struct target *target)
{
    const struct card *card = &win->cards[target->rank];
    const struct place *mine = &win->cards[win->rank].memory;
    bool is_self = target->rank == win->rank;
    target->control = is_self ? win->control : mapping_acquire(&card->control);
    if (!target->control || win->flavor == TN_WIN_FLAVOR_DYNAMIC)
        return;
    if (is_self || (mine->chunk != PLACE_PRIVATE && card->memory.chunk == mine->chunk)) {
        /* Using one mapping for both keeps the parts of a shared window contiguous. */
        target->base = address_at(win->base, card->memory.offset - mine->offset);
        target->mapped = true;
    } else {
        target->base = mapping_acquire(&card->memory);
        target->holds_mapping = target->base;
        target->mapped = target->base || card->size == 0;
    }
}

struct target *target_create(struct win *win, int rank)
{
    lane_lock(win->lane);
    struct target *target = window_known_target(win, rank);
    if (!target) {
        target = NEW(struct target);
        target->win = win;
        target->rank = rank;
        target->process = group_process(win->comm->group, rank);
        target->size = win->cards[rank].size;
        target->unit = win->cards[rank].unit;
        if (process_is_local(target->process))
            map_target(win, target);
        target->next = win->first_target;
        win->first_target = target;
        if (!target->mapped) {
            target->next_unmapped = win->first_unmapped;
            win->first_unmapped = target;
        }
        win->targets[rank] = target;
    }
    lane_unlock(win->lane);
    return target;
}

static void destroy_target(struct target *target)
{
    const struct card *card = &target->win->cards[target->rank];
    if (target->holds_mapping)
        mapping_release(&card->memory);
    if (target->control && target->rank != target->win->rank)
        mapping_release(&card->control);
    origin_forget(target);
    free(target);
}

static void destroy_window(struct win *win)
{
    lane_lock(win->lane);
    object_unregister(&win->scope.object);
    lane_unlock(win->lane);
    for (struct target *target = win->first_target, *next; target; target = next) {
        next = target->next;
        destroy_target(target);
    }
    serve_forget(win);
    if (win->holds_mapping)
        mapping_release(&win->shared_place);
    if (win->allocation)
        heap_free(win->allocation);
    if (win->control)
        heap_free(win->control);
    if (win->hints)
        info_free(win->hints);
    errhandler_release(win->scope.errhandler);
    comm_release(win->comm);
    free(win->name);
    free(win->regions);
    free(win->cards);
    free((void *)win->targets);
    free(win);
}

/* The first step of every constructor. Messages may come for the window once its card has been sent. */
static struct win *new_window(struct comm *comm, int flavor)
{
    struct win *win = NEW(struct win);
    win->comm = comm_dup_private(comm);
    win->lane = win->comm->lane;
    win->rank = comm->rank;
    win->size = comm->size;
    win->flavor = flavor;
    win->lends_addresses = flavor == TN_WIN_FLAVOR_SHARED;
    win->targets = allocate_zeroed(comm->size, sizeof *win->targets);
    win->cards = NEW_ARRAY(struct card, comm->size);
    win->scope.errhandler = errhandler_predefined(TN_ERRORS_ARE_FATAL);
    list_init(&win->lock_queue);
    object_register(&win->scope.object, OBJECT_WIN);
    return win;
}

static int check_shape(int64_t size, int64_t unit)
{
    if (size < 0)
        return fail(TN_ERR_SIZE, "the size is %" PRId64 "; it must not be negative", size);
    if (unit <= 0)
        return fail(TN_ERR_DISP, "the displacement unit is %" PRId64 "; it must be positive", unit);
    return 0;
}

static int create_control(struct win *win)
{
    void *control = NULL;
    int error = heap_allocate(sizeof(struct control), NULL, &control);
    if (control)
        memset(control, 0, sizeof(struct control));
    win->control = control;
    return error;
}

static int read_cards(struct win *win)
{
    bool all_local = true;
    for (int rank = 0; rank < win->size; rank++) {
        if (win->cards[rank].error)
            return fail(win->cards[rank].error, "rank %d could not make its part of the window", rank);
        all_local &= process_is_local(group_process(win->comm->group, rank));
    }
    const struct card *mine = &win->cards[win->rank];
    bool is_private =
        mine->memory.chunk == PLACE_PRIVATE && (mine->size || win->flavor == TN_WIN_FLAVOR_DYNAMIC);
    win->is_distant_pair = win->size == 2 && !all_local;
    win->needs_serving = !all_local || is_private;
    win->counts_fences = all_local && win->size > 2 && win->size <= COUNTED_FENCE_RANKS &&
                         win->cards[0].control.chunk != PLACE_PRIVATE;
    return 0;
}

/* The last step of every constructor, which it takes even after an `error` so that no rank is left waiting.
 */
static int publish(struct win *win, struct comm *comm, int64_t size, int64_t unit, const struct info *info,
                   int error, struct win **result)
{
    struct card card = {.base = win->base, .size = size, .unit = unit, .handle = win->scope.object.handle};
    card.error = error ? error : create_control(win);
    if (!card.error) {
        card.memory = heap_locate(win->base, size);
        card.control = heap_locate(win->control, sizeof(struct control));
    }
    /* Orders what was set up here before whatever the helper serves. */
    lane_lock(win->lane);
    lane_unlock(win->lane);
    error = coll_allgather(comm, &card, win->cards, sizeof card, NULL);
    if (error || (error = card.error) || (error = read_cards(win))) {
        destroy_window(win);
        return error;
    }
    window_describe(win, info);
    *result = win;
    return 0;
}

COLD static int fail_inter(void)
{
    return fail(TN_ERR_COMM, "a window needs an intra-communicator; MPI_Intercomm_merge makes one");
}

int api_win_create(void *base, int64_t size, int64_t disp_unit, struct info *info, struct comm *comm,
                   struct win **result)
{
    if (comm_is_inter(comm))
        return fail_inter();
    struct win *win = new_window(comm, TN_WIN_FLAVOR_CREATE);
    win->base = base;
    return publish(win, comm, size, disp_unit, info, check_shape(size, disp_unit), result);
}

int api_win_create_dynamic(struct info *info, struct comm *comm, struct win **result)
{
    if (comm_is_inter(comm))
        return fail_inter();
    return publish(new_window(comm, TN_WIN_FLAVOR_DYNAMIC), comm, 0, 1, info, 0, result);
}

static int allocate_own_part(struct win *win, int64_t size, const struct info *info)
{
    int error = size ? heap_allocate(size, info, &win->allocation) : 0;
    win->base = win->allocation;
    return error;
}

/* Rank 0 allocates all the parts as one. `sizes` has each rank's. */
static int allocate_all_parts(struct win *win, struct comm *comm, const int64_t sizes[],
                              const struct info *info)
{
    int64_t before = 0, total = 0;
    for (int rank = 0; rank < win->size; rank++) {
        if (rank == win->rank)
            before = total;
        if (__builtin_add_overflow(total, sizes[rank], &total))
            return fail(TN_ERR_NO_MEM, "the sizes of the window's parts add up to more than 2^63 bytes");
    }
    /* The spare byte keeps an empty last part inside the allocation. */
    int error = win->rank == 0 ? allocate_own_part(win, total + (total < INT64_MAX), info) : 0;
    if (win->rank == 0)
        win->shared_place = heap_locate(win->base, total);
    int broadcast_error = coll_broadcast(comm, &win->shared_place, sizeof win->shared_place, 0, NULL);
    if (win->rank == 0 || broadcast_error)
        return error ? error : broadcast_error;

    char *first = mapping_acquire(&win->shared_place);
    if (!first)
        return fail(TN_ERR_NO_MEM, "cannot get %" PRId64 " bytes of shared memory", total);
    win->holds_mapping = true;
    win->base = first + before;
    return 0;
}

static int allocate_shared_part(struct win *win, struct comm *comm, int64_t size, const struct info *info)
{
    for (int rank = 0; rank < win->size; rank++)
        if (!process_is_local(group_process(comm->group, rank)))
            return fail(TN_ERR_RMA_SHARED,
                        "rank %d shares no memory with this one; use a communicator from "
                        "MPI_Comm_split_type with MPI_COMM_TYPE_SHARED",
                        rank);

    /* A negative size says that this rank lets the parts lie apart, which they do if all ranks let them. */
    int64_t mine = info_get_switch(info, "alloc_shared_noncontig", false) ? ~size : size;
    int64_t *sizes = NEW_ARRAY(int64_t, win->size);
    int error = coll_allgather(comm, &mine, sizes, sizeof mine, NULL);
    bool apart = true;
    for (int rank = 0; rank < win->size; rank++) {
        apart &= sizes[rank] < 0;
        sizes[rank] = larger(sizes[rank], ~sizes[rank]);
    }
    if (!error)
        error = apart ? allocate_own_part(win, size, info) : allocate_all_parts(win, comm, sizes, info);
    free(sizes);
    return error;
}

static int allocate_window(int flavor, int64_t size, int64_t unit, const struct info *info, struct comm *comm,
                           void **base, struct win **result)
{
    if (comm_is_inter(comm))
        return fail_inter();
    struct win *win = new_window(comm, flavor);
    int error = flavor == TN_WIN_FLAVOR_SHARED ? allocate_shared_part(win, comm, larger(size, 0), info)
                                               : allocate_own_part(win, larger(size, 0), info);
    error = publish(win, comm, size, unit, info, error ? error : check_shape(size, unit), result);
    if (!error)
        *base = (*result)->base;
    return error;
}

int api_win_allocate(int64_t size, int64_t disp_unit, struct info *info, struct comm *comm, void *baseptr,
                     struct win **result)
{
    return allocate_window(TN_WIN_FLAVOR_ALLOCATE, size, disp_unit, info, comm, baseptr, result);
}

int api_win_allocate_shared(int64_t size, int64_t disp_unit, struct info *info, struct comm *comm,
                            void *baseptr, struct win **result)
{
    return allocate_window(TN_WIN_FLAVOR_SHARED, size, disp_unit, info, comm, baseptr, result);
}

int api_win_free(struct win **handle)
{
    struct win *win = *handle;
    int error = window_check_no_epoch(win);
    if (error || (error = window_check_not_posted(win)) ||
        (error = attribute_delete_all(&win->scope.object, &win->attributes)))
        return error;
    /* After the barrier no message for the window is on its way, and no rank uses another's memory. */
    if ((error = origin_complete_all(win, COMPLETE_REMOTELY)) || (error = coll_barrier(win->comm, NULL)))
        return error;
    destroy_window(win);
    *handle = NULL;
    return 0;
}
