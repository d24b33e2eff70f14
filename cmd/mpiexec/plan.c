/* Requests and plans: their memory, and their form in frames. */
#include "mpiexec/plan.h"

#include "base/memory.h"

#include <limits.h>

struct application *request_add_application(struct request *request)
{
    request->applications =
        reallocate(request->applications, ++request->application_count * (int64_t)sizeof(struct application));
    struct application *added = &request->applications[request->application_count - 1];
    *added = (struct application){0};
    return added;
}

void request_free(struct request *request)
{
    for (int i = 0; i < request->application_count; i++) {
        texts_free(&request->applications[i].arguments);
        texts_free(&request->applications[i].environment);
        hosts_free(&request->applications[i].hosts);
    }
    free(request->applications);
    *request = (struct request){0};
}

void plan_free(struct plan *plan)
{
    request_free(&plan->request);
    texts_free(&plan->environment);
    texts_free(&plan->host_names);
    free(plan->node_of);
    free(plan->host_of);
}

int plan_application_of(const struct plan *plan, int rank)
{
    int index = 0;
    for (; rank >= plan->request.applications[index].count; index++)
        rank -= plan->request.applications[index].count;
    return index;
}

static void write_request(const struct request *request, struct frame *frame)
{
    frame_put_text(frame, request->origin);
    frame_put_text(frame, request->parent_port);
    frame_put_int(frame, request->universe_size);
    frame_put_int(frame, request->placement.binding);
    frame_put_int(frame, request->placement.cores_per_rank);
    frame_put_int(frame, request->placement.report);
    frame_put_int(frame, request->application_count);
    for (int i = 0; i < request->application_count; i++) {
        const struct application *application = &request->applications[i];
        frame_put_int(frame, application->count);
        frame_put_list(frame, application->arguments.items);
        frame_put_list(frame, application->environment.items);
        frame_put_text(frame, application->directory);
        frame_put_text(frame, application->path);
    }
}

void plan_write(const struct plan *plan, struct frame *frame)
{
    frame_put_int(frame, plan->number);
    frame_put_int(frame, plan->forwards_input);
    frame_put_bytes(frame, &plan->id, sizeof plan->id);
    frame_put_bytes(frame, plan->secret, sizeof plan->secret);
    write_request(&plan->request, frame);
    frame_put_list(frame, plan->environment.items);
    frame_put_list(frame, plan->host_names.items);
    frame_put_int(frame, plan->size);
    for (int rank = 0; rank < plan->size; rank++) {
        frame_put_int(frame, plan->node_of[rank]);
        frame_put_int(frame, plan->host_of[rank]);
    }
}

/* Returns the number of ranks. */
static int64_t read_request(struct request *request, struct frame *frame)
{
    request->origin = frame_get_optional_text(frame);
    request->parent_port = frame_get_optional_text(frame);
    request->universe_size = frame_get_int(frame);
    request->placement.binding = frame_get_below(frame, BINDING_KINDS);
    request->placement.cores_per_rank = frame_get_below(frame, INT_MAX);
    request->placement.report = frame_get_int(frame);
    int64_t size = 0;
    for (int left = frame_get_count(frame); left > 0 && !frame->damaged; left--) {
        struct application *application = request_add_application(request);
        application->count = frame_get_below(frame, RANK_LIMIT + 1);
        texts_add_from_frame(&application->arguments, frame);
        texts_add_from_frame(&application->environment, frame);
        application->directory = frame_get_optional_text(frame);
        application->path = frame_get_optional_text(frame);
        frame->damaged |= application->arguments.count == 0;
        size += application->count;
    }
    return size;
}

bool plan_read(struct plan *plan, struct frame *frame)
{
    *plan = (struct plan){0};
    plan->number = frame_get_below(frame, INT_MAX);
    plan->forwards_input = frame_get_int(frame);
    frame_get_exactly(frame, &plan->id, sizeof plan->id);
    frame_get_exactly(frame, plan->secret, sizeof plan->secret);
    int64_t requested = read_request(&plan->request, frame);
    texts_add_from_frame(&plan->environment, frame);
    texts_add_from_frame(&plan->host_names, frame);
    plan->size = frame_get_count(frame);
    plan->node_of = NEW_ARRAY(int, plan->size);
    plan->host_of = NEW_ARRAY(int, plan->size);
    for (int rank = 0; rank < plan->size; rank++) {
        plan->node_of[rank] = frame_get_int(frame);
        plan->host_of[rank] = frame_get_below(frame, plan->host_names.count);
    }
    return !frame->damaged && requested == plan->size;
}
