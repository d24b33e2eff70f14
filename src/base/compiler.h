/* Hints to the compiler and the processor, and the few one-liners that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* Has link-time optimisation merge a function into all its callers. */
#define INLINE_ACROSS_FILES(function) inline __attribute__((always_inline)) __typeof__(function) function
#define OUT_OF_LINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define AT_LOAD __attribute__((constructor))
/* All of these together must stay under 1 KiB, or dlopen of the library fails. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum {
    CACHE_LINE = 64,
    PAGE_BYTES = 4096
};

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

/* Pointer arithmetic that is also defined when `base` is MPI_BOTTOM, the null pointer. */
static inline void *address_at(const void *base, int64_t offset)
{
    return (void *)((uintptr_t)base + (uintptr_t)offset);
}

static inline void prefetch_for_write(const char *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Moves a line from this core's caches to the one that all cores share, where another finds it sooner.
 * Processors that cannot do that take the instruction as a no-op. */
static inline void cache_demote(const char *address UNUSED)
{
#if defined(__x86_64__)
    __asm__ volatile("cldemote %0" : : "m"(*address));
#endif
}

static inline bool cpu_is_intel(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}

/* One turn of a spin loop. Without it, leaving the loop costs a pipeline flush. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Holds back what follows for about this many cycles. A pause is too coarse for that, and differs by model.
 */
static inline void cpu_delay(int cycles)
{
#if defined(__x86_64__)
    const int multiplication_cycles = 3;
    for (long chain = 1; cycles > 0; cycles -= multiplication_cycles)
        __asm__ volatile("imul $1, %0, %0" : "+r"(chain));
    __builtin_ia32_lfence();
#else
    (void)cycles;
#endif
}
