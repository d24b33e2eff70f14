/* Records calls, for the profile and the trace. While either is on, an entry calls its body through a
 * generated wrapper (gen/emit_tracing.py), and the wrapper calls these. A call that is made from a callback
 * counts as part of the call that ran the callback. */
#pragma once

#include "base/settings.h"
#include "base/thread.h"
#include "core/request.h"
#include "tool/trace/files.h"
#include "tool/trace/ticks.h"

enum {
    SITE_BUCKETS = 256
};

/* One function as one thread calls it from one place. */
struct site {
    const void *caller;
    const char *function; /* compared by address */
    struct site *next;
    uint16_t number;
    bool is_in_binding; /* the caller is Tern's Fortran or C++ library */
    int user_slot;      /* if so, where on the stack the program's own return address was found, or 0 */
    bool starts_mpi;
    int64_t calls, ticks, first_ticks, bytes;
    int64_t empty_polls, polling_ticks;
    int64_t waiting, asleep; /* nanoseconds */
};

struct volume {
    int64_t messages, bytes;
};

/* What was sent: by role, from TRACE_SEND_EAGER to TRACE_GET, and size; and how much of it by a network. */
struct traffic_totals {
    struct volume by_size[TRACE_GET + 1][SIZE_CLASSES];
    struct volume remote;
};

/* A thread's own. It outlives the thread, and a later one takes it over. */
struct tracer {
    struct trace_record *open;
    struct site *site;
    int depth;
    bool writes, profiles;
    int64_t waiting, asleep; /* in the open call */
    struct stream stream;
    struct site *sites[SITE_BUCKETS];
    struct traffic_totals sent;
    struct trace_record unwritten; /* is `open` when there are no files */
    bool is_free;
    struct tracer *older;
};

extern THREAD_LOCAL struct tracer *this_tracer;

/* Calls `visit` for each tracer, or each site, under a lock that keeps new tracers away. */
void tracers_visit(void (*visit)(struct tracer *tracer, void *context), void *context);
void sites_visit(void (*visit)(struct site *site, void *context), void *context);

COLD struct tracer *tracer_adopt(void);
struct site *tracer_find_site(struct tracer *tracer, const char *function, const void *caller);
void tracer_add_part(struct tracer *tracer, const struct trace_record *part);
void tracer_count(struct tracer *tracer, enum trace_role role, int peer, int64_t bytes);
void tracer_end_slowly(struct tracer *tracer);

/* Gives the communicator its number if it has none, and notes its name. */
COLD uint32_t trace_describe_comm(struct comm *comm);

ALWAYS_INLINE uint32_t trace_comm_number(struct comm *comm)
{
    uint32_t number = atomic_load_explicit(&comm->trace_number, memory_order_relaxed);
    return likely(number) ? number : trace_describe_comm(comm);
}

ALWAYS_INLINE struct site **tracer_bucket(struct tracer *tracer, const void *caller)
{
    return &tracer->sites[((uintptr_t)caller ^ (uintptr_t)caller >> 8) % SITE_BUCKETS];
}

/* A reader that finds the kind after a crash also finds the rest. */
ALWAYS_INLINE void record_publish(struct trace_record *record, enum trace_kind kind)
{
    atomic_signal_fence(memory_order_release);
    record->kind = (uint8_t)kind;
}

/* Field by field, because wide loads would stall on the narrow stores that have just filled `from`. */
ALWAYS_INLINE void tracer_append(struct tracer *tracer, const volatile struct trace_record *from,
                                 enum trace_kind kind)
{
    if (unlikely(tracer->stream.next == tracer->stream.limit))
        stream_advance(&tracer->stream);
    struct trace_record *to = tracer->stream.next++;
    prefetch_for_write(address_at(to, 16 * CACHE_LINE));
    *to = (struct trace_record){TRACE_UNWRITTEN, from->role, from->site, from->comm, from->start,
                                from->end,       from->peer, from->tag,  from->bytes};
    record_publish(to, kind);
}

ALWAYS_INLINE struct tracer *trace_enter_inline(const char *function)
{
    struct tracer *tracer = likely(this_tracer) ? this_tracer : tracer_adopt();
    if (unlikely(tracer->depth++))
        return tracer;
    const void *caller = current_call.caller;
    struct site *site = *tracer_bucket(tracer, caller);
    if (unlikely(!site || site->caller != caller || site->function != function || site->is_in_binding))
        site = tracer_find_site(tracer, function, caller);
    tracer->site = site;
    *tracer->open = (struct trace_record){.site = site->number, .start = ticks_now(), .peer = TRACE_NO_PEER};
    record_publish(tracer->open, TRACE_CALL);
    return tracer;
}

ALWAYS_INLINE void trace_leave_inline(struct tracer *tracer)
{
    if (unlikely(--tracer->depth))
        return;
    struct trace_record *open = tracer->open;
    /* Before the call ends, or a report would blame the program for the time that this takes. */
    if (unlikely(tracer->stream.next == tracer->stream.limit && tracer->writes))
        stream_advance(&tracer->stream);
    open->end = ticks_now();
    if (unlikely(tracer->profiles || tracer->waiting || tracer->asleep || open->role == TRACE_POLLS))
        tracer_end_slowly(tracer);
    else
        tracer_append(tracer, open, TRACE_CALL);
    record_publish(open, TRACE_UNWRITTEN);
}

struct tracer *trace_enter(const char *function);
void trace_leave(struct tracer *tracer);

/* One thing that a call does or starts. */
struct operation {
    enum trace_role role;
    uint32_t comm;
    int peer, tag;
    int64_t bytes;
};

/* The role is TRACE_PLAIN for MPI_PROC_NULL. Wildcards and the roots of inter-communicators are no peers. */
ALWAYS_INLINE struct operation operation_on(struct comm *comm, enum trace_role role, int rank, int tag,
                                            int64_t bytes)
{
    if (unlikely(rank == TN_PROC_NULL && role != TRACE_COLLECTIVE))
        return (struct operation){.peer = TRACE_NO_PEER};
    int peer = rank >= 0 && rank < comm->peer_count ? group_process(comm->peers, rank) : TRACE_NO_PEER;
    return (struct operation){role, trace_comm_number(comm), peer, tag, bytes};
}

ALWAYS_INLINE enum trace_role standard_send_role(int64_t bytes)
{
    return bytes <= settings.eager_limit ? TRACE_SEND_EAGER : TRACE_SEND_RENDEZVOUS;
}

/* Says whom the call is about to wait for, in case it never returns. */
ALWAYS_INLINE void trace_aim(struct tracer *tracer, struct operation operation)
{
    if (unlikely(tracer->depth > 1))
        return;
    tracer->open->comm = operation.comm;
    tracer->open->peer = operation.peer;
    tracer->open->tag = operation.tag;
}

/* The operation was posted at these ticks. */
ALWAYS_INLINE void trace_did_since(struct tracer *tracer, struct operation operation, int64_t posted)
{
    struct trace_record *open = tracer->open;
    if (unlikely(operation.role == TRACE_PLAIN))
        return;
    if (tracer->profiles)
        tracer_count(tracer, operation.role, operation.peer, operation.bytes);
    if (likely(open->role == TRACE_PLAIN && tracer->depth == 1 && posted == open->start)) {
        trace_aim(tracer, operation);
        open->role = (uint8_t)operation.role;
        open->bytes = operation.bytes;
        return;
    }
    tracer_add_part(tracer,
                    &(struct trace_record){TRACE_PART, (uint8_t)operation.role, 0, operation.comm, posted, 0,
                                           operation.peer, operation.tag, operation.bytes});
}

ALWAYS_INLINE void trace_did(struct tracer *tracer, struct operation operation)
{
    trace_did_since(tracer, operation, tracer->open->start);
}

ALWAYS_INLINE void trace_found_nothing(struct tracer *tracer)
{
    if (tracer->depth == 1 && tracer->open->role == TRACE_PLAIN) {
        tracer->open->role = TRACE_POLLS;
        tracer->open->bytes = 1;
    }
}

/* For a body whose status the tracer needs even if the program does not. */
#define STATUS_OR_OWN(status) ((status) ? (status) : &(struct status){.error = STATUS_ERROR_UNTOUCHED})

/* These wrap the calls that start and end MPI; the first pair runs whether or not anything is on. */
void trace_before_start(void);
int trace_after_start(const char *function, bool has_world);
void trace_after_end(void);
