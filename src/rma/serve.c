/* Receives every one-sided message, and is the target's side of the protocol. All of it runs under the
 * lane's lock, maybe on the helper, and maybe while this rank is still making the window: so it answers to
 * the handle in the message and does not read the cards. */
#include "base/memory.h"
#include "core/message.h"
#include "rma/lock.h"
#include "rma/origin.h"

/* What a target keeps about another rank. Operations on contiguous memory need none. */
struct visitor {
    int posts; /* MPI_Win_post calls of that rank that no MPI_Win_start here has matched */
    bool refused;
    int64_t refused_offset;
    char *description; /* while its pieces arrive */
    struct datatype *types[SLOT_COUNT];
};

/* A message that is being served. */
struct visit {
    struct win *win;
    int process;
    struct header header;
    const char *data;
};

static struct visitor *visitor_of(struct win *win, int rank)
{
    if (!win->visitors)
        win->visitors = NEW_ARRAY(struct visitor *, win->size);
    if (!win->visitors[rank])
        win->visitors[rank] = NEW(struct visitor);
    return win->visitors[rank];
}

COLD static void attach_refusal(const struct visit *visit, struct header *answer)
{
    struct visitor *visitor = visit->win->visitors[visit->header.rank];
    if (visitor && visitor->refused) {
        visitor->refused = false;
        answer->flags |= FLAG_REFUSED;
        answer->offset = visitor->refused_offset;
    }
}

static void reply(const struct visit *visit, enum message_kind kind, const struct view *data)
{
    const struct header *question = &visit->header;
    struct header answer = {
        .kind = (uint8_t)kind, .flags = question->flags & FLAG_FETCHES, .bytes = question->bytes};
    if (unlikely(visit->win->visitors) && visit->win->flavor == TN_WIN_FLAVOR_DYNAMIC)
        attach_refusal(visit, &answer);
    protocol_send(visit->win, visit->process, question->window, &answer, data, question->bytes);
}

static void answer_if_asked(const struct visit *visit, const struct view *data)
{
    if (visit->header.flags & FLAG_ASKS)
        reply(visit, MESSAGE_ANSWER, data);
}

/* Finds the memory that a message names. The origin has checked the range, unless the window is dynamic. */
ALWAYS_INLINE bool locate(const struct visit *visit, int64_t bytes, struct view *memory)
{
    struct win *win = visit->win;
    const struct header *header = &visit->header;
    *memory = view_of_bytes(address_at(win->base, header->offset));
    if (header->slot) {
        memory->type = visitor_of(win, header->rank)->types[header->slot - 1];
        memory->position = header->position;
    }
    if (likely(win->flavor != TN_WIN_FLAVOR_DYNAMIC) ||
        window_has_attached(win, header->offset, memory->type, memory->position, bytes))
        return true;
    struct visitor *visitor = visitor_of(win, header->rank);
    visitor->refused = true;
    visitor->refused_offset = header->offset;
    return false;
}

OUT_OF_LINE static void serve_accumulate(const struct visit *visit, const struct view *memory)
{
    const struct header *header = &visit->header;
    char before[PACKET_DATA_LIMIT];
    struct view result = view_of_bytes(before);
    struct datatype *basic = datatype_predefined(header->basic);
    struct update update = {.control = visit->win->control,
                            .op = header->op,
                            .kernel = op_kernel(op_predefined(header->op), basic),
                            .basic = basic,
                            .memory = *memory,
                            .operand = view_of_bytes(visit->data)};
    bool fetches = header->flags & FLAG_FETCHES;
    if (fetches)
        update.result = result;
    update_apply(&update, header->bytes);
    answer_if_asked(visit, fetches ? &result : NULL);
}

OUT_OF_LINE static void serve_swap(const struct visit *visit, void *memory)
{
    char before[LARGEST_SWAP];
    struct view result = view_of_bytes(before);
    int bytes = visit->header.bytes;
    update_compare_and_swap(visit->win->control, memory, visit->data, visit->data + bytes, before, bytes);
    answer_if_asked(visit, &result);
}

static void serve_operation(const struct visit *visit)
{
    const struct header *header = &visit->header;
    struct view memory;
    if (unlikely(!locate(visit, header->bytes, &memory))) {
        answer_if_asked(visit, NULL);
    } else if (header->kind == MESSAGE_PUT) {
        if (likely(!header->slot))
            copy_number(memory.buffer, visit->data, header->bytes);
        else
            datatype_unpack(memory.type, memory.buffer, 0, visit->data, header->bytes);
        answer_if_asked(visit, NULL);
    } else if (header->kind == MESSAGE_GET) {
        answer_if_asked(visit, &memory);
    } else if (header->kind == MESSAGE_ACCUMULATE) {
        serve_accumulate(visit, &memory);
    } else {
        serve_swap(visit, memory.buffer);
    }
}

struct placement {
    struct watcher watcher;
    struct visit visit;
};

static void confirm_placement(struct watcher *watcher, struct request *receive)
{
    struct placement *placement = (struct placement *)watcher;
    request_release(receive);
    reply(&placement->visit, MESSAGE_PLACED, NULL);
    free(placement);
}

/* A refused transfer still takes place, with no data, so that later ones match. */
OUT_OF_LINE static void serve_transfer(const struct visit *visit)
{
    const struct header *header = &visit->header;
    struct view memory;
    int64_t bytes = locate(visit, header->total, &memory) ? header->total : 0;
    struct route route = {visit->win->comm, TRAFFIC_USER, header->rank, TAG_PUT, 0};
    if (header->kind == MESSAGE_PUT_TRANSFER) {
        struct placement *placement = NEW(struct placement);
        *placement = (struct placement){{confirm_placement}, *visit};
        request_watch(receive_start(&route, memory.buffer, memory.type, bytes), &placement->watcher);
        return;
    }
    if (bytes == 0) /* the empty message says so */
        visitor_of(visit->win, header->rank)->refused = false;
    route.tag = TAG_GET;
    request_release(send_start(&route, memory.buffer, memory.type, bytes, SEND_STANDARD));
}

OUT_OF_LINE static void serve_description(const struct visit *visit)
{
    const struct header *header = &visit->header;
    struct visitor *visitor = visitor_of(visit->win, header->rank);
    if (header->position == 0)
        visitor->description = allocate(header->total);
    memcpy(visitor->description + header->position, visit->data, header->bytes);
    if (header->position + header->bytes < header->total)
        return;

    struct datatype **slot = &visitor->types[header->slot - 1];
    if (*slot)
        datatype_release(*slot);
    *slot = datatype_deserialize(visitor->description, header->total);
    free(visitor->description);
    visitor->description = NULL;
}

static void serve_synchronisation(const struct visit *visit)
{
    struct win *win = visit->win;
    switch (visit->header.kind) {
    case MESSAGE_LOCK:
        lock_serve_request(win, visit->process, &visit->header);
        break;
    case MESSAGE_UNLOCK:
        lock_serve_release(win);
        break;
    case MESSAGE_GRANT:
        lock_receive_grant(window_known_target(win, visit->header.rank), &visit->header);
        break;
    case MESSAGE_POST:
        visitor_of(win, visit->header.rank)->posts++;
        break;
    case MESSAGE_COMPLETE:
        win->missing_completions--;
        break;
    default:
        break;
    }
    answer_if_asked(visit, NULL);
}

static void receive(int process, uint64_t context, const void *payload, int bytes)
{
    struct visit visit;
    visit.win = object_find(context / LANE_COUNT, OBJECT_WIN);
    if (unlikely(!visit.win))
        return;
    visit.process = process;
    struct header *header = &visit.header;
    memcpy(header, payload, SHORT_HEADER_BYTES);
    int header_bytes = SHORT_HEADER_BYTES;
    if (unlikely(header->flags & FLAG_LONG)) {
        memcpy(header, payload, sizeof *header);
        header_bytes = sizeof *header;
    }
    visit.data = (const char *)payload + header_bytes;

    if (header->kind <= MESSAGE_SWAP)
        serve_operation(&visit);
    else if (header->kind == MESSAGE_ANSWER || header->kind == MESSAGE_PLACED)
        origin_receive(window_known_target(visit.win, header->rank), header,
                       bytes > header_bytes ? visit.data : NULL);
    else if (header->kind <= MESSAGE_GET_TRANSFER)
        serve_transfer(&visit);
    else if (header->kind == MESSAGE_DESCRIBE)
        serve_description(&visit);
    else
        serve_synchronisation(&visit);
}

AT_LOAD static void register_service(void)
{
    active_register(ACTIVE_RMA, receive);
}

bool serve_take_post(struct win *win, int rank)
{
    struct visitor *visitor = visitor_of(win, rank);
    if (visitor->posts == 0)
        return false;
    visitor->posts--;
    return true;
}

void serve_forget(struct win *win)
{
    for (int rank = 0; win->visitors && rank < win->size; rank++) {
        struct visitor *visitor = win->visitors[rank];
        for (int i = 0; visitor && i < SLOT_COUNT; i++)
            if (visitor->types[i])
                datatype_release(visitor->types[i]);
        free(visitor);
    }
    free(win->visitors);
}
