/* What every file of a front starts with. These files are compiled once for each ABI, with that ABI's mpi.h,
 * abi.h and translation.h on the include path. A function named X_in turns a user's value into the core's,
 * and X_out does the reverse. */
#pragma once

#include "api/bodies.h"
#include "base/object.h"

#define TERN_FRONT
#pragma GCC visibility push(default)
#include "mpi.h"
#pragma GCC visibility pop

#define EXPORTED __attribute__((visibility("default")))

/* Only the hot entries inline their conversions, which keeps the other 600 small and quick to compile. */
#ifdef INLINE_CONVERSIONS
#define CONVERSION ALWAYS_INLINE
#else
#define CONVERSION static OUT_OF_LINE UNUSED
#endif

/* Exports another name for a function or object of this file. It is weak, so a tool may define it too. */
#define SYNONYM(name, target) extern __typeof__(target) name EXPORTED __attribute__((weak, alias(#target)))
#define PROFILED(name) SYNONYM(name, P##name)

/* The address of a hot entry of this library, whatever a tool replaces. */
#define DECLARE_OWN_ENTRY(name) extern EXPORTED __typeof__(name) *const tern_own_##name
#define OWN_ENTRY(name)                                                                                      \
    static __typeof__(name) own_##name __attribute__((alias("P" #name)));                                    \
    EXPORTED __typeof__(name) *const tern_own_##name = own_##name

#include "translation.h"

_Static_assert(sizeof(MPI_Aint) == sizeof(int64_t), "arrays of MPI_Aint reach the bodies unconverted");

/* The codes that a program adds follow the ABI's last predefined one. */
CONVERSION int error_in(int code)
{
    return code >= MPI_ERR_LASTCODE ? (int)((int64_t)code - MPI_ERR_LASTCODE + TN_ERR_LASTCODE)
                                    : error_class_in(code);
}

CONVERSION int error_out(int code)
{
    return code >= TN_ERR_LASTCODE ? (int)((int64_t)code - TN_ERR_LASTCODE + MPI_ERR_LASTCODE)
                                   : error_class_out(code);
}
