/* Keeps the program's signals away from the library's threads. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* A thread that is started between these two inherits a mask that blocks everything. */
static inline sigset_t signals_block_all(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

static inline void signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}
