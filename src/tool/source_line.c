/* Reads DWARF line tables with elfutils' libdw, which is loaded only when a report needs it. */
#include "tool/source_line.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LIBDW_FUNCTIONS(each)                                                                                \
    each(dwarf_begin) each(dwarf_end) each(dwarf_get_units) each(dwarf_haspc) each(dwarf_getsrc_die)         \
        each(dwarf_linesrc) each(dwarf_lineno)

static struct {
#define DECLARE(name) __typeof__(name) *name;
    LIBDW_FUNCTIONS(DECLARE)
    bool loaded;
} libdw;

static void load_libdw(void)
{
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    libdw.loaded = library;
#define LOAD(name) libdw.loaded = libdw.loaded && (*(void **)&libdw.name = dlsym(library, #name));
    LIBDW_FUNCTIONS(LOAD)
}

/* Goes through the units because clang leaves out the table of their addresses. */
static bool find_line(Dwarf *dwarf, uintptr_t address, char *text, int capacity)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; libdw.dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Line *line =
            libdw.dwarf_haspc(&unit, address) > 0 ? libdw.dwarf_getsrc_die(&unit, address) : NULL;
        const char *file = line ? libdw.dwarf_linesrc(line, NULL, NULL) : NULL;
        int number;
        if (file && libdw.dwarf_lineno(line, &number) == 0)
            return snprintf(text, capacity, "%s:%d", basename(file), number) > 0;
    }
    return false;
}

bool source_find_line(const char *path, uintptr_t address, char *text, int capacity)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);
    int file = libdw.loaded ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    Dwarf *dwarf = libdw.dwarf_begin(file, DWARF_C_READ);
    bool found = dwarf && find_line(dwarf, address, text, capacity);
    libdw.dwarf_end(dwarf);
    close(file);
    return found;
}

void source_describe(const void *return_address, char *text, int capacity)
{
    /* The call itself is just before the address that it returns to. */
    const char *call = (const char *)return_address - 1;
    Dl_info place;
    struct link_map *module;
    if (!return_address || !dladdr1(call, &place, (void **)&module, RTLD_DL_LINKMAP)) {
        snprintf(text, capacity, "an unknown place");
        return;
    }
    uintptr_t address = (uintptr_t)call - module->l_addr;
    if (source_find_line(module->l_name[0] ? module->l_name : "/proc/self/exe", address, text, capacity))
        return;
    if (place.dli_sname)
        snprintf(text, capacity, "%s in %s", place.dli_sname, basename(place.dli_fname));
    else
        snprintf(text, capacity, "%s+0x%" PRIxPTR, basename(place.dli_fname), address);
}

uintptr_t source_locate(const void *return_address, char *path, int capacity)
{
    const char *call = (const char *)return_address - 1;
    Dl_info place;
    struct link_map *module;
    path[0] = '\0';
    if (!dladdr1(call, &place, (void **)&module, RTLD_DL_LINKMAP))
        return (uintptr_t)call;
    char *whole = realpath(module->l_name[0] ? module->l_name : "/proc/self/exe", NULL);
    snprintf(path, capacity, "%s", whole ? whole : place.dli_fname);
    free(whole);
    return (uintptr_t)call - module->l_addr;
}

static bool is_in_tern(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) && strncmp(basename(place.dli_fname), "libmpi", strlen("libmpi")) == 0;
}

const void *source_find_user(const void *return_address)
{
    void *frames[32];
    int count = is_in_tern(return_address) ? backtrace(frames, LENGTH_OF(frames)) : 0;
    bool past_entry = false;
    for (int i = 0; i < count; i++) {
        past_entry |= frames[i] == return_address;
        if (past_entry && !is_in_tern(frames[i]))
            return frames[i];
    }
    return return_address;
}
