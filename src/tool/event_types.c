/* MPI_T's event types and their one source, and reading an event inside a callback. */
#include "api/bodies.h"
#include "base/clock.h"
#include "comm/info.h"
#include "datatype/datatype.h"
#include "tool/event.h"

static const struct {
    const char *name, *elements, *meaning;
} types[] = {
#define EVENT(name, elements, meaning) {#name, elements, meaning},
#include "base/events_table.h"
#undef EVENT
};

static struct tool_enum element_names[EVENT_TYPE_COUNT];

static const char *event_name(int index)
{
    return types[index].name;
}

static const char *source_name(UNUSED int index)
{
    return "process";
}

const struct catalog event_catalog = {EVENT_TYPE_COUNT, event_name};
static const struct catalog source_catalog = {EVENT_SOURCE + 1, source_name};

void events_define(void)
{
    for (int type = 0; type < EVENT_TYPE_COUNT; type++)
        tool_enum_define(&element_names[type], types[type].name, types[type].elements);
}

int api_t_source_get_num(int *num_sources)
{
    return catalog_get_num(&source_catalog, num_sources);
}

int api_t_source_get_info(int source_index, char *name, int *name_len, char *desc, int *desc_len,
                          int *ordering, int64_t *ticks_per_second, int64_t *max_ticks, struct info **info)
{
    int error = catalog_check_index(&source_catalog, source_index);
    if (error)
        return error;
    tool_give_text(source_name(source_index), name, name_len);
    tool_give_text("All threads of this process, timed by CLOCK_MONOTONIC", desc, desc_len);
    *ordering = TN_T_SOURCE_ORDERED;
    if (ticks_per_second)
        *ticks_per_second = SECOND;
    if (max_ticks)
        *max_ticks = INT64_MAX;
    if (info)
        *info = info_create();
    return 0;
}

int api_t_source_get_timestamp(int source_index, int64_t *timestamp)
{
    *timestamp = clock_now();
    return catalog_check_index(&source_catalog, source_index);
}

int api_t_event_get_num(int *num_events)
{
    return catalog_get_num(&event_catalog, num_events);
}

int api_t_event_get_index(const char *name, int *event_index)
{
    return catalog_get_index(&event_catalog, name, event_index);
}

int api_t_event_get_info(int event_index, char *name, int *name_len, int *verbosity,
                         struct datatype *array_of_datatypes[], int64_t array_of_displacements[],
                         int *num_elements, struct tool_enum **enumtype, struct info **info, char *desc,
                         int *desc_len, int *bind)
{
    int error = catalog_check_index(&event_catalog, event_index);
    if (error)
        return error;
    int count = tool_enum_size(&element_names[event_index]);
    for (int i = 0; num_elements && i < *num_elements && i < count; i++) {
        if (array_of_datatypes)
            array_of_datatypes[i] = datatype_predefined(TN_COUNT);
        if (array_of_displacements)
            array_of_displacements[i] = i * (int64_t)sizeof(int64_t);
    }
    tool_give(num_elements, count);
    tool_give_text(types[event_index].name, name, name_len);
    tool_give_text(types[event_index].meaning, desc, desc_len);
    *verbosity = TN_T_VERBOSITY_USER_BASIC;
    *enumtype = &element_names[event_index];
    *bind = TN_T_BIND_NO_OBJECT;
    if (info)
        *info = info_create();
    return 0;
}

static int element_count(const struct event_instance *instance)
{
    return tool_enum_size(&element_names[instance->event.type]);
}

int api_t_event_read(struct event_instance *event_instance, int element_index, void *buffer)
{
    int error = tool_check_handle(event_instance, TOOL_EVENT_INSTANCE);
    if (error)
        return error;
    if (element_index < 0 || element_index >= element_count(event_instance))
        return TN_T_ERR_INVALID_INDEX;
    memcpy(buffer, &event_instance->event.elements[element_index], sizeof(int64_t));
    return 0;
}

int api_t_event_copy(struct event_instance *event_instance, void *buffer)
{
    int error = tool_check_handle(event_instance, TOOL_EVENT_INSTANCE);
    if (!error)
        memcpy(buffer, event_instance->event.elements, element_count(event_instance) * sizeof(int64_t));
    return error;
}

int api_t_event_get_timestamp(struct event_instance *event_instance, int64_t *event_timestamp)
{
    int error = tool_check_handle(event_instance, TOOL_EVENT_INSTANCE);
    if (!error)
        *event_timestamp = event_instance->time;
    return error;
}

int api_t_event_get_source(struct event_instance *event_instance, int *source_index)
{
    *source_index = EVENT_SOURCE;
    return tool_check_handle(event_instance, TOOL_EVENT_INSTANCE);
}
