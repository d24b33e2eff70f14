/* Reads and checks settings. Case and surrounding spaces never matter, except in free text. */
#include "base/settings.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "base/tuning.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct settings settings;

struct setting setting_table[] = {
#define SETTING(field, name, kind, initial, unit, meaning)                                                   \
    {"TERN_" #name, SETTING_##kind, initial, unit, meaning, &settings.field, NULL},
#include "base/settings_table.h"
#undef SETTING
};

const int setting_count = LENGTH_OF(setting_table);

static const char size_suffixes[] = "KMG";

struct setting *setting_find(const char *name)
{
    for (int i = 0; i < setting_count; i++)
        if (strcmp(setting_table[i].name, name) == 0)
            return &setting_table[i];
    return NULL;
}

char *setting_choice_at(const char *choices, int64_t position)
{
    if (position < 0)
        return NULL;
    for (; position > 0; position--) {
        choices = strchr(choices, '|');
        if (!choices)
            return NULL;
        choices++;
    }
    return format_text("%.*s", (int)strcspn(choices, "|"), choices);
}

static int64_t position_among(const char *choices, const char *word)
{
    char *choice;
    for (int64_t position = 0; (choice = setting_choice_at(choices, position)); position++) {
        bool same = strcasecmp(choice, word) == 0;
        free(choice);
        if (same)
            return position;
    }
    return -1;
}

/* These return -1 for text that is not valid. */

static int64_t parse_switch(const char *word)
{
    int64_t position = position_among("off|on|0|1|no|yes|false|true", word);
    return position < 0 ? -1 : position % 2;
}

int64_t setting_parse_number(const char *word, bool with_suffix)
{
    if (!isdigit((unsigned char)word[0]))
        return -1;
    char *rest;
    errno = 0;
    int64_t number = strtoll(word, &rest, 10);
    if (errno)
        return -1;
    if (!with_suffix)
        return *rest ? -1 : number;
    rest += strspn(rest, " ");
    const char *suffix = *rest ? strchr(size_suffixes, toupper((unsigned char)*rest)) : NULL;
    int shift = suffix ? 10 * (int)(suffix - size_suffixes + 1) : 0;
    if (position_among(suffix ? "|B|iB" : "|B", suffix ? rest + 1 : rest) < 0 || number > INT64_MAX >> shift)
        return -1;
    return number << shift;
}

static int refuse(const struct setting *setting, const char *word)
{
    const char *wanted = setting->kind == SETTING_SIZE     ? "a number of bytes, such as 4096, 64K or 2M"
                         : setting->kind == SETTING_NUMBER ? "a whole number that is not negative"
                                                           : setting->unit;
    return fail(TN_ERR_ARG, "%s=%s is not valid: it takes %s (the default is %s)", setting->name, word,
                wanted, setting->initial);
}

static char *trimmed(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    int length = (int)strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return format_text("%.*s", length, text);
}

int setting_assign(struct setting *setting, const char *text, const char *origin)
{
    char *word = trimmed(text);
    if (setting->kind == SETTING_TEXT) {
        free(*(char **)setting->value);
        *(char **)setting->value = word;
        setting->origin = origin;
        return 0;
    }
    int64_t number = setting->kind == SETTING_SWITCH ? parse_switch(word)
                     : setting->kind == SETTING_CHOICE
                         ? position_among(setting->unit, word)
                         : setting_parse_number(word, setting->kind == SETTING_SIZE);
    int error = number < 0 ? refuse(setting, word) : 0;
    free(word);
    if (!error) {
        *(int64_t *)setting->value = number;
        setting->origin = origin;
    }
    return error;
}

char *setting_format(const struct setting *setting)
{
    if (setting->kind == SETTING_TEXT)
        return copy_of_text(*(char **)setting->value);
    int64_t number = *(int64_t *)setting->value;
    if (setting->kind == SETTING_SWITCH)
        return copy_of_text(number ? "on" : "off");
    if (setting->kind == SETTING_CHOICE)
        return setting_choice_at(setting->unit, number);
    for (int power = 3; setting->kind == SETTING_SIZE && number && power > 0; power--)
        if (number % (INT64_C(1) << 10 * power) == 0)
            return format_text("%" PRId64 "%c", number >> 10 * power, size_suffixes[power - 1]);
    return format_text("%" PRId64, number);
}

static void warn_if_unknown(const char *variable)
{
    if (strncasecmp(variable, "TERN_", 5) != 0 || strncmp(variable, "TERN_JOB_", 9) == 0)
        return;
    char *name = format_text("%.*s", (int)strcspn(variable, "="), variable);
    if (!setting_find(name)) {
        const char *nearest = setting_table[0].name;
        for (int i = 1; i < setting_count; i++)
            if (spelling_distance(name, setting_table[i].name) < spelling_distance(name, nearest))
                nearest = setting_table[i].name;
        warn("%s is not a setting and is ignored; did you mean %s? `tern info` lists them all", name,
             nearest);
    }
    free(name);
}

int settings_load(bool warn_of_unknown)
{
    static bool loaded;
    if (loaded)
        return 0;
    for (int i = 0; i < setting_count; i++)
        setting_assign(&setting_table[i], setting_table[i].initial, "default");
    for (char **variable = environ; warn_of_unknown && *variable; variable++)
        warn_if_unknown(*variable);
    for (int i = 0; i < setting_count; i++) {
        const char *text = getenv(setting_table[i].name);
        int error = text && *text ? setting_assign(&setting_table[i], text, "environment") : 0;
        if (error)
            return error;
    }
    tuning_load();
    loaded = true;
    return 0;
}
