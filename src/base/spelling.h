/* For suggesting the name that a user meant. */
#pragma once

/* How unlike `typed` is to `name`, whatever their case. Letters left out count least, so that a name that
 * was cut short finds its whole. */
int spelling_distance(const char *typed, const char *name);
