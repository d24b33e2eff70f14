/* Which vector instructions the pack and reduction kernels may use. */
#pragma once

#include "base/settings.h"

/* In the order of the choices of TERN_VECTORS. */
enum vectors {
    VECTORS_AVX512,
    VECTORS_AVX2,
    VECTORS_PORTABLE,
    VECTORS_COUNT
};

static inline enum vectors vectors_available(void)
{
#if defined(__x86_64__)
    if (settings.vectors <= VECTORS_AVX512 && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return VECTORS_AVX512;
    if (settings.vectors <= VECTORS_AVX2 && __builtin_cpu_supports("avx2"))
        return VECTORS_AVX2;
#endif
    return VECTORS_PORTABLE;
}
