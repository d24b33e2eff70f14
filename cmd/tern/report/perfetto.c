/* Writes the Trace Event format, which Perfetto reads: a rank is a process, a call is a slice, and a message
 * is a flow between two slices. It streams, so that no size of trace needs more memory. */
#include "outputs.h"

#include <inttypes.h>
#include <jansson.h>

/* A JSON string, to be freed. */
static char *quoted(const char *text)
{
    json_t *string = json_string(text);
    char *result = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    return result;
}

/* The format counts in microseconds. */
static void write_time(FILE *out, const char *key, int64_t nanoseconds)
{
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

static void begin_event(FILE *out, char phase, int rank, const struct call *call, int64_t time)
{
    fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", phase, rank + 1, (call->thread << 20) + rank + 1);
    write_time(out, "ts", time);
}

static void write_rank_name(FILE *out, int rank, const char *host, bool is_first)
{
    char *name = format_text("rank %d on %s", rank, host);
    char *text = quoted(name);
    fprintf(out, "%s\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":%s}}",
            is_first ? "" : ",", rank + 1, text);
    free(text);
    free(name);
}

static void write_calls(FILE *out, const struct trace *trace, struct span span)
{
    char **endings = NEW_ARRAY(char *, trace->sites.count);
    EACH(site, trace->sites) {
        char *function = quoted(site->function);
        char *place = quoted(site->place);
        endings[site - trace->sites.items] =
            format_text(",\"cat\":\"MPI\",\"name\":%s,\"args\":{\"place\":%s}}", function, place);
        free(function);
        free(place);
    }
    for (int rank = 0; rank < trace->size; rank++) {
        EACH(call, trace->ranks[rank].calls) {
            if (!span_shows(span, call))
                continue;
            begin_event(out, 'X', rank, call, call->start);
            write_time(out, "dur", call_duration(call));
            fputs(endings[call->site], out);
        }
    }
    for (int64_t i = 0; i < trace->sites.count; i++)
        free(endings[i]);
    free((void *)endings);
}

/* A flow joins the slices that enclose its two times, and must not run backward. */
static void write_messages(FILE *out, const struct trace *trace, struct span span)
{
    int64_t id = 0;
    for (int rank = 0; rank < trace->size; rank++) {
        EACH(send, trace->ranks[rank].sends) {
            struct arrow arrow;
            if (!span_find_arrow(span, trace, rank, send, &arrow))
                continue;
            char *comm = quoted(trace->comms.items[send->comm].name);
            begin_event(out, 's', rank, arrow.sent_in, arrow.sent_in->start);
            fprintf(out,
                    ",\"cat\":\"message\",\"name\":\"message\",\"id\":%" PRId64
                    ",\"args\":{\"bytes\":%" PRId64 ",\"tag\":%d,\"communicator\":%s}}",
                    ++id, (int64_t)send->bytes, send->tag, comm);
            begin_event(out, 'f', send->peer, arrow.received_in,
                        larger(arrow.received_in->end - 1, arrow.received_in->start));
            fprintf(out, ",\"cat\":\"message\",\"name\":\"message\",\"id\":%" PRId64 ",\"bp\":\"e\"}", id);
            free(comm);
        }
    }
}

void perfetto_write(FILE *out, const struct trace *trace, struct span span)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    int named = 0;
    for (int rank = 0; rank < trace->size; rank++)
        if (trace->ranks[rank].host)
            write_rank_name(out, rank, trace->ranks[rank].host, named++ == 0);
    write_calls(out, trace, span);
    write_messages(out, trace, span);
    fputs("\n]}\n", out);
}
