/* Lists of texts, and reading and quoting words. */
#include "mpiexec/texts.h"

#include "base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

void texts_adopt(struct texts *texts, char *text)
{
    texts->items = reallocate(texts->items, (texts->count + 2) * (int64_t)sizeof(char *));
    texts->items[texts->count++] = text;
    texts->items[texts->count] = NULL;
}

void texts_add(struct texts *texts, const char *text)
{
    texts_adopt(texts, copy_of_text(text));
}

void texts_add_all(struct texts *texts, char *const *items)
{
    for (; items && *items; items++)
        texts_add(texts, *items);
}

void texts_add_words(struct texts *texts, const char *words)
{
    static const char blanks[] = " \t\r\n\v\f";
    for (words += strspn(words, blanks); *words; words += strspn(words, blanks)) {
        int length = (int)strcspn(words, blanks);
        texts_adopt(texts, format_text("%.*s", length, words));
        words += length;
    }
}

void texts_add_from_frame(struct texts *texts, struct frame *frame)
{
    char **items = frame_get_list(frame);
    texts_add_all(texts, items);
    free(items);
}

void texts_free(struct texts *texts)
{
    for (int i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (struct texts){0};
}

void texts_export(const struct texts *variables)
{
    for (int i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
}

bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

int positive_number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && value <= INT_MAX ? (int)value : 0;
}

char *quoted_for_shell(const char *text)
{
    bool plain = *text;
    for (const char *letter = text; *letter; letter++)
        plain &= isalnum((unsigned char)*letter) || strchr("/._-+:=,", *letter);
    if (plain)
        return copy_of_text(text);
    char *quoted = allocate(4 * (int64_t)strlen(text) + 3);
    char *end = stpcpy(quoted, "'");
    for (; *text; text++)
        end = stpcpy(end, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
    memcpy(end, "'", 2);
    return quoted;
}
