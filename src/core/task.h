/* Tasks: operations of several steps that go on in the background, such as nonblocking collectives.
 * Whoever polls the lane advances them: a waiting thread, or the helper while the application computes. */
#pragma once

#include "core/request.h"

enum task_result {
    TASK_FINISHED, /* the task is not touched again, so `advance` may have freed it */
    TASK_PARKED,   /* leave it until `task_resume`; a parked task costs polls nothing */
    TASK_POLLING,  /* nothing happened; advance it at every poll */
    TASK_MOVED,    /* the same, but something happened */
    TASK_USER_STEP /* call `user_step`, then advance it again */
};

struct task {
    /* Called under the lane's lock, maybe on the helper. Never waits. */
    enum task_result (*advance)(struct task *task);
    /* Called on an application thread with no lock held, for user code. */
    void (*user_step)(struct task *task);

    struct watcher resumer; /* give it to `request_watch` to resume the task on completion */
    struct link link;
    struct lane *lane;
    uint8_t state;
};

/* Set the two functions first. Advances the task once, then leaves it to the lane. */
void task_start(struct lane *lane, struct task *task);

/* Has a task advanced again, even if it is being advanced right now. The lane must be locked. */
void task_resume(struct task *task);
