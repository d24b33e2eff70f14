/* Runs tasks. A task is in the lane's list of tasks to advance, in its list of user steps, or in neither. */
#include "core/task.h"

#include "core/network.h"
#include "core/progress.h"
#include "core/wait.h"

enum task_state {
    PARKED,
    LISTED,
    ADVANCING,
    ADVANCING_AND_RESUMED,
    IN_USER_STEP
};

static void list_task(struct task *task)
{
    task->state = LISTED;
    list_append(&task->lane->tasks, &task->link);
}

void task_resume(struct task *task)
{
    if (task->state == ADVANCING) {
        task->state = ADVANCING_AND_RESUMED;
    } else if (task->state == PARKED) {
        list_task(task);
        wait_wake_threads();
    }
}

static void resume_on_completion(struct watcher *watcher, struct request *request UNUSED)
{
    task_resume(CONTAINER_OF(watcher, struct task, resumer));
}

/* Returns whether anything happened. */
static bool advance(struct task *task)
{
    struct lane *lane = task->lane;
    task->state = ADVANCING;
    enum task_result result = task->advance(task);
    if (result == TASK_FINISHED) {
        lane->task_count--;
    } else if (result == TASK_USER_STEP) {
        task->state = IN_USER_STEP;
        list_append(&lane->user_steps, &task->link);
        atomic_store_explicit(&lane->has_user_steps, true, memory_order_relaxed);
    } else if (result == TASK_PARKED && task->state == ADVANCING) {
        task->state = PARKED;
    } else {
        list_task(task);
    }
    lane->task_steps += result != TASK_POLLING;
    return result != TASK_POLLING;
}

void task_start(struct lane *lane, struct task *task)
{
    task->lane = lane;
    task->resumer.completed = resume_on_completion;
    lane_lock(lane);
    lane->task_count++;
    advance(task);
    if (lane->task_count) {
        lane_add_need(lane, NEEDS_TURNS);
        if (lane == lanes && network_is_open())
            network_needs_polls();
    }
    lane_unlock(lane);
}

bool tasks_advance(struct lane *lane)
{
    /* Tasks that are listed during this pass come after the last, and wait for the next pass. */
    const struct link *last = lane->tasks.previous;
    bool moved = false;
    for (bool done = false; !done;) {
        struct link *link = lane->tasks.next;
        done = link == last;
        list_remove(link);
        moved |= advance(CONTAINER_OF(link, struct task, link));
    }
    return moved;
}

bool tasks_take_user_steps(struct lane *lane)
{
    bool took = false;
    lane_lock(lane);
    while (!list_is_empty(&lane->user_steps)) {
        struct task *task = CONTAINER_OF(lane->user_steps.next, struct task, link);
        list_remove(&task->link);
        lane_unlock(lane);
        task->user_step(task);
        lane_lock(lane);
        advance(task);
        took = true;
    }
    atomic_store_explicit(&lane->has_user_steps, false, memory_order_relaxed);
    lane_unlock(lane);
    wait_wake_threads();
    return took;
}
