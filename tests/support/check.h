/* Assertions and seeded random numbers for the C tests. A failed check prints its place and values and exits
 * with status 1, which ends the whole job. Only CHECK_CLASS needs mpi.h. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, "%s is false", #condition))

/* For integers, and for handles and pointers. */
#define CHECK_EQUAL(actual, expected)                                                                        \
    check_equal((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)

#define CHECK_STRING(actual, expected) check_string(actual, expected, #actual, __FILE__, __LINE__)

/* The call returns an error code of this class. Its error handler must be MPI_ERRORS_RETURN. */
#define CHECK_CLASS(call, expected)                                                                          \
    do {                                                                                                     \
        int class_of_code = -1;                                                                              \
        MPI_Error_class(call, &class_of_code);                                                               \
        check_equal(class_of_code, expected, "the error class of " #call, __FILE__, __LINE__);               \
    } while (0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

__attribute__((noreturn, format(printf, 3, 4))) static inline void check_failed(const char *file, int line,
                                                                                const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s\n", file, line, text);
    fflush(NULL);
    _exit(1);
}

static inline void check_equal(int64_t actual, int64_t expected, const char *what, const char *file, int line)
{
    if (actual != expected)
        check_failed(file, line, "%s is %lld, not %lld", what, (long long)actual, (long long)expected);
}

static inline void check_string(const char *actual, const char *expected, const char *what, const char *file,
                                int line)
{
    if (strcmp(actual, expected) != 0)
        check_failed(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

/* SplitMix64. The state is the seed: ranks that start from the same one draw the same numbers. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15U;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

/* A number from 0 to `limit` - 1. */
static inline int random_below(uint64_t *state, int limit)
{
    return (int)(random_next(state) % (uint64_t)limit);
}
