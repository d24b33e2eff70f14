/* What is being recorded, and the steps that ranks take together as MPI_COMM_WORLD begins and ends. */
#pragma once

#include "core/message.h"
#include "tool/trace/ticks.h"

/* Set once, before anything is observed. */
extern struct recording {
    bool profiles, writes;
    struct instant began; /* as the call that started MPI returned */
} recording;

/* The tracer's own messages, which no program can receive. */
int recording_send(struct comm *world, int rank, const void *data, int64_t bytes);
int recording_receive(struct comm *world, int rank, void *data, int64_t bytes);

/* Collective: notes how each host's clock stands to that of rank 0's. */
int clocks_compare(struct comm *world);

/* Collective: rank 0 prints the profile. With NULL it covers the caller alone. */
int profile_print(struct comm *world);
