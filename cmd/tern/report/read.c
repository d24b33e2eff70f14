/* Reads a rank's files: checks their headers, and turns records into calls and actions. */
#include "reader.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

/* A thread that moves to another core may see the counter step back, but only slightly. */
#define BACKWARD_LIMIT MILLISECOND

int reader_damaged(const struct reader *reader, const char *what)
{
    return fail(TN_ERR_IO, "%s is damaged at byte %" PRId64 ": %s", reader->file->name, reader->offset, what);
}

static void begin_trace(struct trace *trace, const struct trace_header *header)
{
    trace->size = header->size;
    trace->job = header->job;
    trace->ranks = NEW_ARRAY(struct rank_trace, trace->size);
    trace->host_clocks = NEW_ARRAY(point_list, trace->size);
    trace->first_host = -1;
    trace->end = -TIME_LIMIT;
    LIST_ADD(trace->comms, (struct communicator){.name = copy_of_text("no communicator")});
}

static int take_header(struct reader *reader, const struct file_contents *file, bool is_notes,
                       struct trace_header *header)
{
    struct trace *trace = reader->trace;
    reader->file = file;
    reader->offset = 0;
    if (file->bytes < (int64_t)sizeof *header)
        return reader_damaged(reader, "it is too short to have a header");
    memcpy(header, file->data, sizeof *header);
    if (memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) != 0)
        return fail(TN_ERR_IO, "%s is not a file of a Tern trace", file->name);
    if (header->version != TRACE_VERSION)
        return fail(TN_ERR_IO,
                    "%s is in version %" PRIu32 " of the trace format, and this Tern reads version %d",
                    file->name, header->version, TRACE_VERSION);
    if (header->size > TRACE_RANK_LIMIT || header->rank < 0 || header->rank >= header->size)
        return reader_damaged(reader, "its rank or the job's size is impossible");
    if (!trace->ranks)
        begin_trace(trace, header);
    if (header->job != trace->job || header->size != trace->size)
        return fail(TN_ERR_IO, "%s is from another job than the files before it", file->name);
    if (is_notes && header->stream != TRACE_NOTES_STREAM)
        return fail(TN_ERR_IO, "%s cannot be read without " TRACE_FILE_NAME, file->name, header->rank, 0);
    if (is_notes ? trace->ranks[header->rank].host != NULL : header->rank != reader->rank_number)
        return reader_damaged(reader, "its header is that of another rank");
    reader->offset = sizeof *header;
    return 0;
}

/* Where a thread's stream has got to. */
struct progress {
    int64_t last_end, inside;
    double bytes, waiting, asleep; /* of the parts that await their call */
    bool is_collective;
};

static action_list *list_for(struct rank_trace *rank, enum trace_role role)
{
    if (role == TRACE_PUT || role == TRACE_GET)
        return &rank->accesses;
    if (role == TRACE_COLLECTIVE || role == TRACE_COLLECTIVE_END)
        return &rank->collectives;
    if (role == TRACE_RECEIVE)
        return &rank->receives;
    bool is_send = (role >= TRACE_SEND_EAGER && role <= TRACE_SEND_SYNCHRONOUS) || role == TRACE_SEND_END;
    return is_send ? &rank->sends : NULL;
}

static int take_part(struct reader *reader, struct progress *progress, const struct trace_record *record)
{
    if (record->role >= TRACE_ROLE_COUNT || record->bytes < 0 || record->bytes >= BYTES_LIMIT)
        return reader_damaged(reader, "a record has an impossible role or size");
    if (record->role == TRACE_IDLE) {
        progress->waiting += (double)record->start;
        progress->asleep += (double)record->end;
    } else if (record->role != TRACE_POLLS) {
        progress->bytes += (double)record->bytes;
    }
    progress->is_collective |= record->role == TRACE_COLLECTIVE;
    action_list *list = list_for(reader->rank, record->role);
    if (!list)
        return 0;
    if (record->comm >= reader->number_limit || !reader->comms[record->comm])
        return reader_damaged(reader, "a record names a communicator that the notes do not");
    uint32_t call = (uint32_t)reader->rank->calls.count;
    struct action action = {.bytes = record->bytes & (BYTES_LIMIT - 1),
                            .role = record->role,
                            .call = call,
                            .last_call = call,
                            .comm = reader->comms[record->comm] - 1,
                            .peer = record->peer,
                            .tag = record->tag};
    if (!reader_time(reader, record->start, &action.posted))
        return reader_damaged(reader, "a record has an impossible time");
    LIST_ADD(*list, action);
    return 0;
}

static void add_call(struct reader *reader, struct progress *progress, struct call call, int64_t count)
{
    call.start = larger(call.start, progress->last_end);
    call.end = larger(call.end, call.start);
    call.inside_before = progress->inside;
    call.thread = (uint16_t)reader->rank->thread_count;
    LIST_ADD(reader->rank->calls, call);
    reader->trace->end = larger(reader->trace->end, call.end);

    struct site *site = &reader->trace->sites.items[call.site];
    double time = (double)call_duration(&call);
    site->calls += count;
    site->empty_polls += call.is_polling ? count : 0;
    site->is_collective |= progress->is_collective;
    site->bytes += progress->bytes;
    site->time += time;
    site->waiting += call.is_polling ? time - progress->asleep : progress->waiting;
    site->asleep += progress->asleep;
    *progress = (struct progress){.last_end = call.end, .inside = progress->inside + call_duration(&call)};
}

static int decode_call(const struct reader *reader, const struct trace_record *record, struct call *call)
{
    if (record->site >= reader->number_limit || !reader->sites[record->site])
        return reader_damaged(reader, "a record names a call site that the notes do not");
    *call = (struct call){.site = reader->sites[record->site] - 1, .is_polling = record->role == TRACE_POLLS};
    if (!reader_time(reader, record->start, &call->start) || !reader_time(reader, record->end, &call->end))
        return reader_damaged(reader, "a record has an impossible time");
    return 0;
}

static int take_record(struct reader *reader, struct progress *progress, const struct trace_record *record)
{
    if (record->kind > TRACE_PART)
        return reader_damaged(reader, "a record is of no known kind");
    reader->trace->records++;
    int error = take_part(reader, progress, record);
    struct call call = {0};
    if (error || record->kind == TRACE_PART || (error = decode_call(reader, record, &call)))
        return error;
    if (call.end < call.start - BACKWARD_LIMIT || call.start < progress->last_end - BACKWARD_LIMIT)
        return reader_damaged(reader, "time runs backward");
    if (call.is_polling && record->bytes > UINT32_MAX * INT64_C(256))
        return reader_damaged(reader, "a record stands for too many calls");
    add_call(reader, progress, call, call.is_polling ? record->bytes : 1);
    return 0;
}

/* The call that the thread was in when the process ended, or when we came to read. */
static int take_open_call(struct reader *reader, struct progress *progress, struct trace_record open)
{
    struct call call = {0};
    open.end = open.start;
    open.role = TRACE_PLAIN;
    reader->offset = offsetof(struct trace_header, open);
    int error = decode_call(reader, &open, &call);
    if (error || call.start < progress->last_end)
        return error;
    call.end = reader->last_alive;
    LIST_ADD(reader->rank->stops, (struct stop){(uint32_t)reader->rank->calls.count, open.peer});
    add_call(reader, progress, call, 1);
    return 0;
}

/* Drops the parts of a call whose own record was never written, and gives back spare memory. */
static void close_list(action_list *list, int64_t call_count)
{
    while (list->count && list->items[list->count - 1].call >= call_count)
        list->count--;
    list->capacity = list->count;
    list->items = reallocate(list->items, list->count * (int64_t)sizeof *list->items);
}

static int take_records(struct reader *reader, struct progress *progress)
{
    const char *data = reader->file->data;
    struct trace_record record;
    bool is_over = false;
    for (; reader->offset + (int64_t)sizeof record <= reader->file->bytes; reader->offset += sizeof record) {
        memcpy(&record, data + reader->offset, sizeof record);
        /* A job that still runs may write ahead of us. */
        if (is_over && record.kind != TRACE_UNWRITTEN)
            return reader->rank->has_ended ? reader_damaged(reader, "records before this one are blank") : 0;
        is_over = record.kind == TRACE_UNWRITTEN;
        int error = is_over ? 0 : take_record(reader, progress, &record);
        if (error)
            return error;
    }
    return is_over || reader->offset == reader->file->bytes
               ? 0
               : reader_damaged(reader, "it ends in the middle of a record");
}

static int take_thread(struct reader *reader, const struct file_contents *file)
{
    struct rank_trace *rank = reader->rank;
    struct trace_header header = {0};
    struct progress progress = {.last_end = -TIME_LIMIT};
    int error = take_header(reader, file, false, &header);
    if (!error && (rank->calls.count + file->bytes / (int64_t)sizeof header.open >= INT32_MAX ||
                   rank->thread_count == UINT16_MAX))
        error = fail(TN_ERR_IO, "%s: a rank may have 2^31 calls and 65,535 threads at most", file->name);
    if (!error)
        error = take_records(reader, &progress);
    if (!error && header.open.kind == TRACE_CALL && !rank->cut)
        error = take_open_call(reader, &progress, header.open);
    action_list *lists[] = {&rank->sends, &rank->receives, &rank->collectives, &rank->accesses};
    for (int i = 0; i < LENGTH_OF(lists); i++)
        close_list(lists[i], rank->calls.count);
    rank->thread_count++;
    return error;
}

int trace_add_rank(struct trace *trace, const struct file_contents files[], int count)
{
    struct reader reader = {.trace = trace};
    struct trace_header header = {0};
    int error = take_header(&reader, &files[0], true, &header);
    if (error)
        return error;
    reader.rank_number = header.rank;
    reader.rank = &trace->ranks[header.rank];
    error = reader_take_notes(&reader);
    if (!error && count == 1 && reader.rank->has_ended && !reader.rank->cut)
        error = fail(TN_ERR_IO, "%s is there, but " TRACE_FILE_NAME " with the calls is not", files[0].name,
                     header.rank, 1);
    for (int i = 1; i < count && !error; i++)
        error = take_thread(&reader, &files[i]);
    free(reader.ticks.items);
    free(reader.sites);
    free(reader.comms);
    return error;
}

static void free_rank(struct rank_trace *rank)
{
    void *blocks[] = {rank->host,           rank->cut,
                      rank->calls.items,    rank->sends.items,
                      rank->receives.items, rank->collectives.items,
                      rank->accesses.items, rank->incidents.items,
                      rank->stops.items};
    for (int i = 0; i < LENGTH_OF(blocks); i++)
        free(blocks[i]);
}

void trace_free(struct trace *trace)
{
    for (int rank = 0; rank < trace->size; rank++) {
        free_rank(&trace->ranks[rank]);
        free(trace->host_clocks[rank].items);
    }
    EACH(site, trace->sites) {
        free(site->function);
        free(site->place);
    }
    EACH(comm, trace->comms) {
        free(comm->name);
        free(comm->members.items);
        free(comm->gatherings.items);
    }
    tdestroy(trace->known, free);
    free(trace->sites.items);
    free(trace->comms.items);
    free(trace->host_clocks);
    free(trace->ranks);
    free(trace->program);
}
