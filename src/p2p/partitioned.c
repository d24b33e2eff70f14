/* Partitioned communication. When it is made, the sender sends a description under the user's tag, which
 * pairs the two sides in the order that MPI asks for. Each of the sender's partitions is then a message of
 * its own, with a tag from a range of negative ones that the description names. */
#include "p2p/p2p.h"

#include "base/memory.h"

#include <inttypes.h>

enum {
    FIRST_TAG = -16,
    TAG_RANGE = 1 << 30
};

struct description {
    int32_t first_tag, partitions; /* tags run downwards */
    int64_t bytes_each;
};

/* One of the sender's partitions, on either side. */
struct piece {
    struct consumer consumer;
    struct watcher watcher;
    struct partitioned *whole;
    bool begun, done;
};

struct partitioned {
    struct request *request; /* NULL once the user has freed it */
    struct route route;
    bool is_send, described;
    bool round_awaits_description; /* the request's state cannot tell, since it is set without the lock */
    void *buffer;
    struct datatype *type;
    int partitions;
    int64_t count_each;
    struct description sender;
    struct watcher description_watcher;
    bool description_is_pending;
    struct piece *pieces;
    int unfinished;
};

static int64_t bytes_each(const struct partitioned *whole)
{
    return whole->count_each * whole->type->size;
}

static struct route route_of_piece(const struct partitioned *whole, int index)
{
    struct route route = whole->route;
    route.tag = whole->sender.first_tag - index;
    return route;
}

static void count_down(struct partitioned *whole)
{
    if (--whole->unfinished == 0)
        request_finish(whole->request);
}

static void piece_completed(struct watcher *watcher, struct request *request)
{
    struct piece *piece = CONTAINER_OF(watcher, struct piece, watcher);
    if (request->error)
        piece->whole->request->error = request->error;
    piece->done = true;
    request_release(request);
    count_down(piece->whole);
}

static void unpack_piece(struct consumer *consumer, int64_t position, const void *data, int64_t bytes)
{
    struct piece *piece = CONTAINER_OF(consumer, struct piece, consumer);
    struct partitioned *whole = piece->whole;
    position += (piece - whole->pieces) * whole->sender.bytes_each;
    datatype_unpack(whole->type, whole->buffer, position, data, bytes);
}

static void receive_piece(struct partitioned *whole, int index)
{
    struct route route = route_of_piece(whole, index);
    int64_t start = index * whole->sender.bytes_each;
    int64_t room =
        larger(0, smaller(whole->sender.bytes_each, whole->partitions * bytes_each(whole) - start));
    struct request *request =
        whole->type->contiguous
            ? receive_start(&route, address_at(whole->buffer, whole->type->true_lower + start),
                            datatype_predefined(TN_BYTE), room)
            : receive_start_consumer(&route, &whole->pieces[index].consumer, room);
    request_watch(request, &whole->pieces[index].watcher);
}

/* The request is running and the description is known. The lane must be locked. */
static void begin_round(struct partitioned *whole)
{
    int count = whole->sender.partitions;
    if (!whole->pieces)
        whole->pieces = NEW_ARRAY(struct piece, count);
    for (int index = 0; index < count; index++)
        whole->pieces[index] = (struct piece){{unpack_piece}, {piece_completed}, whole, false, false};
    if (whole->route.rank == TN_PROC_NULL)
        count = 0;
    whole->unfinished = count + 1;
    for (int index = 0; index < count && !whole->is_send; index++)
        receive_piece(whole, index);
    count_down(whole);
}

static void free_if_unused(struct partitioned *whole)
{
    if (whole->request || whole->description_is_pending)
        return;
    datatype_release(whole->type);
    free(whole->pieces);
    free(whole);
}

static void description_completed(struct watcher *watcher, struct request *request)
{
    struct partitioned *whole = CONTAINER_OF(watcher, struct partitioned, description_watcher);

    whole->described = true;
    whole->description_is_pending = false;
    request_release(request);
    if (whole->request && whole->round_awaits_description)
        begin_round(whole);
    else
        free_if_unused(whole);
}

static int start(struct request *request)
{
    struct partitioned *whole = request->owner;
    lane_lock(request->comm->lane);
    whole->round_awaits_description = !whole->described;
    if (whole->described)
        begin_round(whole);
    lane_unlock(request->comm->lane);
    return 0;
}

static int result(struct request *request, struct status *status)
{
    const struct partitioned *whole = request->owner;
    int64_t sent = whole->sender.partitions * whole->sender.bytes_each;
    int64_t room = whole->partitions * bytes_each(whole);
    if (whole->route.rank == TN_PROC_NULL)
        status_of_no_peer(status);
    else if (!whole->is_send)
        *status =
            (struct status){whole->route.rank, whole->route.tag, status->error, false, smaller(sent, room)};
    if (sent != room)
        return fail(TN_ERR_TRUNCATE,
                    "rank %d's partitions hold %" PRId64 " bytes in all, but ours hold %" PRId64,
                    whole->route.rank, sent, room);
    return 0;
}

static void destroy(struct request *request)
{
    struct partitioned *whole = request->owner;
    whole->request = NULL;
    free_if_unused(whole);
}

static const struct request_class partitioned_class = {.name = "a partitioned send or receive",
                                                       .start = start,
                                                       .result = result,
                                                       .destroy = destroy,
                                                       .must_complete = true};

static int take_tags(int count)
{
    static _Atomic int64_t taken;
    return FIRST_TAG - (int)(atomic_fetch_add(&taken, count) % TAG_RANGE);
}

static int create(bool is_send, const void *buffer, int partitions, int64_t count, struct datatype *type,
                  struct route route, struct request **request)
{
    if (partitions > TAG_RANGE + FIRST_TAG)
        return fail(TN_ERR_ARG, "%d partitions are more than the limit of %d", partitions,
                    TAG_RANGE + FIRST_TAG);
    route.traffic = TRAFFIC_PARTITIONED;
    struct partitioned *whole = allocate(sizeof *whole);
    *whole =
        (struct partitioned){.route = route,
                             .is_send = is_send,
                             .described = is_send || route.rank == TN_PROC_NULL,
                             .buffer = (void *)buffer,
                             .type = type,
                             .partitions = partitions,
                             .count_each = count,
                             .sender = {is_send ? take_tags(partitions) : 0, partitions, count * type->size},
                             .description_watcher = {description_completed},
                             .description_is_pending = route.rank != TN_PROC_NULL};
    datatype_retain(type);
    whole->request = *request = request_create(route.comm, &partitioned_class, whole);
    if (route.rank == TN_PROC_NULL)
        return 0;
    struct datatype *byte = datatype_predefined(TN_BYTE);
    request_watch(is_send ? send_start(&route, &whole->sender, byte, sizeof whole->sender, SEND_STANDARD)
                          : receive_start(&route, &whole->sender, byte, sizeof whole->sender),
                  &whole->description_watcher);
    return 0;
}

int api_psend_init(const void *buf, int partitions, int64_t count, struct datatype *datatype, int dest,
                   int tag, struct comm *comm, struct info *info UNUSED, struct request **request)
{
    return create(true, buf, partitions, count, datatype, user_route(comm, dest, tag), request);
}

int api_precv_init(void *buf, int partitions, int64_t count, struct datatype *datatype, int source, int tag,
                   struct comm *comm, struct info *info UNUSED, struct request **request)
{
    return create(false, buf, partitions, count, datatype, user_route(comm, source, tag), request);
}

static int check_partition(const struct request *request, bool is_send, int partition)
{
    const struct partitioned *whole = request && request->class == &partitioned_class ? request->owner : NULL;
    if (!whole || whole->is_send != is_send)
        return fail(TN_ERR_REQUEST, "the request did not come from MPI_P%s_init", is_send ? "send" : "recv");
    if (partition >= 0 && partition < whole->partitions)
        return 0;
    fail(TN_ERR_ARG, "partition %d is not among the request's %d", partition, whole->partitions);
    failure_blame(&request->comm->scope.object);
    return TN_ERR_ARG;
}

static int send_piece(struct partitioned *whole, int index)
{
    if (request_state(whole->request) == REQUEST_INACTIVE)
        return fail(TN_ERR_REQUEST, "the request has not been started");
    struct piece *piece = &whole->pieces[index];
    if (piece->begun)
        return fail(TN_ERR_ARG, "partition %d has been marked ready already", index);
    piece->begun = true;
    if (whole->route.rank == TN_PROC_NULL)
        return 0;
    struct route route = route_of_piece(whole, index);
    void *data = address_at(whole->buffer, index * whole->count_each * whole->type->extent);
    request_watch(send_start(&route, data, whole->type, bytes_each(whole), SEND_STANDARD), &piece->watcher);
    return 0;
}

int api_pready(int partition, struct request *request)
{
    int error = check_partition(request, true, partition);
    if (error)
        return error;
    struct comm *comm = request->comm;
    struct lane *lane = comm->lane;
    lane_lock(lane);
    error = send_piece(request->owner, partition);
    lane_unlock(lane);
    wait_wake_threads();
    if (error)
        failure_blame(&comm->scope.object);
    return error;
}

int api_pready_range(int partition_low, int partition_high, struct request *request)
{
    if (partition_low > partition_high)
        return fail(TN_ERR_ARG, "the range of partitions %d to %d runs backwards", partition_low,
                    partition_high);
    int error = check_partition(request, true, partition_high);
    for (int partition = partition_low; partition <= partition_high && !error; partition++)
        error = api_pready(partition, request);
    return error;
}

int api_pready_list(int length, const int array_of_partitions[], struct request *request)
{
    int error = 0;
    for (int i = 0; i < length && !error; i++)
        error = api_pready(array_of_partitions[i], request);
    return error;
}

struct arrival_test {
    struct wait wait;
    const struct partitioned *whole;
    int partition;
};

static bool has_arrived(struct wait *wait)
{
    const struct arrival_test *test = (struct arrival_test *)wait;
    const struct partitioned *whole = test->whole;
    if (request_state(whole->request) != REQUEST_RUNNING)
        return true;
    if (!whole->described)
        return false;
    /* Both sides cut the same whole into equal parts, so counts alone relate them, even if it is empty. */
    int64_t theirs = whole->sender.partitions;
    int64_t first = test->partition * theirs / whole->partitions;
    int64_t last = ((test->partition + 1) * theirs - 1) / whole->partitions;
    for (int64_t index = first; index <= last; index++)
        if (index >= whole->sender.partitions || !whole->pieces[index].done)
            return false;
    return true;
}

int api_parrived(struct request *request, int partition, int *flag)
{
    *flag = true;
    int error = request ? check_partition(request, false, partition) : 0;
    if (!request || error)
        return error;
    struct arrival_test test = {{.is_over = has_arrived, .comm = request->comm}, request->owner, partition};
    *flag = wait_test(&test.wait);
    return 0;
}
