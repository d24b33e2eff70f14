/* A plan is a request with every decision made. The head writes it, and each agent reads it. */
#pragma once

#include "boot/boot.h"
#include "boot/frame.h"
#include "mpiexec/request.h"

struct plan {
    int number; /* 0 for the first job, then one for each spawn */
    int size;
    bool forwards_input;
    uint64_t id;
    uint8_t secret[JOB_SECRET_BYTES];
    struct request request; /* with every count filled in; an agent's has no hosts */
    struct texts environment;

    /* A host is a set of ranks that share memory. It is a node, unless TERN_FAKE_HOSTS splits one. */
    struct texts host_names;
    int *node_of, *host_of; /* by rank */
};

/* Decides where the ranks go, and starts the agents that they need. `pool` is the job's hosts, on which
 * `running` ranks are already. Takes over the request, even if it fails through `fail`. */
int plan_make(struct plan *plan, struct request request, const struct hosts *pool, int running);

void plan_write(const struct plan *plan, struct frame *frame);

/* False if the frame is damaged. The plan points into the frame. Free it either way. */
bool plan_read(struct plan *plan, struct frame *frame);

void plan_free(struct plan *plan);

int plan_application_of(const struct plan *plan, int rank);
