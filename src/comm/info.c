/* Info objects. All of it works before MPI_Init and after MPI_Finalize. */
#include "comm/info.h"

#include "api/bodies.h"
#include "base/error.h"
#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Orders the calls of threads that share an object. Hints are read without it: a user who changes an object
 * while another call is reading it cannot know which hints that call got. */
static pthread_mutex_t info_lock = PTHREAD_MUTEX_INITIALIZER;

struct info *info_create(void)
{
    struct info *info = NEW(struct info);
    object_register(&info->object, OBJECT_INFO);
    return info;
}

static void append(struct info *info, const char *key, const char *value)
{
    if (info->count == info->capacity) {
        info->capacity = 2 * info->capacity + 8;
        info->entries = reallocate(info->entries, info->capacity * sizeof *info->entries);
    }
    info->entries[info->count++] = (struct info_entry){copy_of_text(key), copy_of_text(value)};
}

struct info *info_copy(const struct info *info)
{
    struct info *copy = info_create();
    for (int i = 0; info && i < info->count; i++)
        append(copy, info->entries[i].key, info->entries[i].value);
    return copy;
}

void info_free(struct info *info)
{
    if (!info)
        return;
    object_unregister(&info->object);
    for (int i = 0; i < info->count; i++) {
        free(info->entries[i].key);
        free(info->entries[i].value);
    }
    free(info->entries);
    free(info);
}

static struct info_entry *find(const struct info *info, const char *key)
{
    for (int i = 0; info && i < info->count; i++)
        if (strcmp(info->entries[i].key, key) == 0)
            return &info->entries[i];
    return NULL;
}

void info_set(struct info *info, const char *key, const char *value)
{
    struct info_entry *entry = find(info, key);
    if (!entry) {
        append(info, key, value);
        return;
    }
    char *old = entry->value;
    entry->value = copy_of_text(value);
    free(old);
}

const char *info_get(const struct info *info, const char *key)
{
    const struct info_entry *entry = find(info, key);
    return entry ? entry->value : NULL;
}

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool is_word(const char *text, const char *word)
{
    const char *start = skip_spaces(text);
    return strncasecmp(start, word, strlen(word)) == 0 && !*skip_spaces(start + strlen(word));
}

bool info_get_switch(const struct info *info, const char *key, bool otherwise)
{
    const char *value = info_get(info, key);
    return value && (is_word(value, "true") || is_word(value, "false")) ? is_word(value, "true") : otherwise;
}

int64_t info_get_number(const struct info *info, const char *key, int64_t otherwise)
{
    const char *value = info_get(info, key);
    if (!value)
        return otherwise;
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    return end == value || errno || *skip_spaces(end) ? otherwise : number;
}

int info_give_text(const char *text, char *buffer, int *capacity)
{
    if (*capacity < 0 || (*capacity > 0 && !buffer))
        return fail(TN_ERR_ARG, "the buffer's length is %d%s", *capacity, buffer ? "" : " and it is NULL");
    *capacity = snprintf(buffer, *capacity, "%s", text) + 1;
    return 0;
}

static int check_object(const struct info *info)
{
    return info ? 0 : fail(TN_ERR_INFO, "the info object is MPI_INFO_NULL");
}

static int check_key(const struct info *info, const char *key)
{
    if (info && (!key[0] || strlen(key) >= TN_MAX_INFO_KEY))
        return fail(TN_ERR_INFO_KEY, "the key has %zu characters; it needs 1 to %d", strlen(key),
                    TN_MAX_INFO_KEY - 1);
    return check_object(info);
}

int api_info_create(struct info **info)
{
    *info = info_create();
    return 0;
}

int api_info_dup(struct info *info, struct info **newinfo)
{
    pthread_mutex_lock(&info_lock);
    *newinfo = info ? info_copy(info) : NULL;
    pthread_mutex_unlock(&info_lock);
    return check_object(info);
}

int api_info_free(struct info **info)
{
    if (*info == &info_environment)
        return fail(TN_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    int error = check_object(*info);
    info_free(*info);
    *info = NULL;
    return error;
}

int api_info_set(struct info *info, const char *key, const char *value)
{
    int error = check_key(info, key);
    if (error)
        return error;
    if (strlen(value) > TN_MAX_INFO_VAL)
        return fail(TN_ERR_INFO_VALUE, "the value of \"%s\" has %zu characters; the limit is %d", key,
                    strlen(value), TN_MAX_INFO_VAL);
    pthread_mutex_lock(&info_lock);
    info_set(info, key, value);
    pthread_mutex_unlock(&info_lock);
    return 0;
}

int api_info_delete(struct info *info, const char *key)
{
    int error = check_key(info, key);
    if (error)
        return error;
    pthread_mutex_lock(&info_lock);
    struct info_entry *entry = find(info, key);
    if (entry) {
        free(entry->key);
        free(entry->value);
        info->count--;
        memmove(entry, entry + 1, (info->entries + info->count - entry) * sizeof *entry);
    }
    pthread_mutex_unlock(&info_lock);
    return entry ? 0 : fail(TN_ERR_INFO_NOKEY, "the info object has no key \"%s\"", key);
}

int api_info_get_string(struct info *info, const char *key, int *buflen, char *value, int *flag)
{
    int error = check_key(info, key);
    if (error)
        return error;
    pthread_mutex_lock(&info_lock);
    const char *text = info_get(info, key);
    *flag = text != NULL;
    if (text)
        error = info_give_text(text, value, buflen);
    pthread_mutex_unlock(&info_lock);
    return error;
}

int api_info_get(struct info *info, const char *key, int valuelen, char *value, int *flag)
{
    if (valuelen < 0)
        return fail(TN_ERR_ARG, "valuelen %d is negative", valuelen);
    int capacity = (int)smaller(valuelen, TN_MAX_INFO_VAL) + 1;
    return api_info_get_string(info, key, &capacity, value, flag);
}

int api_info_get_valuelen(struct info *info, const char *key, int *valuelen, int *flag)
{
    int capacity = 0;
    int error = api_info_get_string(info, key, &capacity, NULL, flag);
    if (capacity)
        *valuelen = capacity - 1;
    return error;
}

int api_info_get_nkeys(struct info *info, int *nkeys)
{
    pthread_mutex_lock(&info_lock);
    *nkeys = info ? info->count : 0;
    pthread_mutex_unlock(&info_lock);
    return check_object(info);
}

int api_info_get_nthkey(struct info *info, int n, char *key)
{
    if (!info)
        return check_object(info);
    pthread_mutex_lock(&info_lock);
    int count = info->count;
    bool exists = n >= 0 && n < count;
    if (exists)
        snprintf(key, TN_MAX_INFO_KEY, "%s", info->entries[n].key);
    pthread_mutex_unlock(&info_lock);
    return exists ? 0 : fail(TN_ERR_ARG, "there is no key %d in an info object of %d", n, count);
}
