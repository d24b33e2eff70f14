/* Info objects, for those who read hints. A NULL info has no keys. */
#pragma once

#include "base/compiler.h"

struct info;

struct info *info_create(void);
struct info *info_copy(const struct info *info);
void info_free(struct info *info);
void info_set(struct info *info, const char *key, const char *value);

/* The value, valid until the key is set again, or NULL. */
const char *info_get(const struct info *info, const char *key);

/* A hint that is missing or malformed gives `otherwise`. Case and surrounding spaces do not matter. */
bool info_get_switch(const struct info *info, const char *key, bool otherwise);
int64_t info_get_number(const struct info *info, const char *key, int64_t otherwise);
