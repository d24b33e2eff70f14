/* The frames that mpiexec reads: a stream of them, and the richest one, the plan. */
#include "mpiexec/plan.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An accepted plan is whole, and writing it gives back the bytes that were read, or fewer. */
static void check_plan(struct frame *frame)
{
    struct plan plan;
    if (plan_read(&plan, frame)) {
        for (int rank = 0; rank < plan.size; rank++) {
            const struct application *application =
                &plan.request.applications[plan_application_of(&plan, rank)];
            if (!application->arguments.items[0] || !plan.host_names.items[plan.host_of[rank]])
                abort();
        }
        struct frame copy = FRAME(0);
        plan_write(&plan, &copy);
        if (copy.bytes.length > frame->position)
            abort();
        frame_free(&copy);
    }
    plan_free(&plan);
    frame_free(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame frame;
    int length;
    for (size_t done = 0;
         (length = frame_parse((const char *)data + done, (int64_t)(size - done), &frame)) > 0;
         done += length)
        check_plan(&frame);

    frame = FRAME(0);
    bytes_append(&frame.bytes, data, (int64_t)size);
    check_plan(&frame);
    return 0;
}
