/* Converts strings, which in Fortran have a length and are padded with blanks. */
#include "front/fortran/arguments.h"

#include <string.h>

static size_t trimmed_length(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

char *string_from(const char *text, size_t length, bool keep_leading_blanks)
{
    length = trimmed_length(text, length);
    for (; !keep_leading_blanks && length && *text == ' '; length--)
        text++;
    return memcpy(NEW_ARRAY(char, length + 1), text, length);
}

char *string_room(int capacity)
{
    return NEW_ARRAY(char, larger(capacity, 0) + 1);
}

void string_to(char *to, size_t length, const char *text)
{
    size_t used = strnlen(text, length);
    memcpy(to, text, used);
    memset(to + used, ' ', length - used);
}

char **strings_from(const char *strings, size_t length, int count, int stride)
{
    char **list = NEW_ARRAY(char *, larger(count, 0) + 1);
    for (int i = 0; i < count; i++)
        list[i] = string_from(strings + length * stride * i, length, false);
    return list;
}

char **arguments_from(const char *strings, size_t length, int stride)
{
    if (is_sentinel(strings, sentinels.argv_null))
        return MPI_ARGV_NULL;
    int count = 0;
    while (trimmed_length(strings + length * stride * count, length))
        count++;
    return strings_from(strings, length, count, stride);
}

char ***argument_lists_from(const char *strings, size_t length, int count)
{
    if (is_sentinel(strings, sentinels.argvs_null))
        return MPI_ARGVS_NULL;
    char ***lists = NEW_ARRAY(char **, larger(count, 0) + 1);
    for (int command = 0; command < count; command++)
        lists[command] = arguments_from(strings + length * command, length, count);
    return lists;
}

void strings_free(char **strings)
{
    for (char **each = strings; each && *each; each++)
        free(*each);
    free(strings);
}

void string_lists_free(char ***lists)
{
    for (char ***each = lists; each && *each; each++)
        strings_free(*each);
    free(lists);
}
