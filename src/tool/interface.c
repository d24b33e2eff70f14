/* Starting and ending MPI_T, its enumerations and its categories. */
#include "tool/interface.h"

#include "api/bodies.h"
#include "base/memory.h"
#include "base/settings.h"
#include "comm/communicator.h"
#include "comm/session.h"

#include <stdio.h>
#include <string.h>

static pthread_mutex_t users_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int users;
static atomic_bool threaded;

static void define_all(void)
{
    cvars_define();
    events_define();
}

int api_t_init_thread(int required, int *provided)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!thread_level_name(required))
        return TN_T_ERR_INVALID;
    pthread_mutex_lock(&users_lock);
    int error = settings_load(false) ? TN_T_ERR_CANNOT_INIT : 0;
    if (!error) {
        pthread_once(&once, define_all);
        users++;
    }
    pthread_mutex_unlock(&users_lock);
    if (required == TN_THREAD_MULTIPLE)
        atomic_store(&threaded, true);
    *provided = required;
    return error;
}

int api_t_finalize(void)
{
    /* Callbacks may use MPI_T, so the last events are delivered while it is still initialized. */
    if (users == 1)
        events_finish();
    pthread_mutex_lock(&users_lock);
    int error = tool_check();
    if (!error)
        users--;
    pthread_mutex_unlock(&users_lock);
    return error;
}

bool tool_is_threaded(void)
{
    return atomic_load(&threaded) || comm_threads_expected();
}

int tool_check(void)
{
    return users > 0 ? 0 : TN_T_ERR_NOT_INITIALIZED;
}

void tool_register(struct object *object, enum tool_kind kind)
{
    object->flags = (uint8_t)kind;
    object_register(object, OBJECT_TOOL);
}

int tool_check_handle(const void *object, enum tool_kind kind)
{
    int error = tool_check();
    if (error ||
        (object && object != (void *)TN_T_PVAR_ALL_HANDLES && ((const struct object *)object)->flags == kind))
        return error;
    return kind == TOOL_PVAR_SESSION ? TN_T_ERR_INVALID_SESSION : TN_T_ERR_INVALID_HANDLE;
}

void tool_give_text(const char *text, char *buffer, int *length)
{
    if (length)
        *length = snprintf(buffer, buffer && *length > 0 ? *length : 0, "%s", text) + 1;
}

int catalog_check_index(const struct catalog *catalog, int index)
{
    int error = tool_check();
    return error || (index >= 0 && index < catalog->count) ? error : TN_T_ERR_INVALID_INDEX;
}

int catalog_get_num(const struct catalog *catalog, int *count)
{
    *count = catalog->count;
    return tool_check();
}

int catalog_get_index(const struct catalog *catalog, const char *name, int *index)
{
    int error = tool_check();
    for (int i = 0; !error && i < catalog->count; i++) {
        if (strcmp(catalog->name_of(i), name) == 0) {
            *index = i;
            return 0;
        }
    }
    return error ? error : TN_T_ERR_INVALID_NAME;
}

void tool_enum_define(struct tool_enum *enumeration, const char *name, const char *items)
{
    enumeration->name = name;
    enumeration->items = items;
    tool_register(&enumeration->object, TOOL_ENUM);
}

int tool_enum_size(const struct tool_enum *enumeration)
{
    int size = 1;
    for (const char *letter = enumeration->items; *letter; letter++)
        size += *letter == '|';
    return size;
}

int api_t_enum_get_info(struct tool_enum *enumtype, int *num, char *name, int *name_len)
{
    int error = tool_check_handle(enumtype, TOOL_ENUM);
    if (error)
        return error;
    tool_give(num, tool_enum_size(enumtype));
    tool_give_text(enumtype->name, name, name_len);
    return 0;
}

int api_t_enum_get_item(struct tool_enum *enumtype, int index, int *value, char *name, int *name_len)
{
    int error = tool_check_handle(enumtype, TOOL_ENUM);
    if (error)
        return error;
    char *item = setting_choice_at(enumtype->items, index);
    if (!item)
        return TN_T_ERR_INVALID_INDEX;
    tool_give(value, index);
    tool_give_text(item, name, name_len);
    free(item);
    return 0;
}

static const struct category {
    const char *name, *meaning;
    const struct catalog *members; /* all of them */
} categories[] = {
    {"settings", "The settings that TERN_* environment variables also give", &cvar_catalog},
    {"counters", "What this process has sent, queued and waited for", &pvar_catalog},
    {"events", "What happens to this process's communicators and messages", &event_catalog},
};

static const char *category_name(int index)
{
    return categories[index].name;
}

static const struct catalog category_catalog = {LENGTH_OF(categories), category_name};

static int member_count(int category, const struct catalog *catalog)
{
    return categories[category].members == catalog ? catalog->count : 0;
}

static int list_members(int category, const struct catalog *catalog, int capacity, int indices[])
{
    int error = catalog_check_index(&category_catalog, category);
    for (int i = 0; !error && i < capacity && i < member_count(category, catalog); i++)
        indices[i] = i;
    return error;
}

int api_t_category_get_num(int *num_cat)
{
    return catalog_get_num(&category_catalog, num_cat);
}

int api_t_category_get_index(const char *name, int *cat_index)
{
    return catalog_get_index(&category_catalog, name, cat_index);
}

int api_t_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                            int *num_cvars, int *num_pvars, int *num_categories)
{
    int error = catalog_check_index(&category_catalog, cat_index);
    if (error)
        return error;
    tool_give_text(categories[cat_index].name, name, name_len);
    tool_give_text(categories[cat_index].meaning, desc, desc_len);
    tool_give(num_cvars, member_count(cat_index, &cvar_catalog));
    tool_give(num_pvars, member_count(cat_index, &pvar_catalog));
    tool_give(num_categories, member_count(cat_index, &category_catalog));
    return 0;
}

int api_t_category_get_num_events(int cat_index, int *num_events)
{
    int error = catalog_check_index(&category_catalog, cat_index);
    if (!error)
        *num_events = member_count(cat_index, &event_catalog);
    return error;
}

int api_t_category_get_cvars(int cat_index, int len, int indices[])
{
    return list_members(cat_index, &cvar_catalog, len, indices);
}

int api_t_category_get_pvars(int cat_index, int len, int indices[])
{
    return list_members(cat_index, &pvar_catalog, len, indices);
}

int api_t_category_get_events(int cat_index, int len, int indices[])
{
    return list_members(cat_index, &event_catalog, len, indices);
}

int api_t_category_get_categories(int cat_index, int len, int indices[])
{
    return list_members(cat_index, &category_catalog, len, indices);
}

/* Categories never change. */
int api_t_category_changed(int *update_number)
{
    *update_number = 0;
    return tool_check();
}
