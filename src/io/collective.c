/* Collective access, as a task that never waits.
 *
 * The ranks first compare what they access. If that is large pieces, each moves its own. Otherwise the file
 * is cut into aligned windows, dealt in turn to a few aggregators. In each round every aggregator serves one
 * window: ranks send it the layout of their part, as a slice of their view, and the data moves between the
 * user's buffer and the window as an ordinary message of that layout. Windows that nobody needs are skipped.
 */
#include "base/memory.h"
#include "coll/coll.h"
#include "core/message.h"
#include "core/task.h"
#include "core/wait.h"
#include "io/access.h"
#include "io/window.h"

enum {
    /* Pieces of this size gain less from being joined than the extra copy costs. */
    LARGE_PIECE = 128 << 10,
    /* The lane is locked during a step, so a step moves no more than this alone. */
    STEP_BYTES = 4 << 20,
    SAMPLED_BLOCKS = 32,
    TAG_LAYOUT = 1,
    TAG_DATA = 2
};

#define NOWHERE INT64_MAX

/* What each rank tells all others at the start. */
struct outline {
    int64_t first, end; /* offsets; NOWHERE and 0 if it has no data */
    int64_t bytes, pieces;
    int64_t file_bytes;
    int64_t ascends;
};

/* What a rank tells another in each round. */
struct notice {
    int64_t next;         /* the first offset that it needs after this round, or NOWHERE */
    int64_t layout_bytes; /* 0 if it has no part in the other's window */
    int64_t low, high;    /* the bounds of that part in the window */
};

/* This rank's part in one window. */
struct part {
    void *description;
    struct datatype *in_memory;
};

/* A rank's part in the last window that had no gaps. Regular accesses repeat it, and need no second proof. */
struct precedent {
    void *description;
    int64_t bytes;
};

struct collective {
    struct task task;
    struct link link;
    struct watcher watcher;
    struct access *access;
    struct request *request;
    struct file *file;
    /* Runs once nothing is pending. It starts messages, and names the next step. */
    void (*step)(struct collective *collective);
    int pending;

    struct outline outline, *outlines;
    int64_t bytes; /* the transfer's, less what lies past the end of the file */
    int64_t next;  /* the first offset that any rank still needs */
    struct window window;
    struct part *parts;          /* by aggregator */
    struct notice *told, *heard; /* by rank, as are the rest */
    void **descriptions;
    struct datatype **layouts;
    struct precedent *precedents;
};

static int aggregator_rank(const struct file *file, int aggregator)
{
    return (int)((int64_t)aggregator * file->comm->size / file->hints.aggregators);
}

static void on_completion(struct watcher *watcher, struct request *request)
{
    struct collective *collective = CONTAINER_OF(watcher, struct collective, watcher);
    int error = request_result(request, NULL);
    if (error)
        collective->access->message_error = error;
    request_release(request);
    if (--collective->pending == 0)
        task_resume(&collective->task);
}

static void await(struct collective *collective, struct request *request)
{
    collective->pending++;
    request_watch(request, &collective->watcher);
}

static void await_started(struct collective *collective, int error, struct request *const *request)
{
    if (error)
        collective->access->message_error = error;
    else
        await(collective, *request);
}

static void exchange(struct collective *collective, bool sending, int rank, int tag, void *buffer,
                     struct datatype *type, int64_t bytes)
{
    struct route route = {collective->file->comm, TRAFFIC_USER, rank, tag, 0};
    await(collective, sending ? send_start(&route, buffer, type, bytes, SEND_STANDARD)
                              : receive_start(&route, buffer, type, bytes));
}

/* Every rank learns of any rank's failure, and that all the data has reached the file. */
static void conclude(struct collective *collective)
{
    struct request *request;
    await_started(collective,
                  coll_allreduce(collective->file->comm, TN_IN_PLACE, &collective->access->system_error, 1,
                                 TN_INT, TN_MAX, &request),
                  &request);
    collective->step = NULL;
}

static void move_alone(struct collective *collective)
{
    struct access *access = collective->access;
    int64_t end = smaller(collective->bytes, access->moved + STEP_BYTES);
    if (!access->system_error)
        access->system_error = transfer_alone(&access->transfer, &access->moved, end);
    if (access->system_error || access->moved < end || end == collective->bytes)
        collective->step = conclude;
}

static void clear_round(struct collective *collective)
{
    for (int i = 0; i < collective->file->hints.aggregators; i++) {
        struct part *part = &collective->parts[i];
        if (part->in_memory)
            datatype_release(part->in_memory);
        free(part->description);
        *part = (struct part){0};
    }
    for (int rank = 0; rank < collective->file->comm->size; rank++) {
        if (collective->layouts[rank])
            datatype_release(collective->layouts[rank]);
        free(collective->descriptions[rank]);
        collective->layouts[rank] = NULL;
        collective->descriptions[rank] = NULL;
    }
}

static void announce_round(struct collective *collective);

static bool has_precedent(const struct collective *collective)
{
    for (int rank = 0; rank < collective->file->comm->size; rank++) {
        const struct precedent *precedent = &collective->precedents[rank];
        if (precedent->bytes != collective->heard[rank].layout_bytes ||
            (precedent->bytes &&
             memcmp(precedent->description, collective->descriptions[rank], precedent->bytes) != 0))
            return false;
    }
    return true;
}

static int write_window(struct collective *collective)
{
    int size = collective->file->comm->size;
    bool is_gapless = has_precedent(collective);
    int number = window_write(collective->file, collective->window, collective->layouts, size, &is_gapless);
    for (int rank = 0; is_gapless && rank < size; rank++) {
        free(collective->precedents[rank].description);
        collective->precedents[rank] =
            (struct precedent){collective->descriptions[rank], collective->heard[rank].layout_bytes};
        collective->descriptions[rank] = NULL;
    }
    return number;
}

static void end_round(struct collective *collective)
{
    struct access *access = collective->access;
    if (access->transfer.writing && collective->window.high && !access->system_error)
        access->system_error = write_window(collective);
    clear_round(collective);
    collective->step = collective->next == NOWHERE ? conclude : announce_round;
}

/* The aggregator's own data needs no message. */
static void copy_own_part(struct collective *collective, const struct part *part)
{
    const struct transfer *transfer = &collective->access->transfer;
    struct file *file = collective->file;
    const struct datatype *layout = collective->layouts[file->comm->rank];
    if (transfer->writing)
        datatype_copy(file->window, layout, transfer->buffer, part->in_memory, layout->size);
    else
        datatype_copy(transfer->buffer, part->in_memory, file->window, layout, layout->size);
}

static void serve_window(struct collective *collective)
{
    struct access *access = collective->access;
    struct file *file = collective->file;
    collective->step = end_round;
    if (!collective->window.high)
        return;
    if (!file->window)
        file->window = allocate_zeroed(file->hints.window_bytes, 1);
    if (!access->transfer.writing && !access->system_error)
        access->system_error = window_read(file, collective->window);
    /* Starting with the next rank spreads the aggregators over their sources, and leaves the own copy last.
     */
    for (int turn = 1; turn <= file->comm->size; turn++) {
        int rank = (file->comm->rank + turn) % file->comm->size;
        if (!collective->descriptions[rank])
            continue;
        struct datatype *layout = collective->layouts[rank] =
            datatype_deserialize(collective->descriptions[rank], collective->heard[rank].layout_bytes);
        if (rank == file->comm->rank)
            copy_own_part(collective, &collective->parts[collective->window.start / file->hints.window_bytes %
                                                         file->hints.aggregators]);
        else
            exchange(collective, !access->transfer.writing, rank, TAG_DATA, file->window, layout,
                     layout->size);
    }
}

static void send_parts(struct collective *collective)
{
    const struct transfer *transfer = &collective->access->transfer;
    for (int i = 0; i < collective->file->hints.aggregators; i++) {
        const struct part *part = &collective->parts[i];
        int rank = aggregator_rank(collective->file, i);
        if (part->in_memory && rank != collective->file->comm->rank)
            exchange(collective, transfer->writing, rank, TAG_DATA, transfer->buffer, part->in_memory,
                     part->in_memory->size);
    }
    serve_window(collective);
}

static void exchange_layouts(struct collective *collective)
{
    struct datatype *byte = datatype_predefined(TN_BYTE);
    struct window *window = &collective->window;
    window->low = collective->next = NOWHERE;
    window->high = 0;
    for (int rank = 0; rank < collective->file->comm->size; rank++) {
        const struct notice *notice = &collective->heard[rank];
        collective->next = smaller(collective->next, notice->next);
        if (!notice->layout_bytes)
            continue;
        window->low = smaller(window->low, notice->low);
        window->high = larger(window->high, notice->high);
        collective->descriptions[rank] = allocate(notice->layout_bytes);
        exchange(collective, false, rank, TAG_LAYOUT, collective->descriptions[rank], byte,
                 notice->layout_bytes);
    }
    for (int i = 0; i < collective->file->hints.aggregators; i++) {
        int rank = aggregator_rank(collective->file, i);
        if (collective->parts[i].description)
            exchange(collective, true, rank, TAG_LAYOUT, collective->parts[i].description, byte,
                     collective->told[rank].layout_bytes);
    }
    collective->step = send_parts;
}

/* Takes this rank's bytes in the window at `start`, which are the next that it has not moved. */
static void cut_part(struct collective *collective, int aggregator, int64_t start)
{
    struct access *access = collective->access;
    const struct view *view = &collective->file->view;
    int64_t position = access->transfer.position + access->moved;
    int64_t end = access->transfer.position + collective->bytes;
    if (position < end)
        end = view_position(view, start + collective->file->hints.window_bytes, end);
    if (end <= position)
        return;
    struct part *part = &collective->parts[aggregator];
    struct notice *notice = &collective->told[aggregator_rank(collective->file, aggregator)];
    struct datatype *in_window = datatype_slice(view->layout, position, end, view->displacement - start);
    part->description = datatype_serialize(in_window, &notice->layout_bytes);
    datatype_release(in_window);
    part->in_memory = datatype_slice(access->transfer.type, access->moved, access->moved + end - position, 0);
    notice->low = view_offset(view, position) - start;
    notice->high = view_offset(view, end - 1) + 1 - start;
    access->moved += end - position;
}

static void announce_round(struct collective *collective)
{
    struct file *file = collective->file;
    const struct access *access = collective->access;
    memset(collective->told, 0, file->comm->size * sizeof *collective->told);
    int64_t first = collective->next / file->hints.window_bytes;
    /* A window always has the same aggregator, so file systems that lock stripes need not pass them round. */
    for (int64_t index = first; index < first + file->hints.aggregators; index++) {
        int aggregator = (int)(index % file->hints.aggregators);
        cut_part(collective, aggregator, index * file->hints.window_bytes);
        if (aggregator_rank(file, aggregator) == file->comm->rank)
            collective->window.start = index * file->hints.window_bytes;
    }
    int64_t next = access->moved < collective->bytes
                       ? view_offset(&file->view, access->transfer.position + access->moved)
                       : NOWHERE;
    for (int rank = 0; rank < file->comm->size; rank++)
        collective->told[rank].next = next;
    struct request *request;
    await_started(
        collective,
        coll_alltoall(file->comm, collective->told, collective->heard, sizeof(struct notice), &request),
        &request);
    collective->step = exchange_layouts;
}

/* Aggregating pays for small pieces that interleave, or that together fill most of their range. */
static bool should_aggregate(const struct collective *collective, struct outline *all)
{
    const struct file *file = collective->file;
    double bytes = 0, pieces = 0, spans = 0;
    int active = 0;
    *all = (struct outline){.first = NOWHERE, .ascends = true};
    for (int rank = 0; rank < file->comm->size; rank++) {
        const struct outline *outline = &collective->outlines[rank];
        all->first = smaller(all->first, outline->first);
        all->end = larger(all->end, outline->end);
        all->file_bytes = larger(all->file_bytes, outline->file_bytes);
        all->ascends &= outline->ascends;
        active += outline->bytes > 0;
        bytes += (double)outline->bytes;
        pieces += (double)outline->pieces;
        spans += (double)larger(outline->end - outline->first, 0);
    }
    enum aggregation hint = collective->access->transfer.writing ? file->hints.writes : file->hints.reads;
    if (!all->ascends || !active || hint != AGGREGATE_AUTOMATICALLY)
        return all->ascends && active && hint == AGGREGATE_ALWAYS;
    double span = (double)(all->end - all->first);
    return active > 1 && bytes < pieces * LARGE_PIECE && (spans > span || 2 * bytes >= span);
}

static void choose_method(struct collective *collective)
{
    const struct transfer *transfer = &collective->access->transfer;
    const struct file *file = collective->file;
    struct outline all;
    collective->step = move_alone;
    if (!should_aggregate(collective, &all))
        return;
    if (!transfer->writing && collective->outline.end > all.file_bytes)
        collective->bytes =
            larger(0, view_position(&file->view, all.file_bytes, transfer->position + transfer->bytes) -
                          transfer->position);
    collective->next = all.first;
    collective->parts = NEW_ARRAY(struct part, file->hints.aggregators);
    collective->told = NEW_ARRAY(struct notice, file->comm->size);
    collective->heard = NEW_ARRAY(struct notice, file->comm->size);
    collective->descriptions = NEW_ARRAY(void *, file->comm->size);
    collective->layouts = NEW_ARRAY(struct datatype *, file->comm->size);
    collective->precedents = NEW_ARRAY(struct precedent, file->comm->size);
    collective->step = announce_round;
}

/* An estimate from the first few. */
static int64_t count_pieces(const struct view *view, int64_t position, int64_t bytes)
{
    struct segment blocks[SAMPLED_BLOCKS];
    int count = datatype_segments(view->layout, position, position + bytes, blocks, SAMPLED_BLOCKS);
    int64_t sampled = 1;
    for (int i = 0; i < count; i++)
        sampled += blocks[i].bytes;
    return larger(count, bytes / sampled * count);
}

static void compare_outlines(struct collective *collective)
{
    const struct transfer *transfer = &collective->access->transfer;
    struct file *file = collective->file;
    struct outline *outline = &collective->outline;
    *outline = (struct outline){.first = NOWHERE, .bytes = transfer->bytes, .ascends = true};
    if (transfer->bytes) {
        outline->first = view_offset(&file->view, transfer->position);
        outline->end = view_offset(&file->view, transfer->position + transfer->bytes - 1) + 1;
        outline->pieces = count_pieces(&file->view, transfer->position, transfer->bytes);
        outline->ascends = view_ascends(&file->view, transfer->position + transfer->bytes);
    }
    if (!transfer->writing)
        collective->access->system_error = file_readable_bytes(file, &outline->file_bytes);
    collective->outlines = NEW_ARRAY(struct outline, file->comm->size);
    struct request *request;
    await_started(collective,
                  coll_allgather(file->comm, outline, collective->outlines, sizeof *outline, &request),
                  &request);
    collective->step = choose_method;
}

static struct collective *oldest_collective(const struct file *file)
{
    return list_is_empty(&file->collectives) ? NULL
                                             : CONTAINER_OF(file->collectives.next, struct collective, link);
}

static void finish(struct collective *collective)
{
    struct file *file = collective->file;
    if (collective->parts)
        clear_round(collective);
    list_remove(&collective->link);
    if (oldest_collective(file))
        task_resume(&oldest_collective(file)->task);
    free(collective->outlines);
    free(collective->parts);
    free(collective->told);
    free(collective->heard);
    free(collective->descriptions);
    free(collective->layouts);
    for (int rank = 0; collective->precedents && rank < file->comm->size; rank++)
        free(collective->precedents[rank].description);
    free(collective->precedents);
    request_complete(collective->request);
    free(collective);
}

static enum task_result advance(struct task *task)
{
    struct collective *collective = CONTAINER_OF(task, struct collective, task);
    if (collective->pending || collective != oldest_collective(collective->file))
        return TASK_PARKED;
    if (!collective->step || collective->access->message_error) {
        finish(collective);
        return TASK_FINISHED;
    }
    collective->step(collective);
    return collective->pending ? TASK_PARKED : TASK_MOVED;
}

void collective_start(struct access *access, struct request *request)
{
    struct file *file = access->transfer.file;
    struct collective *collective = allocate(sizeof *collective);
    *collective = (struct collective){.task.advance = advance,
                                      .watcher.completed = on_completion,
                                      .access = access,
                                      .request = request,
                                      .file = file,
                                      .step = compare_outlines,
                                      .bytes = access->transfer.bytes};
    struct lane *lane = file->comm->lane;
    lane_lock(lane);
    list_append(&file->collectives, &collective->link);
    task_start(lane, &collective->task);
    lane_unlock(lane);
}

struct settling {
    struct wait wait;
    const struct file *file;
};

static bool is_settled(struct wait *wait)
{
    return !oldest_collective(CONTAINER_OF(wait, struct settling, wait)->file);
}

int file_settle(struct file *file)
{
    struct settling settling = {{.is_over = is_settled, .comm = file->comm, .external = true}, file};
    return wait_until(&settling.wait);
}
