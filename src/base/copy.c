/* Copy kernels. The vector ones store whole aligned lines. */
#include "base/copy.h"

static void copy_portable(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

struct copy_kernels copy_kernels = {"portable", copy_portable, copy_portable, copy_portable};

void copy_past_caches(void *to, const void *from, int64_t bytes, int pace)
{
    const int64_t step = 1024;
    int64_t done = 0;
    /* Steps end where lines do, so that no line is written both ways. */
    for (int64_t end = step - (int64_t)((uintptr_t)to % CACHE_LINE); pace && end + step <= bytes;
         end += step) {
        copy_kernels.streaming(address_at(to, done), address_at(from, done), end - done);
        cpu_delay(pace);
        done = end;
    }
    (bytes < CACHE_LINE ? copy_portable : copy_kernels.streaming)(address_at(to, done),
                                                                  address_at(from, done), bytes - done);
#if defined(__x86_64__)
    __builtin_ia32_sfence();
#endif
}

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>

/* The ragged ends are copied as two unaligned lines that may overlap the aligned ones between them. */
#define COPY_KERNEL(name, instructions, vector, load, store)                                                 \
    __attribute__((target(instructions))) static void name(void *to, const void *from, size_t bytes)         \
    {                                                                                                        \
        char *out = to;                                                                                      \
        const char *in = from;                                                                               \
        size_t at = -(uintptr_t)out % CACHE_LINE;                                                            \
        if (at)                                                                                              \
            memcpy(out, in, CACHE_LINE);                                                                     \
        for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {                                                 \
            for (size_t part = 0; part < CACHE_LINE; part += sizeof(vector))                                 \
                store((vector *)(out + at + part), load((const vector *)(in + at + part)));                  \
        }                                                                                                    \
        if (at < bytes)                                                                                      \
            memcpy(out + bytes - CACHE_LINE, in + bytes - CACHE_LINE, CACHE_LINE);                           \
    }

COPY_KERNEL(cached_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_store_si256)
COPY_KERNEL(streaming_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256)
COPY_KERNEL(cached_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_store_si512)
COPY_KERNEL(streaming_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512)

static void copy_string(void *to, const void *from, size_t bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

/* On Zen 3 and 4 the instruction crawls when the target lies just past the source within a page. */
static void copy_string_warily(void *to, const void *from, size_t bytes)
{
    bool crawls = ((uintptr_t)to - (uintptr_t)from - 1) % PAGE_BYTES < 32;
    (crawls ? copy_kernels.cached : copy_string)(to, from, bytes);
}

static bool is_zen_3_or_4(void)
{
    unsigned signature = 0, unused;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    return __builtin_cpu_is("amd") && family == 0x19;
}

AT_LOAD static void choose_kernels(void)
{
    __builtin_cpu_init();
    void (*string)(void *, const void *, size_t) = is_zen_3_or_4() ? copy_string_warily : copy_string;
    /* Before Zen 4, AMD's string instruction is no faster than a loop, wherever the lines are. */
    if (__builtin_cpu_is("amd") && !__builtin_cpu_supports("avx512f"))
        string = cached_avx2;
    /* Processors from before VBMI2 lower their clock when they run 512-bit instructions. */
    if (__builtin_cpu_supports("avx512vbmi2"))
        copy_kernels = (struct copy_kernels){"AVX-512", cached_avx512, string, streaming_avx512};
    else if (__builtin_cpu_supports("avx2"))
        copy_kernels = (struct copy_kernels){"AVX2", cached_avx2, string, streaming_avx2};
}
#endif
