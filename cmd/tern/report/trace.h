/* A trace in memory. Times are nanoseconds on one clock, from the start of the first call. */
#pragma once

#include "base/memory.h"
#include "tool/trace/format.h"

/* A growing array. */
#define LIST_OF(type)                                                                                        \
    struct {                                                                                                 \
        __typeof__(type) *items;                                                                             \
        int64_t count, capacity;                                                                             \
    }

#define LIST_ADD(list, ...)                                                                                  \
    do {                                                                                                     \
        if ((list).count == (list).capacity) {                                                               \
            (list).capacity = 2 * (list).count + 4;                                                          \
            (list).items = reallocate((list).items, (list).capacity * (int64_t)sizeof *(list).items);        \
        }                                                                                                    \
        (list).items[(list).count] = (__VA_ARGS__);                                                          \
        (list).count++;                                                                                      \
    } while (0)

#define EACH(item, list)                                                                                     \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)

/* For qsort. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

#define NO_PARTNER UINT32_MAX

/* One function at one place, on all ranks. All texts in a trace are printable UTF-8. */
struct site {
    char *function, *place;
    bool is_collective;
    int64_t calls, empty_polls;
    double bytes, time, waiting, asleep;
};

struct call {
    int64_t start, end;
    int64_t inside_before; /* the time that its thread has spent in MPI so far */
    uint32_t site;
    uint16_t thread;
    bool is_polling; /* it stands for calls that found nothing */
};

/* A message's end, an access to a window, or a rank's part in a collective. */
struct action {
    int64_t posted;
    int64_t bytes : 56;
    uint8_t role;
    uint32_t call, last_call; /* that record it, and that waited for it; among the rank's calls */
    uint32_t comm;
    int32_t peer, tag;
    uint32_t partner; /* among the peer's receives or sends, or among the communicator's gatherings */
};

typedef LIST_OF(struct action) action_list;

/* A note of the kind NOTE_CONNECTED, NOTE_RESENT or NOTE_QUEUE. */
struct incident {
    enum trace_note_kind kind;
    int peer;
    int64_t time, values[3]; /* those after the peer */
};

/* A call that never returned. */
struct stop {
    uint32_t call;
    int peer;
};

struct rank_trace {
    char *host; /* NULL if the rank's files are missing */
    char *cut;  /* why records were lost, or NULL */
    bool has_ended;
    int thread_count;
    int64_t machine, eager_limit;
    int64_t first_core, core_count, time_without_core;
    LIST_OF(struct call) calls; /* by thread, then by time */
    action_list sends, receives, collectives, accesses;
    LIST_OF(struct incident) incidents;
    LIST_OF(struct stop) stops;
};

/* One collective call, over all who took part. */
struct gathering {
    int64_t last_start, last_end, shortest, longest, bytes;
    uint32_t site;
    int last_rank, root;
    uint32_t last_rank_call, root_call;
};

struct member {
    int process, rank;
};

struct communicator {
    char *name;
    int64_t size;
    bool is_inter;
    LIST_OF(struct member) members; /* those who used it, by ascending process */
    LIST_OF(struct gathering) gatherings;
};

struct point {
    int64_t from, to;
};

typedef LIST_OF(struct point) point_list;

struct trace {
    char *program;
    int size;
    uint64_t job;
    struct rank_trace *ranks;
    LIST_OF(struct site) sites;
    LIST_OF(struct communicator) comms; /* the first stands for none */
    int64_t end;
    int64_t run_start, run_end; /* between MPI_Init and MPI_Finalize */
    int64_t records;

    /* The reader's own. */
    bool (*find_line)(const char *module, uintptr_t address, char *text, int capacity); /* may be NULL */
    void *known;
    point_list *host_clocks;
    int64_t first_host, first_epoch;
};

struct file_contents {
    const char *name;
    const void *data;
    int64_t bytes;
};

/* read.c. Ranks must come in ascending order, each with its notes first. Fails through `fail`. */
int trace_add_rank(struct trace *trace, const struct file_contents files[], int count);
void trace_free(struct trace *trace);

/* link.c. After the last rank: pairs sends with receives and gathers the parts of collectives. */
void trace_link(struct trace *trace);

/* The other end of a message, or NULL. */
const struct action *trace_partner(const struct trace *trace, const struct action *action);

/* The last of a thread's calls to start by this time, or else its first; NULL if it made none. */
const struct call *trace_call_at(const struct rank_trace *rank, int thread, int64_t time);

static inline bool trace_has_rank(const struct trace *trace, int64_t rank)
{
    return rank >= 0 && rank < trace->size && trace->ranks[rank].host;
}

static inline int64_t call_duration(const struct call *call)
{
    return call->end - call->start;
}
