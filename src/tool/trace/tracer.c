/* The slow paths of tracer.h: new threads, sites and communicators, and the sums of the profile. */
#include "tool/trace/tracer.h"

#include "api/bodies.h"
#include "base/memory.h"
#include "core/process.h"
#include "tool/source_line.h"
#include "tool/trace/recording.h"

#include <limits.h>
#include <stdio.h>

enum {
    /* Polls that follow each other within this many ticks, which is under a microsecond, share a record. */
    POLL_GAP = 1000,
    SLOT_LIMIT = 4096
};

THREAD_LOCAL struct tracer *this_tracer;

static pthread_mutex_t tracers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tracer *newest_tracer;
static pthread_key_t exit_key;

void tracers_visit(void (*visit)(struct tracer *tracer, void *context), void *context)
{
    pthread_mutex_lock(&tracers_lock);
    for (struct tracer *tracer = newest_tracer; tracer; tracer = tracer->older)
        visit(tracer, context);
    pthread_mutex_unlock(&tracers_lock);
}

struct site_visit {
    void (*visit)(struct site *site, void *context);
    void *context;
};

static void visit_sites_of(struct tracer *tracer, void *context)
{
    const struct site_visit *visitor = context;
    for (int bucket = 0; bucket < SITE_BUCKETS; bucket++)
        for (struct site *site = tracer->sites[bucket]; site; site = site->next)
            if (!site->is_in_binding)
                visitor->visit(site, visitor->context);
}

void sites_visit(void (*visit)(struct site *site, void *context), void *context)
{
    tracers_visit(visit_sites_of, &(struct site_visit){visit, context});
}

static void give_back(void *tracer)
{
    pthread_mutex_lock(&tracers_lock);
    ((struct tracer *)tracer)->is_free = true;
    this_tracer = NULL;
    pthread_mutex_unlock(&tracers_lock);
}

static struct tracer *add_tracer(void)
{
    if (!newest_tracer)
        pthread_key_create(&exit_key, give_back);
    struct tracer *tracer = NEW(struct tracer);
    tracer->writes = recording.writes;
    tracer->profiles = recording.profiles;
    if (tracer->writes)
        stream_open(&tracer->stream);
    tracer->open = tracer->writes ? &tracer->stream.header->open : &tracer->unwritten;
    tracer->older = newest_tracer;
    return newest_tracer = tracer;
}

struct tracer *tracer_adopt(void)
{
    pthread_mutex_lock(&tracers_lock);
    struct tracer *tracer = newest_tracer;
    while (tracer && !tracer->is_free)
        tracer = tracer->older;
    tracer = tracer ? tracer : add_tracer();
    tracer->is_free = false;
    tracer->depth = 0;
    pthread_setspecific(exit_key, tracer);
    pthread_mutex_unlock(&tracers_lock);
    return this_tracer = tracer;
}

/* Looking up the line takes milliseconds, so it is left until MPI ends, or to `tern report`. */
static uint16_t describe_site(const char *function, const void *caller)
{
    static _Atomic int64_t site_count;
    int64_t number = ++site_count;
    if (number >= TRACE_SITE_LIMIT || !recording.writes)
        return TRACE_OTHER_SITES;
    char module[PATH_MAX];
    uintptr_t address = source_locate(caller, module, sizeof module);
    char *text = format_text("%s %s", function, module);
    NOTE(NOTE_SITE, text, number, (int64_t)address);
    free(text);
    return (uint16_t)number;
}

static struct site *known_site(struct tracer *tracer, const char *function, const void *caller)
{
    struct site *site = *tracer_bucket(tracer, caller);
    while (site && (site->caller != caller || site->function != function))
        site = site->next;
    return site;
}

static struct site *site_at(struct tracer *tracer, const char *function, const void *caller)
{
    struct site *site = known_site(tracer, function, caller);
    if (site)
        return site;
    struct site **bucket = tracer_bucket(tracer, caller);
    site = NEW(struct site);
    *site = (struct site){caller, function, *bucket, .is_in_binding = source_find_user(caller) != caller};
    site->number = site->is_in_binding ? TRACE_OTHER_SITES : describe_site(function, caller);
    return *bucket = site;
}

/* Unwinding through a binding takes a microsecond. Its frames have fixed sizes, though, so the program's
 * return address is in the same slot every time. What is read there is believed only if it is a known site.
 */
__attribute__((no_sanitize("address"))) OUT_OF_LINE static struct site *site_behind(struct tracer *tracer,
                                                                                    struct site *binding)
{
    const void *const *stack = __builtin_frame_address(0);
    struct site *site =
        binding->user_slot ? known_site(tracer, binding->function, stack[binding->user_slot]) : NULL;
    if (site && !site->is_in_binding)
        return site;
    const void *user = source_find_user(binding->caller);
    binding->user_slot = 0;
#if defined(__x86_64__)
    /* Here each return address is on the stack as it is, so the search stops inside the stack. */
    bool is_past_entry = false;
    for (int slot = 0; user != binding->caller && !binding->user_slot && slot < SLOT_LIMIT; slot++) {
        is_past_entry |= stack[slot] == binding->caller;
        if (stack[slot] == user && is_past_entry)
            binding->user_slot = slot;
    }
#endif
    return site_at(tracer, binding->function, user);
}

struct site *tracer_find_site(struct tracer *tracer, const char *function, const void *caller)
{
    struct site *site = site_at(tracer, function, caller);
    return site->is_in_binding ? site_behind(tracer, site) : site;
}

uint32_t trace_describe_comm(struct comm *comm)
{
    static _Atomic uint32_t comm_count;
    uint32_t number = 0;
    uint32_t fresh = ++comm_count;
    if (atomic_compare_exchange_strong(&comm->trace_number, &number, fresh))
        number = fresh;
    char name[TN_MAX_OBJECT_NAME];
    api_comm_get_name(comm, name, &(int){0});
    /* The parts of a split may share a context. */
    int64_t first = smaller(group_process(comm->group, 0), group_process(comm->peers, 0));
    NOTE(NOTE_COMM, name, number, (int64_t)comm->context, first, comm->size, comm->rank, comm_is_inter(comm));
    return number;
}

void tracer_add_part(struct tracer *tracer, const struct trace_record *part)
{
    if (tracer->writes)
        tracer_append(tracer, part, TRACE_PART);
}

static void add_message(struct volume *volume, int64_t bytes)
{
    volume->messages++;
    volume->bytes += bytes;
}

void tracer_count(struct tracer *tracer, enum trace_role role, int peer, int64_t bytes)
{
    tracer->site->bytes += bytes;
    if (role > TRACE_GET)
        return;
    add_message(&tracer->sent.by_size[role][size_class_of(bytes)], bytes);
    if (peer != TRACE_NO_PEER && !process_is_local(peer))
        add_message(&tracer->sent.remote, bytes);
}

static void add_to_site(const struct tracer *tracer)
{
    struct site *site = tracer->site;
    int64_t ticks = tracer->open->end - tracer->open->start;
    if (site->calls++ == 0)
        site->first_ticks = ticks;
    site->ticks += ticks;
    site->asleep += tracer->asleep;
    if (tracer->open->role == TRACE_POLLS) {
        site->empty_polls++;
        site->polling_ticks += ticks;
        site->waiting -= tracer->asleep;
    } else {
        site->waiting += tracer->waiting;
    }
}

static bool extend_polls(struct stream *stream, const struct trace_record *poll)
{
    if (poll->role != TRACE_POLLS || stream->next == stream->window)
        return false;
    struct trace_record *last = stream->next - 1;
    if (last->role != TRACE_POLLS || last->site != poll->site || poll->start - last->end > POLL_GAP)
        return false;
    last->end = poll->end;
    last->bytes++;
    return true;
}

void tracer_end_slowly(struct tracer *tracer)
{
    if (tracer->profiles)
        add_to_site(tracer);
    /* A poll that finds nothing is all waiting, so only its naps need telling. */
    if (tracer->asleep || (tracer->waiting && tracer->open->role != TRACE_POLLS))
        tracer_add_part(tracer, &(struct trace_record){
                                    .role = TRACE_IDLE, .start = tracer->waiting, .end = tracer->asleep});
    tracer->waiting = tracer->asleep = 0;
    if (tracer->writes && !extend_polls(&tracer->stream, tracer->open))
        tracer_append(tracer, tracer->open, TRACE_CALL);
}

struct tracer *trace_enter(const char *function)
{
    return trace_enter_inline(function);
}

void trace_leave(struct tracer *tracer)
{
    trace_leave_inline(tracer);
}
