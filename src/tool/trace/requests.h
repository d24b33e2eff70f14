/* Follows operations from the call that starts them to the call that completes them. */
#pragma once

#include "tool/trace/tracer.h"

/* What the tracer remembers of a request. */
struct pending {
    struct operation operation;
    int64_t posted;
};

/* A call has made a request. Every such call must say so, because handles are reused. */
void trace_posted(struct tracer *tracer, const struct request *request, struct operation operation);
void trace_planned(const struct request *persistent, struct operation operation);
void trace_started(struct tracer *tracer, struct request *const requests[], int count);

enum {
    FEW_AWAITED = 16
};

/* What is copied before a wait or a test, after which the requests may be gone. */
struct awaited {
    int count;
    struct status *statuses; /* the program's, or else our own, or NULL if neither needs them */
    struct awaited_request {
        struct pending pending;
        struct group *sources; /* held for a receive from any source */
    } * requests, few_requests[FEW_AWAITED];
    struct status *own_statuses, few_statuses[FEW_AWAITED];
};

void trace_await(struct tracer *tracer, struct awaited *awaited, struct request *const requests[], int count,
                 struct status *statuses, int status_count);

/* `completed` requests have completed: those at `indices`, or without these the first ones. */
void trace_conclude(struct tracer *tracer, struct awaited *awaited, int completed, const int indices[]);
