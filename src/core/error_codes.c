/* The classes and texts of error codes, predefined and added. All of it works before MPI_Init. */
#include "core/error_codes.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const struct predefined_class {
    int code;
    const char *name, *meaning;
} predefined[] = {
#define CLASS(name, meaning) {TN_##name, "MPI_" #name, meaning},
#include "core/error_classes_table.h"
#undef CLASS
};

enum {
    FIRST_ADDED = TN_ERR_LASTCODE + 1
};

struct added_code {
    int error_class; /* itself for a class; 0 once it is removed */
    int code_count;  /* of a class */
    char *text;
};

static pthread_mutex_t added_lock = PTHREAD_MUTEX_INITIALIZER;
static struct added_code *added;
static int added_count, added_capacity;

struct attribute_value error_code_last_used = {ATTRIBUTE_INT, TN_ERR_LASTCODE, TN_ERR_LASTCODE};

static const struct predefined_class *find_predefined(int code)
{
    for (int i = 0; i < LENGTH_OF(predefined); i++)
        if (predefined[i].code == code)
            return &predefined[i];
    return NULL;
}

static struct added_code *find_added(int code)
{
    bool exists =
        code >= FIRST_ADDED && code - FIRST_ADDED < added_count && added[code - FIRST_ADDED].error_class;
    return exists ? &added[code - FIRST_ADDED] : NULL;
}

static int unlock_with(int result)
{
    pthread_mutex_unlock(&added_lock);
    return result;
}

static int refuse_unknown(int code)
{
    return fail(TN_ERR_ARG, "%d is not an error code", code);
}

const char *error_code_name(int code)
{
    const struct predefined_class *known = find_predefined(code);
    return known ? known->name : NULL;
}

bool error_code_describe(int code, char *text)
{
    const struct predefined_class *known = find_predefined(code);
    if (known) {
        const char *cause = failure_text(code);
        snprintf(text, TN_MAX_ERROR_STRING, "%s%s%s", known->meaning, cause ? ": " : "", cause ? cause : "");
        return true;
    }
    pthread_mutex_lock(&added_lock);
    const struct added_code *entry = find_added(code);
    snprintf(text, TN_MAX_ERROR_STRING, "%s", entry && entry->text ? entry->text : "");
    return unlock_with(entry != NULL);
}

int api_error_string(int errorcode, char *string, int *resultlen)
{
    if (!error_code_describe(errorcode, string))
        return refuse_unknown(errorcode);
    *resultlen = (int)strlen(string);
    return 0;
}

int api_error_class(int errorcode, int *errorclass)
{
    pthread_mutex_lock(&added_lock);
    const struct added_code *entry = find_added(errorcode);
    if (!entry && !find_predefined(errorcode))
        return unlock_with(refuse_unknown(errorcode));
    *errorclass = entry ? entry->error_class : errorcode;
    return unlock_with(0);
}

static void set_last_used(int code)
{
    error_code_last_used.narrow = code;
    error_code_last_used.wide = code;
}

static int add_code(int error_class)
{
    if (added_count == added_capacity) {
        added_capacity = 2 * added_capacity + 8;
        added = reallocate(added, added_capacity * sizeof *added);
    }
    added[added_count] = (struct added_code){.error_class = error_class};
    return FIRST_ADDED + added_count++;
}

int api_add_error_class(int *errorclass)
{
    pthread_mutex_lock(&added_lock);
    *errorclass = add_code(FIRST_ADDED + added_count);
    set_last_used(*errorclass);
    return unlock_with(0);
}

int api_add_error_code(int errorclass, int *errorcode)
{
    pthread_mutex_lock(&added_lock);
    struct added_code *entry = find_added(errorclass);
    if (entry ? entry->error_class != errorclass : errorclass == TN_SUCCESS || !find_predefined(errorclass))
        return unlock_with(fail(TN_ERR_ARG, "%d is not an error class", errorclass));
    if (entry)
        entry->code_count++;
    *errorcode = add_code(errorclass);
    return unlock_with(0);
}

static int refuse_not_added(int code)
{
    return fail(TN_ERR_ARG, "%d is not a code from MPI_Add_error_class or MPI_Add_error_code", code);
}

int api_add_error_string(int errorcode, const char *string)
{
    if (strlen(string) >= TN_MAX_ERROR_STRING)
        return fail(TN_ERR_ARG, "the string has %zu characters; the limit is %d", strlen(string),
                    TN_MAX_ERROR_STRING - 1);
    pthread_mutex_lock(&added_lock);
    struct added_code *entry = find_added(errorcode);
    if (!entry)
        return unlock_with(refuse_not_added(errorcode));
    free(entry->text);
    entry->text = copy_of_text(string);
    return unlock_with(0);
}

int api_remove_error_string(int errorcode)
{
    pthread_mutex_lock(&added_lock);
    struct added_code *entry = find_added(errorcode);
    if (!entry)
        return unlock_with(refuse_not_added(errorcode));
    if (!entry->text)
        return unlock_with(fail(TN_ERR_ARG, "error code %d has no string", errorcode));
    free(entry->text);
    entry->text = NULL;
    return unlock_with(0);
}

static int highest_class(int from)
{
    int code = from;
    while (code >= FIRST_ADDED && added[code - FIRST_ADDED].error_class != code)
        code--;
    return code;
}

static int remove_code(int code, bool is_class)
{
    struct added_code *entry = find_added(code);
    if (!entry)
        return refuse_not_added(code);
    if ((entry->error_class == code) != is_class)
        return fail(TN_ERR_ARG, "%d must be removed with MPI_Remove_error_%s", code,
                    is_class ? "code" : "class");
    if (entry->text)
        return fail(TN_ERR_ARG, "%d still has a string; call MPI_Remove_error_string first", code);
    if (entry->code_count)
        return fail(TN_ERR_ARG, "class %d still has %d codes; remove them first", code, entry->code_count);
    struct added_code *its_class = find_added(entry->error_class);
    if (its_class && !is_class)
        its_class->code_count--;
    entry->error_class = 0;
    set_last_used(highest_class(error_code_last_used.narrow));
    while (added_count > 0 && !added[added_count - 1].error_class)
        added_count--;
    return 0;
}

int api_remove_error_code(int errorcode)
{
    pthread_mutex_lock(&added_lock);
    return unlock_with(remove_code(errorcode, false));
}

int api_remove_error_class(int errorclass)
{
    pthread_mutex_lock(&added_lock);
    return unlock_with(remove_code(errorclass, true));
}
