/* Takes events to the callbacks that tools register. Some happen under a lane's lock or on the helper thread,
 * where user code must not run, so all pass through one bounded queue, which application threads empty in
 * order, one thread at a time. */
#include "api/bodies.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"
#include "comm/info.h"
#include "core/task.h"
#include "tool/event.h"

enum {
    QUEUE_CAPACITY = 4096
};

/* In order of growing demands on a callback. */
static const int safety_levels[] = {TN_T_CB_REQUIRE_NONE, TN_T_CB_REQUIRE_MPI_RESTRICTED,
                                    TN_T_CB_REQUIRE_THREAD_SAFE, TN_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

struct handler {
    struct callback callback;
    void *data;
};

struct event_registration {
    struct object object;
    struct link link;
    enum event_type type;
    int64_t since; /* earlier events are not its own */
    struct handler handlers[LENGTH_OF(safety_levels)], on_free;
    struct callback on_drop;
    int64_t dropped;
    bool freed; /* it stays in the list until the delivering thread is done with it */
};

/* Guards all of the following. It is taken after a lane's lock, and never held during a callback. */
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link registrations = {&registrations, &registrations};
static struct event_instance *queue;
static int64_t queued, delivered;
static bool delivering, courier_is_out;

static struct event_registration *registration_at(struct link *link)
{
    return CONTAINER_OF(link, struct event_registration, link);
}

/* No lock is held during a callback, so all that it must allow for is other threads. */
static int required_safety(void)
{
    return tool_is_threaded() ? TN_T_CB_REQUIRE_THREAD_SAFE : TN_T_CB_REQUIRE_NONE;
}

static struct handler first_handler(const struct event_registration *registration, int safety)
{
    for (int level = 0; level < LENGTH_OF(safety_levels); level++)
        if (safety_levels[level] >= safety && registration->handlers[level].callback.function)
            return registration->handlers[level];
    return (struct handler){0};
}

static bool wants(const struct event_registration *registration, enum event_type type)
{
    return registration->type == type && !registration->freed &&
           first_handler(registration, TN_T_CB_REQUIRE_NONE).callback.function;
}

/* The next four release the lock while they call the tool. */

static void report_drops(struct event_registration *registration)
{
    struct callback callback = registration->on_drop;
    int64_t count = registration->dropped;
    if (!count || !callback.function)
        return;
    void *data = first_handler(registration, TN_T_CB_REQUIRE_NONE).data;
    registration->dropped = 0;
    pthread_mutex_unlock(&events_lock);
    callback.callers->report_dropped(callback.function, count, &registration->object, EVENT_SOURCE,
                                     required_safety(), data);
    pthread_mutex_lock(&events_lock);
}

static void deliver_to(struct event_registration *registration, struct event_instance *instance)
{
    if (!wants(registration, instance->event.type) || instance->time < registration->since)
        return;
    int safety = required_safety();
    struct handler handler = first_handler(registration, safety);
    if (!handler.callback.function) {
        registration->dropped++;
        return;
    }
    pthread_mutex_unlock(&events_lock);
    handler.callback.callers->report_event(handler.callback.function, &instance->object,
                                           &registration->object, safety, handler.data);
    pthread_mutex_lock(&events_lock);
}

static void destroy(struct event_registration *registration)
{
    struct handler handler = registration->on_free;
    list_remove(&registration->link);
    pthread_mutex_unlock(&events_lock);
    if (handler.callback.function)
        handler.callback.callers->free_registration(handler.callback.function, &registration->object,
                                                    required_safety(), handler.data);
    object_unregister(&registration->object);
    free(registration);
    pthread_mutex_lock(&events_lock);
}

/* Returns whether a callback may have left more to do. */
static bool deliver_some(void)
{
    if (delivered < queued) {
        struct event_instance instance = queue[delivered++ % QUEUE_CAPACITY];
        tool_register(&instance.object, TOOL_EVENT_INSTANCE);
        for (struct link *link = registrations.next; link != &registrations; link = link->next)
            deliver_to(registration_at(link), &instance);
        object_unregister(&instance.object);
        return true;
    }
    for (struct link *link = registrations.next; link != &registrations; link = link->next) {
        report_drops(registration_at(link));
        if (registration_at(link)->freed) {
            destroy(registration_at(link));
            return true;
        }
    }
    return delivered < queued;
}

static void deliver_all(void)
{
    pthread_mutex_lock(&events_lock);
    if (!delivering) {
        delivering = true;
        while (deliver_some())
            continue;
        delivering = false;
    }
    pthread_mutex_unlock(&events_lock);
}

/* A task that has the next application thread that waits or tests empty the queue. */
static enum task_result advance_courier(UNUSED struct task *task)
{
    pthread_mutex_lock(&events_lock);
    courier_is_out = delivered < queued && !delivering;
    enum task_result result = courier_is_out ? TASK_USER_STEP : TASK_FINISHED;
    pthread_mutex_unlock(&events_lock);
    return result;
}

static void run_courier(UNUSED struct task *task)
{
    deliver_all();
}

static void take_event(struct lane *locked, const struct event *event)
{
    static struct task courier;
    pthread_mutex_lock(&events_lock);
    if (queued - delivered < QUEUE_CAPACITY)
        queue[queued++ % QUEUE_CAPACITY] = (struct event_instance){.event = *event, .time = clock_now()};
    else
        for (struct link *link = registrations.next; link != &registrations; link = link->next)
            registration_at(link)->dropped += wants(registration_at(link), event->type);
    bool sends_courier = locked && !courier_is_out;
    courier_is_out = courier_is_out || sends_courier;
    pthread_mutex_unlock(&events_lock);
    if (sends_courier) {
        courier = (struct task){.advance = advance_courier, .user_step = run_courier};
        task_start(locked, &courier);
    } else if (!locked) {
        deliver_all();
    }
}

static void update_listener(enum event_type type)
{
    bool wanted = false;
    for (struct link *link = registrations.next; link != &registrations; link = link->next)
        wanted = wanted || wants(registration_at(link), type);
    atomic_store(&event_listeners[type], wanted ? take_event : NULL);
}

int api_t_event_handle_alloc(int event_index, UNUSED struct bound_object obj_handle, UNUSED struct info *info,
                             struct event_registration **event_registration)
{
    int error = catalog_check_index(&event_catalog, event_index);
    if (error)
        return error;
    struct event_registration *registration = NEW(struct event_registration);
    registration->type = event_index;
    registration->since = clock_now();
    tool_register(&registration->object, TOOL_EVENT_REGISTRATION);
    pthread_mutex_lock(&events_lock);
    if (!queue)
        queue = NEW_ARRAY(struct event_instance, QUEUE_CAPACITY);
    list_append(&registrations, &registration->link);
    pthread_mutex_unlock(&events_lock);
    *event_registration = registration;
    return 0;
}

int api_t_event_handle_free(struct event_registration *event_registration, void *user_data,
                            struct callback free_cb_function)
{
    int error = tool_check_handle(event_registration, TOOL_EVENT_REGISTRATION);
    if (error)
        return error;
    deliver_all();
    pthread_mutex_lock(&events_lock);
    event_registration->freed = true;
    event_registration->on_free = (struct handler){free_cb_function, user_data};
    update_listener(event_registration->type);
    pthread_mutex_unlock(&events_lock);
    deliver_all();
    return 0;
}

void events_finish(void)
{
    deliver_all();
    pthread_mutex_lock(&events_lock);
    for (struct link *link = registrations.next; link != &registrations; link = link->next)
        registration_at(link)->freed = true;
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        update_listener(type);
    pthread_mutex_unlock(&events_lock);
    deliver_all();
}

static int find_level(const struct event_registration *registration, int safety, int *level)
{
    int error = tool_check_handle(registration, TOOL_EVENT_REGISTRATION);
    for (*level = 0; *level < LENGTH_OF(safety_levels); ++*level)
        if (safety_levels[*level] == safety)
            return error;
    return error ? error : TN_T_ERR_INVALID;
}

int api_t_event_register_callback(struct event_registration *event_registration, int cb_safety,
                                  UNUSED struct info *info, void *user_data,
                                  struct callback event_cb_function)
{
    int level;
    int error = find_level(event_registration, cb_safety, &level);
    if (error)
        return error;
    pthread_mutex_lock(&events_lock);
    event_registration->handlers[level] = (struct handler){event_cb_function, user_data};
    update_listener(event_registration->type);
    pthread_mutex_unlock(&events_lock);
    return 0;
}

int api_t_event_set_dropped_handler(struct event_registration *event_registration,
                                    struct callback dropped_cb_function)
{
    int error = tool_check_handle(event_registration, TOOL_EVENT_REGISTRATION);
    if (error)
        return error;
    pthread_mutex_lock(&events_lock);
    event_registration->on_drop = dropped_cb_function;
    pthread_mutex_unlock(&events_lock);
    return 0;
}

/* Registrations and callbacks use no hints, so they report none. */

int api_t_event_handle_set_info(struct event_registration *event_registration, UNUSED struct info *info)
{
    return tool_check_handle(event_registration, TOOL_EVENT_REGISTRATION);
}

int api_t_event_handle_get_info(struct event_registration *event_registration, struct info **info_used)
{
    int error = tool_check_handle(event_registration, TOOL_EVENT_REGISTRATION);
    *info_used = error ? NULL : info_create();
    return error;
}

int api_t_event_callback_set_info(struct event_registration *event_registration, int cb_safety,
                                  UNUSED struct info *info)
{
    int level;
    return find_level(event_registration, cb_safety, &level);
}

int api_t_event_callback_get_info(struct event_registration *event_registration, int cb_safety,
                                  struct info **info_used)
{
    int error = api_t_event_callback_set_info(event_registration, cb_safety, NULL);
    return error ? error : api_t_event_handle_get_info(event_registration, info_used);
}
