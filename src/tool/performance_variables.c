/* MPI_T's performance variables are the library's counters. A level is continuous and read-only. A total is a
 * stopwatch over a counter that never stops, so that sessions do not disturb each other. */
#include "api/bodies.h"
#include "base/counters.h"
#include "base/list.h"
#include "base/memory.h"
#include "core/progress.h"
#include "tool/interface.h"

enum counter_class {
    TOTAL,
    LEVEL
};

static const struct variable {
    const char *name;
    enum counter_class class;
    const char *unit, *description;
    int64_t offset;
} variables[] = {
#define COUNTER(field, class, unit, meaning)                                                                 \
    {#field, class, unit, meaning " (" unit ")", offsetof(struct counters, field)},
#include "base/counters_table.h"
#undef COUNTER
};

struct pvar_session {
    struct object object;
    struct link handles;
};

struct pvar_handle {
    struct object object;
    struct link link;
    struct pvar_session *session;
    const struct variable *variable;
    bool running;
    int64_t base; /* the value, less the counter's while it runs */
};

/* Taken before any lane's lock. */
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *pvar_name(int index)
{
    return variables[index].name;
}

const struct catalog pvar_catalog = {LENGTH_OF(variables), pvar_name};

static int class_of(const struct variable *variable)
{
    if (variable->class == LEVEL)
        return TN_T_PVAR_CLASS_LEVEL;
    if (strcmp(variable->unit, "nanoseconds") == 0)
        return TN_T_PVAR_CLASS_TIMER;
    return strcmp(variable->unit, "bytes") == 0 ? TN_T_PVAR_CLASS_AGGREGATE : TN_T_PVAR_CLASS_COUNTER;
}

int api_t_pvar_get_num(int *num_pvar)
{
    return catalog_get_num(&pvar_catalog, num_pvar);
}

int api_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    int error = catalog_get_index(&pvar_catalog, name, pvar_index);
    return error || class_of(&variables[*pvar_index]) == var_class ? error : TN_T_ERR_INVALID_NAME;
}

int api_t_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                        struct datatype **datatype, struct tool_enum **enumtype, char *desc, int *desc_len,
                        int *bind, int *readonly, int *continuous, int *atomic)
{
    int error = catalog_check_index(&pvar_catalog, pvar_index);
    if (error)
        return error;
    const struct variable *variable = &variables[pvar_index];
    tool_give_text(variable->name, name, name_len);
    tool_give_text(variable->description, desc, desc_len);
    *verbosity = TN_T_VERBOSITY_USER_BASIC;
    *var_class = class_of(variable);
    *datatype = datatype_predefined(TN_UNSIGNED_LONG_LONG);
    *enumtype = NULL;
    *bind = TN_T_BIND_NO_OBJECT;
    tool_give(readonly, variable->class == LEVEL);
    tool_give(continuous, variable->class == LEVEL);
    tool_give(atomic, variable->class == TOTAL);
    return 0;
}

int api_t_pvar_session_create(struct pvar_session **session)
{
    int error = tool_check();
    if (error)
        return error;
    *session = NEW(struct pvar_session);
    list_init(&(*session)->handles);
    tool_register(&(*session)->object, TOOL_PVAR_SESSION);
    return 0;
}

static void destroy_handle(struct pvar_handle *handle)
{
    object_unregister(&handle->object);
    free(handle);
}

int api_t_pvar_session_free(struct pvar_session **session)
{
    int error = tool_check_handle(*session, TOOL_PVAR_SESSION);
    if (error)
        return error;
    struct link *handles = &(*session)->handles, *next;
    for (struct link *link = handles->next; link != handles; link = next) {
        next = link->next;
        destroy_handle(CONTAINER_OF(link, struct pvar_handle, link));
    }
    object_unregister(&(*session)->object);
    free(*session);
    *session = NULL;
    return 0;
}

int api_t_pvar_handle_alloc(struct pvar_session *session, int pvar_index,
                            UNUSED struct bound_object obj_handle, struct pvar_handle **handle, int *count)
{
    int error = tool_check_handle(session, TOOL_PVAR_SESSION);
    if (!error)
        error = catalog_check_index(&pvar_catalog, pvar_index);
    if (error)
        return error;
    struct pvar_handle *made = NEW(struct pvar_handle);
    made->session = session;
    made->variable = &variables[pvar_index];
    made->running = made->variable->class == LEVEL;
    tool_register(&made->object, TOOL_PVAR_HANDLE);
    pthread_mutex_lock(&handles_lock);
    list_append(&session->handles, &made->link);
    pthread_mutex_unlock(&handles_lock);
    *handle = made;
    *count = 1;
    return 0;
}

static int check_handle(const struct pvar_session *session, const struct pvar_handle *handle)
{
    int error = tool_check_handle(session, TOOL_PVAR_SESSION);
    if (!error)
        error = tool_check_handle(handle, TOOL_PVAR_HANDLE);
    return error || handle->session == session ? error : TN_T_ERR_INVALID_HANDLE;
}

int api_t_pvar_handle_free(struct pvar_session *session, struct pvar_handle **handle)
{
    int error = check_handle(session, *handle);
    if (error)
        return error;
    pthread_mutex_lock(&handles_lock);
    list_remove(&(*handle)->link);
    pthread_mutex_unlock(&handles_lock);
    destroy_handle(*handle);
    *handle = NULL;
    return 0;
}

/* Every access reads the value, and may then replace it or start or stop the stopwatch. */
struct access {
    void *old_value;
    const void *new_value;
    bool starts, stops;
    int refusal; /* the result for a level, if it cannot be done to one */
};

static const int64_t zero;

static void access_one(struct pvar_handle *handle, const struct access *access,
                       const struct counters *counters)
{
    int64_t counter = *(const int64_t *)address_at(counters, handle->variable->offset);
    int64_t value = handle->base + (handle->running ? counter : 0);
    if (access->old_value)
        memcpy(access->old_value, &value, sizeof value);
    if (access->new_value)
        memcpy(&value, access->new_value, sizeof value);
    handle->running = access->starts || (handle->running && !access->stops);
    handle->base = value - (handle->running ? counter : 0);
}

static int access_handle(struct pvar_session *session, struct pvar_handle *handle, struct access access)
{
    int error = check_handle(session, handle);
    if (!error && handle->variable->class == LEVEL)
        error = access.refusal;
    if (error)
        return error;
    struct counters counters;
    pthread_mutex_lock(&handles_lock);
    progress_read_counters(&counters);
    access_one(handle, &access, &counters);
    pthread_mutex_unlock(&handles_lock);
    return 0;
}

static int access_handle_or_all(struct pvar_session *session, struct pvar_handle *handle,
                                struct access access)
{
    if (handle != (void *)TN_T_PVAR_ALL_HANDLES)
        return access_handle(session, handle, access);
    int error = tool_check_handle(session, TOOL_PVAR_SESSION);
    if (error)
        return error;
    struct counters counters;
    pthread_mutex_lock(&handles_lock);
    progress_read_counters(&counters);
    for (struct link *link = session->handles.next; link != &session->handles; link = link->next) {
        struct pvar_handle *each = CONTAINER_OF(link, struct pvar_handle, link);
        if (each->variable->class == TOTAL)
            access_one(each, &access, &counters);
    }
    pthread_mutex_unlock(&handles_lock);
    return 0;
}

int api_t_pvar_start(struct pvar_session *session, struct pvar_handle *handle)
{
    return access_handle_or_all(session, handle,
                                (struct access){.starts = true, .refusal = TN_T_ERR_PVAR_NO_STARTSTOP});
}

int api_t_pvar_stop(struct pvar_session *session, struct pvar_handle *handle)
{
    return access_handle_or_all(session, handle,
                                (struct access){.stops = true, .refusal = TN_T_ERR_PVAR_NO_STARTSTOP});
}

int api_t_pvar_reset(struct pvar_session *session, struct pvar_handle *handle)
{
    return access_handle_or_all(session, handle,
                                (struct access){.new_value = &zero, .refusal = TN_T_ERR_PVAR_NO_WRITE});
}

int api_t_pvar_read(struct pvar_session *session, struct pvar_handle *handle, void *buf)
{
    return access_handle(session, handle, (struct access){.old_value = buf});
}

int api_t_pvar_readreset(struct pvar_session *session, struct pvar_handle *handle, void *buf)
{
    return access_handle(
        session, handle,
        (struct access){.old_value = buf, .new_value = &zero, .refusal = TN_T_ERR_PVAR_NO_WRITE});
}

int api_t_pvar_write(struct pvar_session *session, struct pvar_handle *handle, const void *buf)
{
    return access_handle(session, handle,
                         (struct access){.new_value = buf, .refusal = TN_T_ERR_PVAR_NO_WRITE});
}
