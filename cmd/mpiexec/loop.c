/* Watches and timers on top of poll, which unlike epoll also takes files and terminals. */
#include "mpiexec/loop.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>

/* A stopped watch leaves a hole, which the next turn closes. */
static struct watch **watches;
static int watch_count;
static struct link timers = {&timers, &timers};

void watch_start(struct watch *watch)
{
    watches = reallocate(watches, (watch_count + 1) * (int64_t)sizeof(struct watch *));
    watches[watch_count++] = watch;
    watch->slot = watch_count;
}

void watch_stop(struct watch *watch)
{
    if (watch->slot)
        watches[watch->slot - 1] = NULL;
    watch->slot = 0;
}

void timer_start(struct timer *timer, int64_t delay)
{
    if (timer->deadline)
        return;
    timer->deadline = clock_now() + delay;
    list_append(&timers, &timer->link);
}

void timer_stop(struct timer *timer)
{
    if (timer->deadline)
        list_remove(&timer->link);
    timer->deadline = 0;
}

static struct timer *earliest_timer(void)
{
    struct timer *earliest = NULL;
    for (struct link *link = timers.next; link != &timers; link = link->next) {
        struct timer *timer = CONTAINER_OF(link, struct timer, link);
        if (!earliest || timer->deadline < earliest->deadline)
            earliest = timer;
    }
    return earliest;
}

static void close_holes(void)
{
    int kept = 0;
    for (int i = 0; i < watch_count; i++) {
        if (watches[i]) {
            watches[kept] = watches[i];
            watches[kept]->slot = kept + 1;
            kept++;
        }
    }
    watch_count = kept;
}

void loop_turn(void)
{
    close_holes();
    struct pollfd *requests = NEW_ARRAY(struct pollfd, watch_count);
    int *slots = NEW_ARRAY(int, watch_count);
    int count = 0;
    for (int i = 0; i < watch_count; i++) {
        if (!watches[i]->wanted || watches[i]->wanted(watches[i])) {
            requests[count] = (struct pollfd){.fd = watches[i]->descriptor, .events = watches[i]->events};
            slots[count++] = i;
        }
    }
    struct timer *timer = earliest_timer();
    struct timespec limit = clock_span(timer ? larger(timer->deadline - clock_now(), 0) : 0);
    if (ppoll(requests, count, timer ? &limit : NULL, NULL) < 0 && errno != EINTR)
        die("mpiexec cannot wait for events: %m");
    for (int i = 0; i < count; i++) {
        if (requests[i].revents && watches[slots[i]])
            watches[slots[i]]->ready(watches[slots[i]]);
    }
    free(requests);
    free(slots);

    int64_t now = clock_now();
    while ((timer = earliest_timer()) && timer->deadline <= now) {
        timer_stop(timer);
        timer->expired(timer);
    }
}
