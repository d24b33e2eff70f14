/* Reads a rank's notes: its clocks, the names of its sites and communicators, and what befell it. */
#include "reader.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

/* What the notes say of one site. Its place comes last, or after a crash not at all. */
struct mention {
    char *function_and_module, *place;
    int64_t address;
};

struct known {
    int64_t index;
    char key[];
};

static int compare_known(const void *a, const void *b)
{
    return strcmp(((const struct known *)a)->key, ((const struct known *)b)->key);
}

/* The index that goes with this key, which is -1 until the caller sets it. Frees the key. */
static int64_t *look_up(struct trace *trace, char *key)
{
    struct known *entry = allocate((int64_t)(sizeof *entry + strlen(key) + 1));
    entry->index = -1;
    memcpy(entry->key, key, strlen(key) + 1);
    free(key);
    struct known **found = tsearch(entry, &trace->known, compare_known);
    if (!found)
        die("out of memory");
    if (*found != entry)
        free(entry);
    return &(*found)->index;
}

/* The length of the printable UTF-8 character at the start, or 0. */
static int printable_length(const unsigned char *text, int64_t available)
{
    static const uint32_t least[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    int length = text[0] < 0x80 ? 1 : text[0] < 0xc0 ? 0 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    if (length == 0 || length > available || text[0] >= 0xf8)
        return 0;
    uint32_t code = length == 1 ? text[0] : text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_valid = code >= least[length] && code != 0x7f && code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
    return is_valid ? length : 0;
}

/* Names go to terminals and into JSON, so other bytes become question marks. */
static char *printable_copy(const char *text, int64_t length)
{
    char *copy = allocate_zeroed(length + 1, 1);
    memcpy(copy, text, length);
    for (int64_t i = 0; i < length;) {
        int step = printable_length((unsigned char *)copy + i, length - i);
        if (!step)
            copy[i] = '?';
        i += step ? step : 1;
    }
    return copy;
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = copy_of_text(with);
}

/* Between points the map is a straight line, and beyond them it has the slope of the whole. */
static bool interpolate(const point_list *map, int64_t from, int64_t *to)
{
    if (from <= -TIME_LIMIT || from >= TIME_LIMIT)
        return false;
    const struct point *low = map->items;
    const struct point *high = map->items + map->count - 1;
    const struct point *anchor = from >= high->from ? high : low;
    if (from > low->from && from < high->from) {
        while (high - low > 1) {
            const struct point *middle = low + (high - low) / 2;
            *(middle->from <= from ? &low : &high) = middle;
        }
        anchor = low;
    }
    double slope = low == high ? 1 : (double)(high->to - low->to) / (double)(high->from - low->from);
    double distance = slope * (double)(from - anchor->from);
    if (fabs(distance) >= (double)TIME_LIMIT)
        return false;
    *to = anchor->to + (int64_t)distance;
    return *to > -TIME_LIMIT && *to < TIME_LIMIT;
}

bool reader_time(const struct reader *reader, int64_t ticks, int64_t *time)
{
    return interpolate(&reader->ticks, ticks, time) && interpolate(reader->host_clock, *time, time);
}

static bool is_time(int64_t value)
{
    return value > -TIME_LIMIT && value < TIME_LIMIT;
}

static bool add_point(point_list *map, int64_t from, int64_t to)
{
    if (!is_time(from) || !is_time(to))
        return false;
    const struct point *last = map->count ? &map->items[map->count - 1] : NULL;
    if (!last || (from > last->from && to >= last->to))
        LIST_ADD(*map, (struct point){from, to});
    return true;
}

static uint32_t site_named(struct trace *trace, const char *function, const char *place)
{
    int64_t *index = look_up(trace, format_text("site %s %s", function, place));
    if (*index < 0) {
        *index = trace->sites.count;
        LIST_ADD(trace->sites,
                 (struct site){.function = copy_of_text(function), .place = copy_of_text(place)});
    }
    return (uint32_t)*index;
}

static uint32_t site_of_mention(struct trace *trace, struct mention *mention)
{
    char *module = mention->function_and_module;
    const char *function = strsep(&module, " ");
    if (mention->place || !module)
        return site_named(trace, function, mention->place ? mention->place : "an unknown place");
    int64_t *index =
        look_up(trace, format_text("address %s %s %" PRIx64, function, module, mention->address));
    if (*index < 0) {
        char text[256];
        if (!trace->find_line || !trace->find_line(module, (uintptr_t)mention->address, text, sizeof text))
            snprintf(text, sizeof text, "%s+0x%" PRIx64, basename(module), mention->address);
        char *place = printable_copy(text, (int64_t)strlen(text));
        *index = site_named(trace, function, place);
        free(place);
    }
    return (uint32_t)*index;
}

static void take_comm(struct reader *reader, const int64_t values[], const char *name)
{
    struct trace *trace = reader->trace;
    int64_t *index = look_up(trace, format_text("comm %" PRIx64 " %" PRIx64, values[1], values[2]));
    if (*index < 0) {
        *index = trace->comms.count;
        LIST_ADD(trace->comms, (struct communicator){.name = format_text("communicator %" PRId64, *index),
                                                     .size = values[3],
                                                     .is_inter = values[5]});
    }
    struct communicator *comm = &trace->comms.items[*index];
    if (name[0])
        replace(&comm->name, name);
    if (!comm->members.count || comm->members.items[comm->members.count - 1].process != reader->rank_number)
        LIST_ADD(comm->members, (struct member){reader->rank_number, (int)values[4]});
    reader->comms[values[0]] = (uint32_t)*index + 1;
}

struct notes {
    struct mention *mentions;
    int64_t host, epoch, last_ticks;
};

static bool take_incident(struct reader *reader, const struct trace_note *note)
{
    struct incident incident = {note->kind, (int)note->values[0], note->ticks, {0}};
    for (int i = 0; i < LENGTH_OF(incident.values); i++) {
        incident.values[i] = note->values[i + 1];
        if (incident.values[i] < 0 || incident.values[i] >= BYTES_LIMIT)
            return false;
    }
    LIST_ADD(reader->rank->incidents, incident);
    return true;
}

/* False if its values are impossible. Kinds that later releases add are skipped. */
static bool take_note(struct reader *reader, struct notes *notes, const struct trace_note *note,
                      const char *text)
{
    struct rank_trace *rank = reader->rank;
    const int64_t *values = note->values;
    bool is_numbered = note->kind == NOTE_SITE || note->kind == NOTE_PLACE || note->kind == NOTE_COMM;
    if ((is_numbered && (values[0] <= 0 || values[0] >= reader->number_limit)) ||
        (note->kind == NOTE_RANK) == (rank->host != NULL))
        return false;
    switch (note->kind) {
    case NOTE_RANK:
        rank->host = copy_of_text(text);
        notes->host = values[0];
        rank->machine = values[1];
        rank->eager_limit = values[2];
        notes->epoch = values[3];
        return values[0] >= 0 && values[0] < reader->trace->size && values[2] >= 0 && is_time(values[3] / 2);
    case NOTE_PROGRAM:
        if (!reader->trace->program)
            reader->trace->program = copy_of_text(text);
        return true;
    case NOTE_CLOCK:
        notes->last_ticks = note->ticks;
        return add_point(&reader->ticks, note->ticks, values[0]);
    case NOTE_OFFSET:
        return add_point(&reader->trace->host_clocks[notes->host], values[0], values[1]);
    case NOTE_SITE:
        replace(&notes->mentions[values[0]].function_and_module, text);
        notes->mentions[values[0]].address = values[1];
        return true;
    case NOTE_PLACE:
        replace(&notes->mentions[values[0]].place, text);
        return true;
    case NOTE_COMM:
        take_comm(reader, values, text);
        return true;
    case NOTE_CORES:
        rank->first_core = values[0];
        rank->core_count = values[1];
        rank->time_without_core = values[2];
        return values[2] >= 0;
    case NOTE_CONNECTED:
    case NOTE_RESENT:
    case NOTE_QUEUE:
        return take_incident(reader, note);
    case NOTE_CUT:
        replace(&rank->cut, text);
        return true;
    default:
        rank->has_ended |= note->kind == NOTE_END;
        return true;
    }
}

static int take_all(struct reader *reader, struct notes *notes)
{
    const char *data = reader->file->data;
    while (reader->offset < reader->file->bytes) {
        struct trace_note note = {0};
        int64_t text_room = reader->file->bytes - reader->offset - (int64_t)sizeof note;
        if (text_room >= 0)
            memcpy(&note, data + reader->offset, sizeof note);
        if (text_room < note.text_bytes)
            return reader_damaged(reader, "it ends in the middle of a note");
        char *text = printable_copy(data + reader->offset + sizeof note, note.text_bytes);
        bool is_sound = note.kind && take_note(reader, notes, &note, text);
        free(text);
        if (!is_sound)
            return reader_damaged(reader, "a note has impossible values");
        reader->offset += (int64_t)sizeof note + note.text_bytes;
    }
    return reader->ticks.count ? 0 : reader_damaged(reader, "it does not tell of the clock");
}

/* Hosts that were not compared, as in programs without MPI_COMM_WORLD, go by their real-time clocks. */
static int settle_clocks(struct reader *reader, const struct notes *notes)
{
    struct trace *trace = reader->trace;
    if (trace->first_host < 0) {
        trace->first_host = notes->host;
        trace->first_epoch = notes->epoch;
    }
    point_list *host_clock = &trace->host_clocks[notes->host];
    reader->host_clock = host_clock;
    int64_t ahead = notes->host == trace->first_host ? 0 : notes->epoch / 2 - trace->first_epoch / 2;
    bool is_sound = host_clock->count || (is_time(ahead) && add_point(host_clock, 0, 2 * ahead));
    is_sound = is_sound && reader_time(reader, notes->last_ticks, &reader->last_alive);
    EACH(incident, reader->rank->incidents)
        is_sound = is_sound && reader_time(reader, incident->time, &incident->time);
    return is_sound ? 0 : reader_damaged(reader, "its clocks give impossible times");
}

int reader_take_notes(struct reader *reader)
{
    /* Each number takes a note, but a crash may come between a thread's taking one and its writing. */
    reader->number_limit = reader->file->bytes / (int64_t)sizeof(struct trace_note) + 1024;
    reader->sites = NEW_ARRAY(uint32_t, reader->number_limit);
    reader->comms = NEW_ARRAY(uint32_t, reader->number_limit);
    reader->comms[TRACE_NO_COMM] = 1;
    reader->sites[TRACE_OTHER_SITES] = 1 + site_named(reader->trace, "MPI calls", "other places");

    struct notes notes = {.mentions = NEW_ARRAY(struct mention, reader->number_limit)};
    int error = take_all(reader, &notes);
    for (int64_t number = 0; number < reader->number_limit; number++) {
        struct mention *mention = &notes.mentions[number];
        if (mention->function_and_module && !error)
            reader->sites[number] = 1 + site_of_mention(reader->trace, mention);
        free(mention->function_and_module);
        free(mention->place);
    }
    free(notes.mentions);
    return error ? error : settle_clocks(reader, &notes);
}
