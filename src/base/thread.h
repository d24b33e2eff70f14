/* What the library knows about each thread that calls it. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

enum {
    BIASED_LOCK_COUNT = 4
};

/* Records outlive their threads and are reused, because a lock may still be biased to one. */
struct thread {
    /* How many times this thread holds each biased lock. Only the thread itself writes it. */
    _Atomic uint32_t depth[BIASED_LOCK_COUNT];
    bool is_helper;
    const struct call_site *call; /* the thread's `current_call`, while it lives */
    struct thread *next_free;
};

/* Until the thread first takes a lock, a shared record that owns nothing. */
extern THREAD_LOCAL struct thread *this_thread;

/* This thread's own record. */
struct thread *thread_register(void);

/* The MPI call that this thread entered last, and the address that it returns to. The entry layer sets it. */
struct call_site {
    const char *name;
    const void *caller;
};

extern THREAD_LOCAL struct call_site current_call;
