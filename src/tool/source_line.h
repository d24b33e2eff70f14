/* From a return address to a place in the user's source. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Writes "file.c:12" if the caller has debug information and libdw is installed, and otherwise the nearest
 * thing: "function in program" or "program+0x1234". The first call loads libdw. Thread-safe. */
void source_describe(const void *return_address, char *text, int capacity);

/* The same in two steps, for when the first must be quick or the second is another process's. This gives the
 * path of the program or library that made the call, and returns the call's address within it. */
uintptr_t source_locate(const void *return_address, char *path, int capacity);

/* Writes "file.c:12" for such an address, or returns false. */
bool source_find_line(const char *path, uintptr_t address, char *text, int capacity);

/* The return address of the innermost call on this thread's stack that is not in one of Tern's libraries,
 * given the one that the entry layer saw, which may be in a language binding. */
const void *source_find_user(const void *return_address);
