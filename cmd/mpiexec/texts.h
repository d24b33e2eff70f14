/* Lists of texts, as for arguments and environments, and numbers in texts. */
#pragma once

#include "boot/frame.h"

/* Owns its items, which end with NULL. All zeros is an empty list, whose `items` is NULL. */
struct texts {
    char **items;
    int count;
};

/* `texts_adopt` takes over a text from the heap; the others copy. */
void texts_adopt(struct texts *texts, char *text);
void texts_add(struct texts *texts, const char *text);
void texts_add_all(struct texts *texts, char *const *items);
void texts_add_words(struct texts *texts, const char *words);
void texts_add_from_frame(struct texts *texts, struct frame *frame);
void texts_free(struct texts *texts);

/* Puts each NAME=VALUE into the environment, which keeps pointing to it. */
void texts_export(const struct texts *variables);

bool starts_with(const char *text, const char *start);

/* The whole text as a number from 1 to INT_MAX, or else 0. */
int positive_number(const char *text);

/* One word for a POSIX shell. Free the result. */
char *quoted_for_shell(const char *text);
