/* From a return address to a place in the user's source. */
#pragma once

/* Writes "file.c:12" if the caller has debug information and libdw is installed, and otherwise the nearest
 * thing: "function in program" or "program+0x1234". The first call loads libdw. Thread-safe. */
void source_describe(const void *return_address, char *text, int capacity);

/* The return address of the innermost call on this thread's stack that is not in one of Tern's libraries,
 * given the one that the entry layer saw, which may be in a language binding. */
const void *source_find_user(const void *return_address);
