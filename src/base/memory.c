/* Allocation that ends the job, with the cause, when memory runs out. */
#include "base/memory.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *memory, int64_t bytes)
{
    if (unlikely(!memory))
        die("out of memory: could not allocate %" PRId64 " bytes; see `ulimit -v` and the job's memory limit",
            bytes);
    return memory;
}

void *allocate(int64_t bytes)
{
    return checked(malloc(larger(bytes, 1)), bytes);
}

void *allocate_zeroed(int64_t count, int64_t bytes_each)
{
    return checked(calloc(larger(count, 1), larger(bytes_each, 1)), count * bytes_each);
}

void *allocate_aligned(int64_t bytes)
{
    int64_t whole = round_up(larger(bytes, 1), CACHE_LINE);
    return memset(checked(aligned_alloc(CACHE_LINE, whole), bytes), 0, whole);
}

void *reallocate(void *memory, int64_t bytes)
{
    return checked(realloc(memory, larger(bytes, 1)), bytes);
}

void *copy_of(const void *memory, int64_t bytes)
{
    void *copy = allocate(bytes);
    return bytes ? memcpy(copy, memory, bytes) : copy;
}

char *copy_of_text(const char *text)
{
    return copy_of(text, (int64_t)strlen(text) + 1);
}

char *format_text(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, (int64_t)strlen(format));
}

static void advise(uintptr_t start, int64_t bytes, int advice)
{
    uintptr_t before = start % (uintptr_t)getpagesize();
    madvise((void *)(start - before), before + bytes, advice);
}

void populate_pages(const void *start, int64_t bytes, bool for_writing)
{
    /* MADV_POPULATE_READ and MADV_POPULATE_WRITE, from Linux 5.14. */
    const int populate_read = 22, populate_write = 23;
    advise((uintptr_t)start, bytes, for_writing ? populate_write : populate_read);
}

void *try_allocate_buffer(int64_t bytes)
{
    /* From this size the C library never keeps what is freed. */
    const int64_t always_mapped = 32 << 20;
    char *memory = malloc((size_t)larger(bytes, 1));
    if (memory && bytes >= always_mapped)
        advise((uintptr_t)memory, bytes, MADV_HUGEPAGE);
    return memory;
}
