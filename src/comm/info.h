/* Info objects, for those who read hints. A NULL info has no keys. */
#pragma once

#include "base/object.h"

struct info {
    struct object object;
    int count, capacity;
    struct info_entry {
        char *key, *value;
    } * entries; /* in the order in which the keys were first set */
};

/* MPI_INFO_ENV */
extern struct info info_environment;

struct info *info_create(void);
struct info *info_copy(const struct info *info);
void info_free(struct info *info);
void info_set(struct info *info, const char *key, const char *value);

/* Adds the keys about kinds of memory to what a `get_info` call reports. `hints` are the user's. */
void info_report_memory_kinds(struct info *report, const struct info *hints);

/* The value, valid until the key is set again, or NULL. */
const char *info_get(const struct info *info, const char *key);

/* A hint that is missing or malformed gives `otherwise`. Case and surrounding spaces do not matter. */
bool info_get_switch(const struct info *info, const char *key, bool otherwise);
int64_t info_get_number(const struct info *info, const char *key, int64_t otherwise);

/* Hands over a text as MPI_Info_get_string does: `capacity` comes in as the buffer's size, which may be zero,
 * and leaves as the size that the whole text needs. */
int info_give_text(const char *text, char *buffer, int *capacity);
