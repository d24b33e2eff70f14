/* MPI_T's control variables are the settings. They may be written until MPI first starts, which reads them.
 */
#include "api/bodies.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "datatype/datatype.h"
#include "tool/interface.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
#define SETTING(field, name, kind, initial, unit, meaning) CVAR_##name,
#include "base/settings_table.h"
#undef SETTING
    CVAR_COUNT,
    TEXT_CAPACITY = 4096
};

struct cvar_handle {
    struct object object;
    int index;
};

static struct tool_enum choices[CVAR_COUNT];
static pthread_mutex_t values_lock = PTHREAD_MUTEX_INITIALIZER;
/* What a variable says about itself must never change, so this is decided once. */
static int scope_of_all;

static const char *cvar_name(int index)
{
    return setting_table[index].name;
}

const struct catalog cvar_catalog = {CVAR_COUNT, cvar_name};

static bool mpi_has_started(void)
{
    return job.size > 0;
}

void cvars_define(void)
{
    scope_of_all = mpi_has_started() ? TN_T_SCOPE_READONLY : TN_T_SCOPE_ALL_EQ;
    for (int i = 0; i < CVAR_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (setting->kind == SETTING_CHOICE || setting->kind == SETTING_SWITCH)
            tool_enum_define(&choices[i], setting->name,
                             setting->kind == SETTING_CHOICE ? setting->unit : "off|on");
    }
}

static int type_of(int index)
{
    return choices[index].items ? TN_INT : setting_table[index].kind == SETTING_TEXT ? TN_CHAR : TN_COUNT;
}

int api_t_cvar_get_num(int *num_cvar)
{
    return catalog_get_num(&cvar_catalog, num_cvar);
}

int api_t_cvar_get_index(const char *name, int *cvar_index)
{
    return catalog_get_index(&cvar_catalog, name, cvar_index);
}

int api_t_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity, struct datatype **datatype,
                        struct tool_enum **enumtype, char *desc, int *desc_len, int *bind, int *scope)
{
    int error = catalog_check_index(&cvar_catalog, cvar_index);
    if (error)
        return error;
    const struct setting *setting = &setting_table[cvar_index];
    char *description = format_text("%s (%s)", setting->meaning, setting->unit);
    tool_give_text(setting->name, name, name_len);
    tool_give_text(description, desc, desc_len);
    free(description);
    *verbosity = TN_T_VERBOSITY_USER_BASIC;
    *datatype = datatype_predefined(type_of(cvar_index));
    *enumtype = choices[cvar_index].items ? &choices[cvar_index] : NULL;
    *bind = TN_T_BIND_NO_OBJECT;
    *scope = scope_of_all;
    return 0;
}

int api_t_cvar_handle_alloc(int cvar_index, UNUSED struct bound_object obj_handle,
                            struct cvar_handle **handle, int *count)
{
    int error = catalog_check_index(&cvar_catalog, cvar_index);
    if (error)
        return error;
    *handle = NEW(struct cvar_handle);
    (*handle)->index = cvar_index;
    tool_register(&(*handle)->object, TOOL_CVAR_HANDLE);
    *count = type_of(cvar_index) == TN_CHAR ? TEXT_CAPACITY : 1;
    return 0;
}

int api_t_cvar_handle_free(struct cvar_handle **handle)
{
    int error = tool_check_handle(*handle, TOOL_CVAR_HANDLE);
    if (error)
        return error;
    object_unregister(&(*handle)->object);
    free(*handle);
    *handle = NULL;
    return 0;
}

int api_t_cvar_read(struct cvar_handle *handle, void *buf)
{
    int error = tool_check_handle(handle, TOOL_CVAR_HANDLE);
    if (error)
        return error;
    const void *value = setting_table[handle->index].value;
    pthread_mutex_lock(&values_lock);
    if (type_of(handle->index) == TN_CHAR)
        snprintf(buf, TEXT_CAPACITY, "%s", *(const char *const *)value);
    else if (type_of(handle->index) == TN_INT)
        *(int *)buf = (int)*(const int64_t *)value;
    else
        *(int64_t *)buf = *(const int64_t *)value;
    pthread_mutex_unlock(&values_lock);
    return 0;
}

/* The value as a user would type it, or NULL. Free the result. */
static char *text_of(int index, const void *value)
{
    if (type_of(index) == TN_CHAR)
        return format_text("%.*s", TEXT_CAPACITY - 1, (const char *)value);
    if (type_of(index) == TN_INT)
        return setting_choice_at(choices[index].items, *(const int *)value);
    return format_text("%" PRId64, *(const int64_t *)value);
}

int api_t_cvar_write(struct cvar_handle *handle, const void *buf)
{
    int error = tool_check_handle(handle, TOOL_CVAR_HANDLE);
    if (error)
        return error;
    if (mpi_has_started())
        return TN_T_ERR_CVAR_SET_NEVER;
    char *text = text_of(handle->index, buf);
    pthread_mutex_lock(&values_lock);
    if (!text || setting_assign(&setting_table[handle->index], text, "MPI_T"))
        error = TN_T_ERR_INVALID;
    pthread_mutex_unlock(&values_lock);
    free(text);
    return error;
}
