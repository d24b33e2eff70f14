/* Settings: one table feeds the environment, MPI_T, `tern info` and the docs. */
#pragma once

#include "base/compiler.h"

enum setting_kind {
    SETTING_SIZE,   /* bytes, with an optional K, M or G */
    SETTING_NUMBER, /* not negative */
    SETTING_SWITCH,
    SETTING_CHOICE,
    SETTING_TEXT
};

typedef int64_t SETTING_SIZE_TYPE;
typedef int64_t SETTING_NUMBER_TYPE;
typedef int64_t SETTING_SWITCH_TYPE;
typedef int64_t SETTING_CHOICE_TYPE;
typedef const char *SETTING_TEXT_TYPE;

struct settings {
#define SETTING(field, name, kind, initial, unit, meaning) SETTING_##kind##_TYPE field;
#include "base/settings_table.h"
#undef SETTING
};

/* Valid after `settings_load`. */
extern struct settings settings;

struct setting {
    const char *name; /* with TERN_ */
    enum setting_kind kind;
    const char *initial, *unit, *meaning;
    void *value;
    const char *origin; /* "default", "environment", or what `setting_assign` was told */
};

extern struct setting setting_table[];
extern const int setting_count;

/* Reads the environment and the tuning file, once. An invalid value returns MPI_ERR_ARG through `fail`; an
 * unknown TERN_* name gets a warning if `warn_of_unknown`. TERN_JOB_* variables are the launcher's and are
 * not settings. */
int settings_load(bool warn_of_unknown);

/* The setting of this name, or NULL. */
struct setting *setting_find(const char *name);

/* Sets a value from text as a user would type it, or fails with MPI_ERR_ARG and changes nothing. */
int setting_assign(struct setting *setting, const char *text, const char *origin);

/* The value as a user would type it. Free the result. */
char *setting_format(const struct setting *setting);

/* The word at `position` in "a|b|c", to be freed, or NULL. */
char *setting_choice_at(const char *choices, int64_t position);

/* A number that is not negative, or with `with_suffix` a size such as 64K; -1 if the word is neither. */
int64_t setting_parse_number(const char *word, bool with_suffix);
