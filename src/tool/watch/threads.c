/* What /proc says of this process's threads. A thread that waits with no time-out on a private futex, or for
 * another of our threads to end, can be woken only from inside the process. Anything else may still run. */
#include "tool/watch/account.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEXT_BYTES = 4096
};

static bool read_task_file(int thread, const char *name, char text[TEXT_BYTES])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, TEXT_BYTES - 1, file) : 0;
    if (file)
        fclose(file);
    text[length] = '\0';
    return length > 0;
}

static uint64_t status_number(int thread, const char *label)
{
    char text[TEXT_BYTES];
    const char *found = read_task_file(thread, "status", text) ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool threads_are_traced(void)
{
    return status_number(getpid(), "\nTracerPid:") != 0;
}

static bool is_stuck(int thread)
{
    /* The file holds the call's number and then its arguments, or the word "running". */
    char text[TEXT_BYTES];
    if (!read_task_file(thread, "syscall", text))
        return false;
    char *rest = text;
    if (strtol(rest, &rest, 10) != SYS_futex)
        return false;
    uint64_t arguments[4];
    for (int i = 0; i < LENGTH_OF(arguments); i++)
        arguments[i] = strtoull(rest, &rest, 16);
    int operation = (int)arguments[1];
    int command = operation & FUTEX_CMD_MASK;
    if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || arguments[3] != 0)
        return false;
    bool joins_a_thread = arguments[2] <= INT32_MAX && read_task_file((int)arguments[2], "comm", text);
    return operation & FUTEX_PRIVATE_FLAG || joins_a_thread;
}

static bool is_exempt(int thread, const int blocked[], int blocked_count)
{
    for (int i = 0; i < blocked_count; i++)
        if (blocked[i] == thread)
            return true;
    char name[TEXT_BYTES];
    return read_task_file(thread, "comm", name) &&
           (strcmp(name, "tern-helper\n") == 0 || strcmp(name, "tern-scribe\n") == 0);
}

bool threads_are_all_stuck(const int blocked[], int blocked_count, uint64_t *history)
{
    DIR *tasks = opendir("/proc/self/task");
    bool stuck = tasks;
    for (const struct dirent *entry; stuck && (entry = readdir(tasks));) {
        int thread = (int)strtol(entry->d_name, NULL, 10);
        if (thread == 0 || is_exempt(thread, blocked, blocked_count))
            continue;
        stuck = is_stuck(thread);
        *history += (uint64_t)thread + status_number(thread, "\nvoluntary_ctxt_switches:");
    }
    if (tasks)
        closedir(tasks);
    return stuck;
}
