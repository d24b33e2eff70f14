/* The origin's side of the protocol: sends operations, takes in answers and waits for completion.
 *
 * The first operation after a quiet spell asks for an answer, so a put and a flush are one round trip. Those
 * that follow do not, so a stream pays for one answer, at its flush. An operation waits for room when too
 * much is outstanding, which bounds memory on both sides. */
#include "rma/origin.h"

#include "base/memory.h"
#include "core/message.h"
#include "core/wait.h"

#include <inttypes.h>

enum {
    FETCH_LIMIT = 256, /* a power of two */
    FETCHED_BYTES_LIMIT = 512 << 10,
    TRANSFER_LIMIT = 64,
    PACKETS_PER_POLL = 16
};

/* Where the data of an answer goes. */
struct fetch {
    struct view result;
    struct request *request;
};

struct outbox {
    int64_t asked, answered;
    bool unconfirmed;      /* something was sent after the last question */
    struct fetch *fetches; /* a ring that doubles as needed */
    int64_t fetches_started, fetches_ended, fetch_capacity, fetch_bytes;
    int transfers; /* whose buffer here is still in use */
    int unplaced;  /* transfers of puts that the target has not confirmed */
    bool refused;
    int64_t refused_offset;
    struct datatype *described[SLOT_COUNT]; /* what the target has in each slot, from slot 1 */
    int oldest_slot;
};

static struct outbox *outbox_of(struct target *target)
{
    if (unlikely(!target->outbox))
        target->outbox = NEW(struct outbox);
    return target->outbox;
}

ALWAYS_INLINE void expect(const struct target *target, int change)
{
    active_expect(target->win->lane, target->process, change);
}

static void send_header(const struct target *target, struct header *header, const struct view *data,
                        int64_t bytes)
{
    protocol_send(target->win, target->process, target->win->cards[target->rank].handle, header, data, bytes);
}

static void ask(struct target *target, struct header *header, const struct view *data, int64_t bytes)
{
    struct outbox *outbox = target->outbox;
    header->flags |= FLAG_ASKS;
    send_header(target, header, data, bytes);
    outbox->unconfirmed = false;
    if (outbox->asked++ == outbox->answered)
        expect(target, 1);
}

static bool is_quiet(const struct outbox *outbox)
{
    return outbox->asked == outbox->answered && !outbox->unconfirmed && !outbox->transfers &&
           !outbox->unplaced;
}

/* Some epochs end with a message that follows their operations, so that nobody waits for an answer. */
static bool epoch_needs_answers(const struct win *win)
{
    return window_is_passive(win) || (window_epoch(win) == EPOCH_FENCE && !win->is_distant_pair);
}

/* Sends an operation that fetches nothing. */
static void tell(struct target *target, struct header *header, const struct view *data, int64_t bytes)
{
    struct outbox *outbox = target->outbox;
    if (is_quiet(outbox) && epoch_needs_answers(target->win)) {
        ask(target, header, data, bytes);
    } else {
        outbox->unconfirmed = true;
        send_header(target, header, data, bytes);
    }
}

static struct fetch *fetch_at(const struct outbox *outbox, int64_t number)
{
    return &outbox->fetches[number & (outbox->fetch_capacity - 1)];
}

COLD static void grow_fetches(struct outbox *outbox)
{
    int64_t capacity = larger(2 * outbox->fetch_capacity, 4);
    struct fetch *fetches = NEW_ARRAY(struct fetch, capacity);
    for (int64_t number = outbox->fetches_ended; number < outbox->fetches_started; number++)
        fetches[number & (capacity - 1)] = *fetch_at(outbox, number);
    free(outbox->fetches);
    outbox->fetches = fetches;
    outbox->fetch_capacity = capacity;
}

static struct request *take_request(struct access *access)
{
    struct request *request = access->request;
    access->request = NULL;
    return request;
}

/* Makes `header` one that fetches into `result`; it must then be sent with `ask`. */
static void add_fetch(struct outbox *outbox, struct header *header, const struct view *result,
                      struct request *request)
{
    if (unlikely(outbox->fetches_started - outbox->fetches_ended == outbox->fetch_capacity))
        grow_fetches(outbox);
    datatype_retain(result->type);
    *fetch_at(outbox, outbox->fetches_started++) = (struct fetch){*result, request};
    outbox->fetch_bytes += header->bytes;
    header->flags |= FLAG_FETCHES;
}

static void end_fetch(struct outbox *outbox, const struct header *header, const void *data)
{
    const struct fetch *fetch = fetch_at(outbox, outbox->fetches_ended++);
    const struct view *result = &fetch->result;
    if (likely(data) && result->type->contiguous)
        copy_number(view_address(result), data, header->bytes);
    else if (data)
        datatype_unpack(result->type, result->buffer, result->position, data, header->bytes);
    outbox->fetch_bytes -= header->bytes;
    datatype_release(result->type);
    if (fetch->request)
        request_complete(fetch->request);
}

static void note_refusal(struct outbox *outbox, int64_t offset)
{
    outbox->refused = true;
    outbox->refused_offset = offset;
}

void origin_receive(struct target *target, const struct header *header, const void *data)
{
    struct outbox *outbox = target->outbox;
    if (unlikely(header->flags & FLAG_REFUSED))
        note_refusal(outbox, header->offset);
    if (header->kind == MESSAGE_PLACED) {
        outbox->unplaced--;
        expect(target, -1);
        return;
    }
    if (header->flags & FLAG_FETCHES)
        end_fetch(outbox, header, data);
    if (++outbox->answered == outbox->asked)
        expect(target, -1);
}

struct target_wait {
    struct wait wait;
    struct target *target;
    enum completion completion;
    int64_t answers, fetches; /* how many must have come, so that other threads cannot prolong the wait */
};

static bool has_room(const struct target *target)
{
    const struct outbox *outbox = target->outbox;
    return outbox->fetches_started - outbox->fetches_ended < FETCH_LIMIT &&
           outbox->fetch_bytes < FETCHED_BYTES_LIMIT && outbox->transfers < TRANSFER_LIMIT &&
           outbox->unplaced < TRANSFER_LIMIT && !active_is_congested(target->win->lane, target->process);
}

static bool room_is_back(struct wait *wait)
{
    return has_room(((struct target_wait *)wait)->target);
}

COLD static int wait_for_room(struct target *target)
{
    struct lane *lane = target->win->lane;
    struct target_wait wait = {{.is_over = room_is_back, .comm = target->win->comm}, .target = target};
    expect(target, 1);
    lane_unlock(lane);
    int error = wait_until(&wait.wait);
    lane_lock(lane);
    expect(target, -1);
    if (error)
        lane_unlock(lane);
    return error;
}

/* Unless it fails, it returns with the lane locked and room for one more operation. */
ALWAYS_INLINE int enter(struct target *target)
{
    lane_lock(target->win->lane);
    return likely(is_quiet(outbox_of(target)) || has_room(target)) ? 0 : wait_for_room(target);
}

/* The slot in which the target has this type. Holding the type keeps its address from being reused. */
OUT_OF_LINE static uint8_t describe(struct target *target, struct datatype *type)
{
    struct outbox *outbox = target->outbox;
    for (int i = 0; i < SLOT_COUNT; i++)
        if (outbox->described[i] == type)
            return (uint8_t)(i + 1);

    int index = outbox->oldest_slot;
    outbox->oldest_slot = (index + 1) % SLOT_COUNT;
    if (outbox->described[index])
        datatype_release(outbox->described[index]);
    datatype_retain(type);
    outbox->described[index] = type;

    struct header header = {.kind = MESSAGE_DESCRIBE, .flags = FLAG_LONG, .slot = (uint8_t)(index + 1)};
    struct view description = view_of_bytes(datatype_serialize(type, &header.total));
    for (; description.position < header.total; description.position += header.bytes) {
        header.position = description.position;
        header.bytes = (uint16_t)smaller(header.total - header.position, PACKET_DATA_LIMIT);
        send_header(target, &header, &description, header.bytes);
    }
    free(description.buffer);
    return header.slot;
}

/* Says where in the window a message applies. */
ALWAYS_INLINE void aim(struct header *header, const struct access *access, int64_t position)
{
    if (likely(access->type->contiguous)) {
        header->offset = access->offset + access->type->true_lower + position;
    } else {
        header->offset = access->offset;
        header->position = position;
        header->slot = describe(access->target, access->type);
        header->flags |= FLAG_LONG;
    }
}

struct transfer {
    struct watcher watcher;
    struct target *target;
    struct request *request;
    int64_t offset, bytes;
    bool is_get;
};

static void end_transfer(struct watcher *watcher, struct request *message)
{
    struct transfer *transfer = (struct transfer *)watcher;
    struct target *target = transfer->target;
    if (transfer->is_get) {
        if (message->bytes != transfer->bytes)
            note_refusal(target->outbox, transfer->offset);
        expect(target, -1);
    }
    target->outbox->transfers--;
    request_release(message);
    if (transfer->request)
        request_complete(transfer->request);
    free(transfer);
    wait_wake_threads();
}

OUT_OF_LINE static void start_transfer(struct access *access, const struct view *view, bool is_get)
{
    struct target *target = access->target;
    struct header header = {.kind = is_get ? MESSAGE_GET_TRANSFER : MESSAGE_PUT_TRANSFER,
                            .flags = FLAG_LONG,
                            .total = access->bytes};
    aim(&header, access, 0);
    struct transfer *transfer = NEW(struct transfer);
    *transfer =
        (struct transfer){{end_transfer}, target, take_request(access), header.offset, access->bytes, is_get};
    target->outbox->transfers++;
    target->outbox->unplaced += !is_get;
    expect(target, 1);
    send_header(target, &header, NULL, 0);

    struct route route = {target->win->comm, TRAFFIC_USER, target->rank, is_get ? TAG_GET : TAG_PUT, 0};
    request_watch(is_get ? receive_start(&route, view->buffer, view->type, access->bytes)
                         : send_start(&route, view->buffer, view->type, access->bytes, SEND_STANDARD),
                  &transfer->watcher);
}

int origin_move(struct access *access, const struct view *here, bool is_get)
{
    if (one_copy_try(access, here, is_get))
        return 0;
    struct target *target = access->target;
    int error = enter(target);
    if (unlikely(error))
        return error;
    if (likely(access->bytes <= PACKET_DATA_LIMIT)) {
        struct header header = {.kind = is_get ? MESSAGE_GET : MESSAGE_PUT, .bytes = (uint16_t)access->bytes};
        aim(&header, access, 0);
        if (is_get) {
            add_fetch(target->outbox, &header, here, take_request(access));
            ask(target, &header, NULL, 0);
        } else {
            tell(target, &header, here, access->bytes);
        }
    } else {
        start_transfer(access, here, is_get);
    }
    lane_unlock(target->win->lane);
    return 0;
}

int origin_accumulate(struct access *access, struct update *update)
{
    struct target *target = access->target;
    const struct view *operand = update->op == TN_NO_OP ? NULL : &update->operand;
    for (int64_t left = access->bytes; left > 0;) {
        int64_t step =
            left <= PACKET_DATA_LIMIT ? left : PACKET_DATA_LIMIT - PACKET_DATA_LIMIT % update->basic->size;
        left -= step;
        int error = enter(target);
        if (unlikely(error))
            return error;
        struct header header = {.kind = MESSAGE_ACCUMULATE,
                                .op = (uint8_t)update->op,
                                .basic = (uint16_t)update->basic->object.handle,
                                .bytes = (uint16_t)step};
        aim(&header, access, update->memory.position);
        if (update->result.type) {
            add_fetch(target->outbox, &header, &update->result, left ? NULL : take_request(access));
            ask(target, &header, operand, step);
        } else {
            tell(target, &header, operand, step);
        }
        lane_unlock(target->win->lane);
        /* A target that accumulates to us too gets its cells back before it has to queue copies. */
        if (left && (access->bytes - left) / step % PACKETS_PER_POLL == 0)
            progress_poll(target->win->lane);
        update->memory.position += step;
        update->operand.position += step;
        update->result.position += step;
    }
    return 0;
}

int origin_compare_and_swap(struct access *access, const void *value, const void *expected, void *result)
{
    char both[2 * LARGEST_SWAP];
    copy_number(both, value, access->bytes);
    copy_number(both + access->bytes, expected, access->bytes);
    struct view data = view_of_bytes(both);
    struct view destination = view_of_bytes(result);
    struct header header = {.kind = MESSAGE_SWAP, .offset = access->offset, .bytes = (uint16_t)access->bytes};

    struct target *target = access->target;
    int error = enter(target);
    if (unlikely(error))
        return error;
    add_fetch(target->outbox, &header, &destination, NULL);
    ask(target, &header, &data, 2 * access->bytes);
    lane_unlock(target->win->lane);
    return 0;
}

void origin_ask_for_lock(struct target *target, uint8_t flags)
{
    send_header(target, &(struct header){.kind = MESSAGE_LOCK, .flags = flags}, NULL, 0);
}

void origin_give_up_lock(struct target *target)
{
    /* MPI_Win_free waits for the answer, so the message cannot outlive the window. */
    outbox_of(target);
    ask(target, &(struct header){.kind = MESSAGE_UNLOCK}, NULL, 0);
}

static void ask_for_confirmation(struct target *target)
{
    if (target->outbox && target->outbox->unconfirmed)
        ask(target, &(struct header){.kind = MESSAGE_FLUSH}, NULL, 0);
}

static bool is_complete(struct wait *wait)
{
    const struct target_wait *goal = (struct target_wait *)wait;
    const struct outbox *outbox = goal->target->outbox;
    return outbox->answered >= goal->answers && outbox->fetches_ended >= goal->fetches &&
           outbox->transfers == 0 && (outbox->unplaced == 0 || goal->completion == COMPLETE_LOCALLY);
}

COLD static int report_refusal(struct target *target)
{
    lane_lock(target->win->lane);
    bool refused = target->outbox->refused;
    int64_t address = target->outbox->refused_offset;
    target->outbox->refused = false;
    lane_unlock(target->win->lane);
    if (!refused)
        return 0;
    return fail(TN_ERR_RMA_RANGE,
                "an operation at address %#" PRIx64 " reached outside the memory that rank %d has attached, "
                "and was skipped there; the target must call MPI_Win_attach first",
                address, target->rank);
}

int origin_complete(struct target *target, enum completion completion)
{
    struct win *win = target->win;
    lane_lock(win->lane);
    struct outbox *outbox = outbox_of(target);
    struct target_wait goal = {
        {.is_over = is_complete, .comm = win->comm}, target, completion, 0, outbox->fetches_started};
    if (completion == COMPLETE_REMOTELY) {
        ask_for_confirmation(target);
        goal.answers = outbox->asked;
    } else if (completion == COMPLETE_IN_ORDER) {
        outbox->unconfirmed = false;
    }
    bool complete = is_complete(&goal.wait);
    lane_unlock(win->lane);

    int error = complete ? 0 : wait_until(&goal.wait);
    return error || win->flavor != TN_WIN_FLAVOR_DYNAMIC ? error : report_refusal(target);
}

int origin_complete_all(struct win *win, enum completion completion)
{
    struct target *first = win->first_unmapped;
    if (first && first->next_unmapped && completion == COMPLETE_REMOTELY) {
        /* The round trips overlap. */
        lane_lock(win->lane);
        for (struct target *target = first; target; target = target->next_unmapped)
            ask_for_confirmation(target);
        lane_unlock(win->lane);
    }
    int result = 0;
    for (struct target *target = first; target; target = target->next_unmapped) {
        int error = origin_complete(target, completion);
        result = error ? error : result;
    }
    return result;
}

void origin_forget(struct target *target)
{
    struct outbox *outbox = target->outbox;
    if (!outbox)
        return;
    for (int i = 0; i < SLOT_COUNT; i++)
        if (outbox->described[i])
            datatype_release(outbox->described[i]);
    free(outbox->fetches);
    free(outbox);
}
