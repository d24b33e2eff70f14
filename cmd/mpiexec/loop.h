/* The event loop. mpiexec has one thread, which never blocks anywhere else. */
#pragma once

#include "base/clock.h"
#include "base/list.h"

#include <poll.h>

struct watch {
    int descriptor;
    short events;                        /* POLLIN or POLLOUT */
    bool (*wanted)(struct watch *watch); /* asked before each wait; NULL means always */
    void (*ready)(struct watch *watch);
    int slot; /* in the loop's table, plus one; 0 when stopped */
};

/* Both may be called from any callback, and a stopped watch may be freed at once. */
void watch_start(struct watch *watch);
void watch_stop(struct watch *watch);

struct timer {
    void (*expired)(struct timer *timer);
    int64_t deadline; /* 0 when stopped */
    struct link link;
};

/* Does nothing to a timer that is running. */
void timer_start(struct timer *timer, int64_t delay);
void timer_stop(struct timer *timer);

/* Waits for events, once, and runs their callbacks. */
void loop_turn(void);
