/* Finds the cache lines of its host's segment that this rank changes. The segment is made read-only; the
 * first store to a page in each of the rank's turns faults and saves a copy of it, and at the end of the turn
 * the two are compared. That needs ranks that take turns (baton.h), and misses a store of the value that was
 * already there. */
#pragma once

#include "check.h"

#include <signal.h>
#include <sys/mman.h>

enum {
    LINE = 64,
    PAGE = 4096,
    MAPPING_LIMIT = 16,
    PAGES_PER_TURN_LIMIT = 4096
};

static struct {
    struct mapping {
        char *start, *end;
        unsigned long offset;
    } mappings[MAPPING_LIMIT];
    int mapping_count;
    struct saved_page {
        char *address;
        unsigned long offset;
        char copy[PAGE];
    } * saved;
    int saved_count;
} writes;

static void writes_on_fault(int signal_number, siginfo_t *fault, void *context)
{
    (void)context;
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % PAGE;
    for (const struct mapping *each = writes.mappings; each < writes.mappings + writes.mapping_count;
         each++) {
        if (page < each->start || page >= each->end)
            continue;
        CHECK(writes.saved_count < PAGES_PER_TURN_LIMIT && mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
        /* A read would be the first touch, and would map other ranks' pages around this one. */
        __atomic_fetch_or(page, 0, __ATOMIC_RELAXED);
        struct saved_page *saved = &writes.saved[writes.saved_count++];
        saved->address = page;
        saved->offset = each->offset + (page - each->start);
        memcpy(saved->copy, page, PAGE);
        return;
    }
    signal(signal_number, SIG_DFL);
}

static void writes_protect(int protection)
{
    for (const struct mapping *each = writes.mappings; each < writes.mappings + writes.mapping_count; each++)
        CHECK(mprotect(each->start, each->end - each->start, protection) == 0);
}

/* It covers the parts of the segment that are mapped by now. */
static void writes_watch(void)
{
    CHECK_EQUAL(getpagesize(), PAGE);
    if (!writes.saved)
        writes.saved = malloc(PAGES_PER_TURN_LIMIT * sizeof *writes.saved);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[PAGE]; fgets(line, sizeof line, maps);) {
        if (!strstr(line, "tern-segment"))
            continue;
        CHECK(writes.mapping_count < MAPPING_LIMIT);
        struct mapping *new = &writes.mappings[writes.mapping_count++];
        CHECK(sscanf(line, "%p-%p %*s %lx", (void **)&new->start, (void **)&new->end, &new->offset) == 3);
    }
    fclose(maps);
    CHECK(writes.mapping_count > 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = writes_on_fault, .sa_flags = SA_SIGINFO}, NULL);
    writes_protect(PROT_READ);
}

/* Prints the offset of each page that changed in this turn, and a mask of its lines that did. */
static void writes_end_turn(FILE *output)
{
    for (const struct saved_page *page = writes.saved; page < writes.saved + writes.saved_count; page++) {
        unsigned long long lines = 0;
        for (int at = 0; at < PAGE; at += LINE)
            lines |= (unsigned long long)(memcmp(page->address + at, page->copy + at, LINE) != 0)
                     << at / LINE;
        if (lines)
            fprintf(output, "wrote %lu %llu\n", page->offset, lines);
    }
    if (writes.saved_count)
        writes_protect(PROT_READ);
    writes.saved_count = 0;
}

static void writes_unwatch(FILE *output)
{
    writes_end_turn(output);
    writes_protect(PROT_READ | PROT_WRITE);
    writes.mapping_count = 0;
}
