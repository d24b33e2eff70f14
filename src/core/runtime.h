/* Starts and stops everything below communicators. MPI_Init and each session hold it once. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

extern _Atomic int runtime_users;

static inline bool runtime_is_active(void)
{
    return atomic_load_explicit(&runtime_users, memory_order_relaxed) > 0;
}

/* Joins the job and opens its transports, the first time; starts the helper thread. Thread-safe. */
int runtime_acquire(void);

/* The last release waits until all that was sent has left this process. */
void runtime_release(void);

/* Waits until no send of this process, freed or buffered ones included, is unfinished. */
void runtime_drain(void);
