/* The Fortran library calls the C functions, so that a profiling tool sees each call once. Callbacks and
 * attribute values work differently in Fortran, so it says beforehand that the next such call is its own. */
#pragma once

#include <stdint.h>

enum language {
    LANGUAGE_C,
    LANGUAGE_FORTRAN,
    LANGUAGE_OLD_FORTRAN /* the attribute calls of MPI 1, whose values are default integers */
};

/* Holds for this thread until it is called again. `key` is the call's first callback, or else its keyval,
 * so that what a tool does in between is still taken for C. */
__attribute__((visibility("default"))) void tern_announce_language(enum language language, uintptr_t key);

/* Raises an error that a binding found, on MPI_COMM_SELF. The class is the core's, and the result the ABI's.
 */
__attribute__((visibility("default"))) int tern_refuse(const char *call, int error_class, const char *text);
