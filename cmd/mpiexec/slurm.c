/* The hosts of a Slurm allocation, from the variables that Slurm sets. */
#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/hosts.h"

#include <ctype.h>
#include <string.h>

enum {
    NAME_BYTES = 256,
    HOST_LIMIT = 1 << 16 /* Slurm's own, for one range */
};

/* A number of at most nine digits, or -1. */
static int take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    int value = digits == 0 || digits > 9 ? -1 : (int)strtol(*text, NULL, 10);
    *text += digits;
    return value;
}

static bool expand(struct hosts *hosts, char name[NAME_BYTES], int length, const char *pattern);

/* Expands "01-03,7]REST" after the first `length` bytes of `name`. */
static bool expand_ranges(struct hosts *hosts, char name[NAME_BYTES], int length, const char *ranges)
{
    const char *close = strchr(ranges, ']');
    while (close && ranges < close) {
        const char *start = ranges;
        int first = take_number(&ranges);
        int width = (int)(ranges - start);
        int last = first;
        if (*ranges == '-') {
            ranges++;
            last = take_number(&ranges);
        }
        if (first < 0 || last < first || (*ranges != ',' && ranges != close))
            return false;
        for (int number = first; number <= last; number++) {
            int added = snprintf(name + length, NAME_BYTES - length, "%0*d", width, number);
            if (length + added >= NAME_BYTES || !expand(hosts, name, length + added, close + 1))
                return false;
        }
        if (ranges++ == close)
            return true;
    }
    return false;
}

/* Adds the names that the pattern gives, up to its first comma outside brackets. */
static bool expand(struct hosts *hosts, char name[NAME_BYTES], int length, const char *pattern)
{
    int plain = (int)strcspn(pattern, "[,");
    if (length + plain >= NAME_BYTES || hosts->count >= HOST_LIMIT)
        return false;
    snprintf(name + length, NAME_BYTES - length, "%.*s", plain, pattern);
    if (pattern[plain] == '[')
        return expand_ranges(hosts, name, length + plain, pattern + plain + 1);
    hosts_add(hosts, name, 0);
    return isalnum((unsigned char)name[0]);
}

static bool parse_names(struct hosts *hosts, const char *names)
{
    char name[NAME_BYTES];
    for (;;) {
        if (!expand(hosts, name, 0, names))
            return false;
        for (bool inside = false; *names && (inside || *names != ','); names++)
            inside = *names == '[' || (inside && *names != ']');
        if (!*names++)
            return true;
    }
}

static bool parse_counts(struct hosts *hosts, const char *counts)
{
    for (int next = 0;;) {
        int slots = take_number(&counts);
        int repeats = 1;
        if (strncmp(counts, "(x", 2) == 0) {
            counts += 2;
            repeats = take_number(&counts);
            if (*counts++ != ')')
                return false;
        }
        if (slots < 1 || slots > RANK_LIMIT || repeats < 1 || repeats > hosts->count - next)
            return false;
        while (repeats-- > 0)
            hosts->items[next++].slots = slots;
        if (*counts != ',')
            return !*counts && next == hosts->count;
        counts++;
    }
}

int hosts_parse_slurm(struct hosts *hosts, const char *names, const char *counts)
{
    if (!parse_names(hosts, names))
        return fail(TN_ERR_ARG, "cannot read Slurm's list of hosts, \"%.200s\"", names);
    if (counts && !parse_counts(hosts, counts))
        return fail(TN_ERR_ARG, "Slurm's task counts, \"%.100s\", do not fit its hosts, \"%.200s\"", counts,
                    names);
    return 0;
}

bool inside_slurm_allocation(void)
{
    return getenv("SLURM_JOB_ID") && getenv("SLURM_JOB_NODELIST");
}

int hosts_from_slurm(struct hosts *hosts)
{
    /* Inside a step, the tasks are the step's and may be on fewer hosts than the job has. */
    const char *names = getenv("SLURM_JOB_NODELIST");
    if (hosts_parse_slurm(hosts, names, getenv("SLURM_TASKS_PER_NODE")) == 0)
        return 0;
    hosts_free(hosts);
    return hosts_parse_slurm(hosts, names, getenv("SLURM_JOB_CPUS_PER_NODE"));
}
