/* Writes an OTF2 archive, for Vampir and ViTE. A thread is a location and a site is a region. A message is
 * an MpiSend as its sending call begins and an MpiRecv as the call that completes its receive ends. */
#include "outputs.h"

#include "base/clock.h"
#include "base/error.h"

#include <otf2/otf2.h>
#include <string.h>

enum {
    /* Groups: all ranks' locations, and then one for each communicator. */
    ALL_LOCATIONS = 0,
    MACHINE_NODE = 0
};

struct exporter {
    const struct trace *trace;
    struct span span;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    OTF2_StringRef strings;
    LIST_OF(uint64_t) event_counts; /* by location, in the order of writing */
    char *failure;
};

static OTF2_ErrorCode note_failure(void *context, UNUSED const char *file, UNUSED uint64_t line,
                                   UNUSED const char *function, OTF2_ErrorCode code,
                                   UNUSED const char *format, UNUSED va_list arguments)
{
    struct exporter *exporter = context;
    if (!exporter->failure && code > OTF2_SUCCESS)
        exporter->failure = copy_of_text(OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType always_flush(UNUSED void *context, UNUSED OTF2_FileType type,
                                   UNUSED OTF2_LocationRef location, UNUSED void *caller, UNUSED bool final)
{
    return OTF2_FLUSH;
}

static OTF2_LocationRef location_of(const struct trace *trace, int rank, int thread)
{
    return (uint64_t)thread * trace->size + rank;
}

/* A rank whose files are missing still needs a location, because groups number them. */
static int locations_of(const struct rank_trace *rank)
{
    return rank->thread_count ? rank->thread_count : 1;
}

static OTF2_CollectiveOp operation_named(const char *function)
{
    /* A name that is part of another comes after it. */
    static const struct {
        const char *name;
        OTF2_CollectiveOp operation;
    } operations[] = {
        {"bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"gather", OTF2_COLLECTIVE_OP_GATHER},
        {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
        {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
        {"scan", OTF2_COLLECTIVE_OP_SCAN},
    };
    for (int i = 0; i < LENGTH_OF(operations); i++)
        if (strcasestr(function, operations[i].name))
            return operations[i].operation;
    return OTF2_COLLECTIVE_OP_BARRIER;
}

/* Within a call, sends come first, because they are written at its start. */
static int compare_by_call(const void *first, const void *second)
{
    const struct action *a = first;
    const struct action *b = second;
    if (a->call != b->call)
        return ORDER_OF(a->call, b->call);
    return a->role != b->role ? ORDER_OF(a->role, b->role) : ORDER_OF(a->posted, b->posted);
}

/* Viewers pair messages by their order, so only those with both ends in the archive go in. */
static action_list actions_by_call(const struct exporter *exporter, int number)
{
    const struct trace *trace = exporter->trace;
    const struct rank_trace *rank = &trace->ranks[number];
    action_list all = {0};
    struct arrow arrow;
    EACH(send, rank->sends)
        if (span_find_arrow(exporter->span, trace, number, send, &arrow))
            LIST_ADD(all, *send);
    EACH(receive, rank->receives) {
        const struct action *send = trace_partner(trace, receive);
        if (send && span_find_arrow(exporter->span, trace, receive->peer, send, &arrow))
            LIST_ADD(all, *receive);
    }
    EACH(part, rank->collectives)
        if (part->call == part->last_call && span_shows(exporter->span, &rank->calls.items[part->call]))
            LIST_ADD(all, *part);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_by_call);
    return all;
}

static void write_action(const struct exporter *exporter, OTF2_EvtWriter *events, const struct call *call,
                         const struct action *action, int64_t *now)
{
    uint32_t peer =
        trace_has_rank(exporter->trace, action->peer) ? (uint32_t)action->peer : OTF2_UNDEFINED_UINT32;
    if (action->role < TRACE_RECEIVE) {
        OTF2_EvtWriter_MpiSend(events, NULL, *now, peer, action->comm, action->tag, action->bytes);
    } else if (action->role == TRACE_RECEIVE) {
        *now = call->end;
        OTF2_EvtWriter_MpiRecv(events, NULL, *now, peer, action->comm, action->tag, action->bytes);
    } else {
        OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, *now);
        *now = call->end;
        OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, *now,
                                        operation_named(exporter->trace->sites.items[call->site].function),
                                        action->comm, peer, action->bytes, action->bytes);
    }
}

static void write_rank(struct exporter *exporter, int number)
{
    const struct rank_trace *rank = &exporter->trace->ranks[number];
    action_list actions = actions_by_call(exporter, number);
    int64_t next_action = 0;
    int64_t index = 0;
    for (int thread = 0; thread < locations_of(rank) && !exporter->failure; thread++) {
        OTF2_LocationRef location = location_of(exporter->trace, number, thread);
        OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(exporter->archive, location);
        for (; events && index < rank->calls.count && rank->calls.items[index].thread == thread; index++) {
            const struct call *call = &rank->calls.items[index];
            if (!span_shows(exporter->span, call))
                continue;
            int64_t now = call->start;
            OTF2_EvtWriter_Enter(events, NULL, now, call->site);
            for (; next_action < actions.count && actions.items[next_action].call == index; next_action++)
                write_action(exporter, events, call, &actions.items[next_action], &now);
            OTF2_EvtWriter_Leave(events, NULL, call->end, call->site);
        }
        uint64_t count = 0;
        OTF2_EvtWriter_GetNumberOfEvents(events, &count);
        LIST_ADD(exporter->event_counts, count);
        OTF2_Archive_CloseEvtWriter(exporter->archive, events);
        OTF2_Archive_CloseDefWriter(exporter->archive,
                                    OTF2_Archive_GetDefWriter(exporter->archive, location));
    }
    free(actions.items);
}

static OTF2_StringRef define_string(struct exporter *exporter, const char *text)
{
    OTF2_GlobalDefWriter_WriteString(exporter->definitions, exporter->strings, text);
    return exporter->strings++;
}

static void define_locations(struct exporter *exporter)
{
    const struct trace *trace = exporter->trace;
    OTF2_GlobalDefWriter *out = exporter->definitions;
    OTF2_StringRef machine = define_string(exporter, "machine");
    OTF2_StringRef node = define_string(exporter, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, MACHINE_NODE, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    LIST_OF(const char *) hosts = {0};
    const uint64_t *event_count = exporter->event_counts.items;
    for (int rank = 0; rank < trace->size; rank++) {
        const char *host = trace->ranks[rank].host ? trace->ranks[rank].host : "unknown";
        int64_t known = hosts.count - 1;
        while (known >= 0 && strcmp(hosts.items[known], host) != 0)
            known--;
        if (known < 0) {
            known = hosts.count;
            LIST_ADD(hosts, host);
            OTF2_GlobalDefWriter_WriteSystemTreeNode(out, (uint32_t)known + 1, define_string(exporter, host),
                                                     node, MACHINE_NODE);
        }
        char name[48];
        snprintf(name, sizeof name, "rank %d", rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, define_string(exporter, name),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, (uint32_t)known + 1,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        for (int thread = 0; thread < locations_of(&trace->ranks[rank]); thread++) {
            snprintf(name, sizeof name, "rank %d thread %d", rank, thread);
            OTF2_GlobalDefWriter_WriteLocation(out, location_of(trace, rank, thread),
                                               define_string(exporter, name), OTF2_LOCATION_TYPE_CPU_THREAD,
                                               *event_count++, rank);
        }
    }
    free((void *)hosts.items);
}

static void define_regions(struct exporter *exporter)
{
    OTF2_StringRef empty = define_string(exporter, "");
    EACH(site, exporter->trace->sites) {
        char *file = copy_of_text(site->place);
        char *colon = strrchr(file, ':');
        uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
        if (line)
            *colon = '\0';
        OTF2_StringRef name = define_string(exporter, site->function);
        OTF2_GlobalDefWriter_WriteRegion(
            exporter->definitions, (uint32_t)(site - exporter->trace->sites.items), name, name, empty,
            site->is_collective ? OTF2_REGION_ROLE_COLL_OTHER : OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI,
            OTF2_REGION_FLAG_NONE, define_string(exporter, file), line, line);
        free(file);
    }
}

static int compare_members(const void *a, const void *b)
{
    return ORDER_OF(((const struct member *)a)->rank, ((const struct member *)b)->rank);
}

static void define_communicators(struct exporter *exporter)
{
    const struct trace *trace = exporter->trace;
    OTF2_GlobalDefWriter *out = exporter->definitions;
    uint64_t *members = NEW_ARRAY(uint64_t, trace->size);
    for (int rank = 0; rank < trace->size; rank++)
        members[rank] = location_of(trace, rank, 0);
    OTF2_GlobalDefWriter_WriteGroup(out, ALL_LOCATIONS, define_string(exporter, "ranks"),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                    trace->size, members);
    for (uint32_t index = 0; index < trace->comms.count; index++) {
        const struct communicator *comm = &trace->comms.items[index];
        int64_t count = comm->members.count;
        struct member *by_rank = copy_of(comm->members.items, count * (int64_t)sizeof *by_rank);
        qsort(by_rank, count, sizeof *by_rank, compare_members);
        for (int64_t i = 0; i < count; i++)
            members[i] = by_rank[i].process;
        free(by_rank);
        OTF2_StringRef name = define_string(exporter, comm->name);
        /* By this flag events name world ranks, which is also all that ViTE understands. */
        OTF2_GlobalDefWriter_WriteGroup(out, index + 1, name, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                        OTF2_GROUP_FLAG_GLOBAL_MEMBERS, (uint32_t)count, members);
        OTF2_GlobalDefWriter_WriteComm(out, index, name, index + 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
    free(members);
}

static void write_archive(struct exporter *exporter)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    OTF2_Archive *archive = exporter->archive;
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, "Tern MPI " TERN_VERSION);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (int rank = 0; rank < exporter->trace->size && !exporter->failure; rank++)
        write_rank(exporter, rank);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    if (exporter->failure)
        return;
    exporter->definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(exporter->definitions, SECOND, 0, exporter->trace->end + 1,
                                              OTF2_UNDEFINED_TIMESTAMP);
    define_locations(exporter);
    define_regions(exporter);
    define_communicators(exporter);
}

int otf2_write(const char *folder, const struct trace *trace, struct span span)
{
    struct exporter exporter = {.trace = trace, .span = span};
    OTF2_Error_RegisterCallback(note_failure, &exporter);
    exporter.archive =
        OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (exporter.archive) {
        write_archive(&exporter);
        OTF2_Archive_Close(exporter.archive);
    }
    OTF2_Error_RegisterCallback(NULL, NULL);
    int error = exporter.failure
                    ? fail(TN_ERR_IO, "cannot write an OTF2 archive in %s: %s", folder, exporter.failure)
                    : 0;
    free(exporter.failure);
    free(exporter.event_counts.items);
    return error;
}
