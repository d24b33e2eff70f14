/* Requests have no room to spare, so what the tracer remembers is in a table beside that of the handles. */
#include "tool/trace/requests.h"

#include "base/memory.h"
#include "core/pool.h"

static struct pending *_Atomic chunks[HANDLE_LIMIT / HANDLE_CHUNK];

COLD static struct pending *add_chunk(struct pending *_Atomic *place)
{
    struct pending *theirs = NULL;
    struct pending *ours = NEW_ARRAY(struct pending, HANDLE_CHUNK);
    if (atomic_compare_exchange_strong(place, &theirs, ours))
        return ours;
    free(ours);
    return theirs;
}

ALWAYS_INLINE struct pending *pending_of(const struct request *request)
{
    uint32_t handle = (uint32_t)request->object.handle;
    struct pending *_Atomic *place = &chunks[handle / HANDLE_CHUNK];
    struct pending *chunk = atomic_load_explicit(place, memory_order_acquire);
    return &(likely(chunk) ? chunk : add_chunk(place))[handle % HANDLE_CHUNK];
}

/* A receive is recorded when it completes, because only then are its source, tag and size known. */
ALWAYS_INLINE void post(struct tracer *tracer, struct pending *pending)
{
    pending->posted = tracer->open->start;
    if (pending->operation.role != TRACE_RECEIVE)
        trace_did(tracer, pending->operation);
}

void trace_posted(struct tracer *tracer, const struct request *request, struct operation operation)
{
    struct pending *pending = pending_of(request);
    pending->operation = operation;
    post(tracer, pending);
}

void trace_planned(const struct request *persistent, struct operation operation)
{
    /* Ranks may start persistent collectives in different orders, so a reader could not pair them. */
    if (operation.role == TRACE_COLLECTIVE)
        operation.role = TRACE_DATA;
    pending_of(persistent)->operation = operation;
}

void trace_started(struct tracer *tracer, struct request *const requests[], int count)
{
    for (int i = 0; i < count; i++)
        post(tracer, pending_of(requests[i]));
}

static void supply_statuses(struct awaited *awaited, int count)
{
    awaited->own_statuses = count <= FEW_AWAITED ? NULL : allocate(count * (int64_t)sizeof(struct status));
    awaited->statuses = awaited->own_statuses ? awaited->own_statuses : awaited->few_statuses;
    for (int i = 0; i < count; i++)
        awaited->statuses[i] = (struct status){.source = TN_ANY_SOURCE, .error = STATUS_ERROR_UNTOUCHED};
}

void trace_await(struct tracer *tracer, struct awaited *awaited, struct request *const requests[], int count,
                 struct status *statuses, int status_count)
{
    awaited->count = count;
    awaited->statuses = statuses;
    awaited->own_statuses = NULL;
    awaited->requests =
        count <= FEW_AWAITED ? awaited->few_requests : allocate(count * (int64_t)sizeof *awaited->requests);
    for (int i = 0; i < count; i++) {
        struct awaited_request *copy = &awaited->requests[i];
        copy->sources = NULL;
        copy->pending.operation.role = TRACE_PLAIN;
        if (!requests[i] || request_state(requests[i]) == REQUEST_INACTIVE)
            continue;
        copy->pending = *pending_of(requests[i]);
        if (count == 1)
            trace_aim(tracer, copy->pending.operation);
        if (copy->pending.operation.role != TRACE_RECEIVE)
            continue;
        if (copy->pending.operation.peer == TRACE_NO_PEER)
            copy->sources = group_retain(requests[i]->comm->peers);
        if (!awaited->statuses)
            supply_statuses(awaited, status_count);
    }
}

static void conclude(struct tracer *tracer, const struct awaited *awaited, int index, int status_index)
{
    const struct awaited_request *request = &awaited->requests[index];
    struct operation operation = request->pending.operation;
    if (operation.role == TRACE_RECEIVE) {
        const struct status *status = &awaited->statuses[status_index];
        if (status->cancelled || status->source < 0)
            return;
        operation.peer = request->sources ? group_process(request->sources, status->source) : operation.peer;
        operation.tag = status->tag;
        operation.bytes = status->bytes;
    } else if (operation.role == TRACE_SEND_RENDEZVOUS || operation.role == TRACE_SEND_SYNCHRONOUS ||
               operation.role == TRACE_COLLECTIVE) {
        operation.role = operation.role == TRACE_COLLECTIVE ? TRACE_COLLECTIVE_END : TRACE_SEND_END;
        operation.bytes = 0;
    } else {
        return;
    }
    trace_did_since(tracer, operation, request->pending.posted);
}

void trace_conclude(struct tracer *tracer, struct awaited *awaited, int completed, const int indices[])
{
    for (int i = 0; i < completed; i++)
        if (!indices || indices[i] >= 0)
            conclude(tracer, awaited, indices ? indices[i] : i, i);
    for (int i = 0; i < awaited->count; i++)
        if (awaited->requests[i].sources)
            group_release(awaited->requests[i].sources);
    if (awaited->requests != awaited->few_requests)
        free(awaited->requests);
    if (awaited->own_statuses)
        free(awaited->own_statuses);
}
