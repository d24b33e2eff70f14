/* What the parts of MPI_T share. Its calls work at any time, return MPI_T_ERR_ codes and raise no errors. */
#pragma once

#include "base/object.h"

/* Every handle of MPI_T names an OBJECT_TOOL, whose `flags` are one of these. */
enum tool_kind {
    TOOL_ENUM = 1,
    TOOL_CVAR_HANDLE,
    TOOL_PVAR_SESSION,
    TOOL_PVAR_HANDLE,
    TOOL_EVENT_REGISTRATION,
    TOOL_EVENT_INSTANCE
};

struct tool_enum {
    struct object object;
    const char *name;
    const char *items; /* as in "off|on"; an item's value is its position */
};

/* Control variables, performance variables, event types or categories. */
struct catalog {
    int count;
    const char *(*name_of)(int index);
};

extern const struct catalog cvar_catalog, pvar_catalog, event_catalog;

void tool_register(struct object *object, enum tool_kind kind);
void tool_enum_define(struct tool_enum *enumeration, const char *name, const char *items);
int tool_enum_size(const struct tool_enum *enumeration);

/* Each of these first checks that MPI_T is initialized. */
int tool_check(void);
int tool_check_handle(const void *object, enum tool_kind kind);
int catalog_check_index(const struct catalog *catalog, int index);
int catalog_get_num(const struct catalog *catalog, int *count);
int catalog_get_index(const struct catalog *catalog, const char *name, int *index);

/* Returns a text by MPI_T's convention, in which the buffer and its length are optional. */
void tool_give_text(const char *text, char *buffer, int *length);

/* Sets an optional result. */
static inline void tool_give(int *result, int value)
{
    if (result)
        *result = value;
}

/* Whether the program or the tool has asked for MPI_THREAD_MULTIPLE. */
bool tool_is_threaded(void);

/* The first MPI_T_init_thread calls the first two, and every last MPI_T_finalize the third. */
void cvars_define(void);
void events_define(void);
void events_finish(void);
