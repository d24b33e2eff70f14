/* Heap memory for the library's own bookkeeping. Running out ends the job with the size that was wanted,
 * so callers do not check. Memory whose size a user chooses comes from malloc, with MPI_ERR_NO_MEM. */
#pragma once

#include "base/compiler.h"

#include <stdlib.h>

/* Release all of these with free(). None returns NULL, even for zero bytes. */
void *allocate(int64_t bytes);
void *allocate_zeroed(int64_t count, int64_t bytes_each);
void *allocate_aligned(int64_t bytes); /* to a cache line, zeroed */
void *reallocate(void *memory, int64_t bytes);
void *copy_of(const void *memory, int64_t bytes);
char *copy_of_text(const char *text);
PRINTF_LIKE(1) char *format_text(const char *format, ...);

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

/* Takes the page faults of a range now, in one call. Where the kernel refuses, they come at first use. */
void populate_pages(const void *start, int64_t bytes, bool for_writing);

/* malloc, for a buffer that is filled at once. A very large one is new memory each time, so it asks for huge
 * pages, whose faults cost a fraction. */
void *try_allocate_buffer(int64_t bytes);
