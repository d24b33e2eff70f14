/* Converts Fortran's arguments for the C functions (X_from), and their results for Fortran (X_to). */
#pragma once

#include "abi.h"
#include "front/fortran/indices.h"
#include "front/fortran/sentinels.h"
#include "front/language.h"
#include "front/scratch.h"

static UNUSED void *buffer_from(void *buffer)
{
    if (unlikely(is_sentinel(buffer, sentinels.in_place)))
        return MPI_IN_PLACE;
    if (unlikely(is_sentinel(buffer, sentinels.buffer_automatic)))
        return MPI_BUFFER_AUTOMATIC;
    return unlikely(is_sentinel(buffer, sentinels.bottom)) ? MPI_BOTTOM : buffer;
}

static UNUSED MPI_Status *status_from(void *status)
{
    bool is_ignored =
        is_sentinel(status, sentinels.status_ignore) || is_sentinel(status, sentinels.statuses_ignore);
    return likely(is_ignored) ? MPI_STATUS_IGNORE : status;
}

void detached_to(void **buffer);
int *weights_from(int *weights);
int *errcodes_from(int *errcodes);
user_function conversion_from(user_function function);

/* What the lengths of arrays depend on. */
int peers_of(MPI_Comm comm);
bool is_root(MPI_Comm comm, int root);

struct degrees {
    int in, out;
};

struct degrees degrees_of(MPI_Comm comm);

/* These two return memory to free. */
char *string_from(const char *text, size_t length, bool keep_leading_blanks);
char *string_room(int capacity);
void string_to(char *to, size_t length, const char *text);

/* NULL-terminated lists made from arrays of strings, of which every `stride`th one is taken. Arguments end at
 * a blank string. */
char **strings_from(const char *strings, size_t length, int count, int stride);
char **arguments_from(const char *strings, size_t length, int stride);
char ***argument_lists_from(const char *strings, size_t length, int count);
void strings_free(char **strings);
void string_lists_free(char ***lists);
