/* Checks sends and receives: type signatures, send buffers that change, and buffers that overlap. A fault
 * becomes the request's error, so the program meets it in the call that completes the request. */
#include "tool/check/check.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/pool.h"
#include "tool/source_line.h"

#include <inttypes.h>

enum {
    /* These bound the time that looking for an overlap adds to a call. */
    NEIGHBOURS_TO_COMPARE = 256,
    SEGMENTS_TO_COMPARE = 4096,
    /* A message's check is its signature's hash above the handle of its one basic type, or 0 if it has none.
     */
    BASIC_BITS = 10
};

struct transfer {
    struct link link;
    struct call_site call, overlapped;
    bool is_send;
    const void *buffer;
    const struct datatype *type; /* the request holds it */
    int64_t bytes;
    uint64_t checksum;
};

/* Taken inside lanes' locks. */
static pthread_mutex_t transfers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link transfers = {&transfers, &transfers};
static struct transfer **by_handle;
static int64_t handle_capacity;

static uint64_t checksum_of(const struct transfer *transfer)
{
    uint64_t sum = 0;
    uint64_t words[512];
    for (int64_t position = 0; position < transfer->bytes; position += sizeof words) {
        int64_t bytes = smaller(transfer->bytes - position, sizeof words);
        words[(bytes - 1) / 8] = 0;
        datatype_pack(transfer->type, transfer->buffer, position, words, bytes);
        for (int64_t i = 0; i < (bytes + 7) / 8; i++)
            sum = (sum ^ sum >> 31 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return sum;
}

static uint32_t check_of(const struct datatype *type, int64_t bytes)
{
    if (bytes == 0 || type->basic == datatype_predefined(TN_PACKED))
        return 0;
    uint32_t basic =
        type->basic && object_is_predefined(&type->basic->object) ? type->basic->object.handle : 1;
    uint32_t hash = datatype_signature(type, bytes) * UINT32_C(0x9e3779b1);
    return hash >> BASIC_BITS << BASIC_BITS | basic;
}

static const char *contents_of(uint32_t check)
{
    const struct datatype *basic = object_find(check % (1 << BASIC_BITS), OBJECT_DATATYPE);
    return basic ? datatype_name(basic) : "mixed types";
}

static struct segment span_of(const struct transfer *transfer)
{
    const struct datatype *type = transfer->type;
    int64_t reach = (transfer->bytes / type->size - 1) * type->extent;
    return (struct segment){(int64_t)(intptr_t)transfer->buffer + type->true_lower + smaller(reach, 0),
                            type->true_extent + llabs(reach)};
}

static bool meet(struct segment a, struct segment b)
{
    return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

static int by_offset(const void *left, const void *right)
{
    int64_t difference = ((const struct segment *)left)->offset - ((const struct segment *)right)->offset;
    return (difference > 0) - (difference < 0);
}

static int sorted_segments(const struct transfer *transfer, struct segment segments[])
{
    int count = datatype_segments(transfer->type, 0, transfer->bytes, segments, SEGMENTS_TO_COMPARE);
    for (int i = 0; i < count; i++)
        segments[i].offset += (int64_t)(intptr_t)transfer->buffer;
    qsort(segments, count, sizeof *segments, by_offset);
    return count;
}

static bool overlap(const struct transfer *a, const struct transfer *b)
{
    if ((a->is_send && b->is_send) || !a->bytes || !b->bytes || !meet(span_of(a), span_of(b)))
        return false;
    static struct segment first[SEGMENTS_TO_COMPARE], second[SEGMENTS_TO_COMPARE];
    int first_count = sorted_segments(a, first);
    int second_count = sorted_segments(b, second);
    for (int i = 0, j = 0; i < first_count && j < second_count;) {
        if (meet(first[i], second[j]))
            return true;
        if (first[i].offset < second[j].offset)
            i++;
        else
            j++;
    }
    return false;
}

static void remember(struct transfer *transfer, int handle)
{
    if (handle >= handle_capacity) {
        by_handle = reallocate(by_handle, INT64_C(2) * handle * (int64_t)sizeof *by_handle);
        for (; handle_capacity < INT64_C(2) * handle; handle_capacity++)
            by_handle[handle_capacity] = NULL;
    }
    by_handle[handle] = transfer;
    list_append(&transfers, &transfer->link);
}

void check_transfer_begin(struct request *request)
{
    struct transfer *transfer = allocate(sizeof *transfer);
    *transfer = (struct transfer){.call = {current_call.name, source_find_user(current_call.caller)},
                                  .is_send = request_has(request, REQUEST_IS_SEND),
                                  .buffer = request->buffer,
                                  .type = request->type,
                                  .bytes = request->bytes};
    if (transfer->is_send) {
        transfer->checksum = checksum_of(transfer);
        request->check = check_of(request->type, request->bytes);
    }
    request->error = REQUEST_UNJUDGED;
    pthread_mutex_lock(&transfers_lock);
    struct link *link = transfers.previous;
    for (int i = 0; i < NEIGHBOURS_TO_COMPARE && link != &transfers; i++, link = link->previous)
        if (overlap(transfer, (struct transfer *)link))
            transfer->overlapped = ((struct transfer *)link)->call;
    remember(transfer, request->object.handle);
    pthread_mutex_unlock(&transfers_lock);
}

static struct transfer *take(const struct request *request)
{
    pthread_mutex_lock(&transfers_lock);
    int handle = request->object.handle;
    struct transfer *transfer = handle < handle_capacity ? by_handle[handle] : NULL;
    if (transfer) {
        by_handle[handle] = NULL;
        list_remove(&transfer->link);
    }
    pthread_mutex_unlock(&transfers_lock);
    return transfer;
}

void check_transfer_forget(struct request *request)
{
    free(take(request));
}

static int judge(const struct transfer *transfer, const struct request *request)
{
    bool received = !transfer->is_send && !request_has(request, REQUEST_CANCELLED) && request->error <= 0;
    uint32_t expected = received && request->check ? check_of(transfer->type, request->bytes) : 0;
    bool types_differ = expected && expected >> BASIC_BITS != request->check >> BASIC_BITS;
    bool changed = transfer->is_send && checksum_of(transfer) != transfer->checksum;
    if (!transfer->overlapped.name && !types_differ && !changed)
        return 0;
    char place[120];
    char other_place[120];
    source_describe(transfer->call.caller, place, sizeof place);
    if (transfer->overlapped.name) {
        source_describe(transfer->overlapped.caller, other_place, sizeof other_place);
        return fail(TN_ERR_BUFFER, "the buffer of %s at %s overlaps that of %s at %s, which was still in use",
                    transfer->call.name, place, transfer->overlapped.name, other_place);
    }
    if (changed)
        return fail(TN_ERR_BUFFER, "the buffer of %s at %s was changed before the send was completed",
                    transfer->call.name, place);
    return fail(TN_ERR_TYPE,
                "the type signatures differ: rank %d sent %" PRId64
                " bytes of %s with tag %d, and %s at %s takes "
                "them as %s",
                request->entry.source, request->bytes, contents_of(request->check), request->entry.tag,
                transfer->call.name, place, contents_of(expected));
}

int check_transfer_judge(struct request *request)
{
    struct transfer *transfer = take(request);
    int error = transfer ? judge(transfer, request) : 0;
    free(transfer);
    return error;
}

void check_visit_transfers(void (*visit)(struct call_site call))
{
    pthread_mutex_lock(&transfers_lock);
    for (struct link *link = transfers.next; link != &transfers; link = link->next)
        visit(((struct transfer *)link)->call);
    pthread_mutex_unlock(&transfers_lock);
}
