/* The info keys that describe how the process was started, and which kinds of memory it may pass. */
#include "api/bodies.h"
#include "base/memory.h"
#include "comm/info.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    VALUE_BYTES = TN_MAX_INFO_VAL
};

struct info info_environment;

static void append_word(char list[VALUE_BYTES], const char *separator, const char *word)
{
    size_t length = strlen(list);
    snprintf(list + length, VALUE_BYTES - length, "%s%s", length ? separator : "", word);
}

static void describe_command(struct info *info, int argc, char *const *argv)
{
    if (argc < 1 || !argv || !argv[0])
        return;
    char command[VALUE_BYTES] = "", arguments[VALUE_BYTES] = "";
    append_word(command, "", argv[0]);
    for (int i = 1; i < argc && argv[i]; i++)
        append_word(arguments, " ", argv[i]);
    info_set(info, "command", command);
    info_set(info, "argv", arguments);
}

static void describe_process(int argc, char **argv)
{
    object_predefine(&info_environment.object, OBJECT_INFO, TN_INFO_ENV);
    describe_command(&info_environment, argc, argv);
    struct utsname system;
    if (uname(&system) == 0) {
        info_set(&info_environment, "host", system.nodename);
        info_set(&info_environment, "arch", system.machine);
    }
    char directory[VALUE_BYTES];
    if (getcwd(directory, sizeof directory))
        info_set(&info_environment, "wdir", directory);
    info_report_memory_kinds(&info_environment, NULL);
}

/* The GNU C library calls the entries of this array with the program's arguments, also under dlopen. AT_LOAD
 * would lose them: link-time optimisation merges those functions into one that takes none. */
__attribute__((used, section(".init_array"))) static void (*describe_at_load)(int,
                                                                              char **) = describe_process;

/* The keys that MPI_Init adds are left out, so that the result is the same at any time. */
int api_info_create_env(int argc, char **argv, struct info **info)
{
    *info = info_create();
    for (int i = 0; i < info_environment.count; i++) {
        const struct info_entry *entry = &info_environment.entries[i];
        if (strcmp(entry->key, "maxprocs") != 0 && strcmp(entry->key, "thread_level") != 0)
            info_set(*info, entry->key, entry->value);
    }
    describe_command(*info, argc, argv);
    return 0;
}

/* Tells whether all the kinds in a comma-separated list are host memory. Those that are, and have a
 * restrictor, are appended to `restricted` unless it is NULL. */
static bool are_host_kinds(const char *list, char *restricted)
{
    static const char *const host_kinds[] = {"mpi", "system", "mpi:alloc_mem", "mpi:win_allocate",
                                             "mpi:win_allocate_shared"};
    char *words = copy_of_text(list), *rest = NULL;
    bool all = true;
    for (char *word = strtok_r(words, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        bool known = false;
        for (int i = 0; i < LENGTH_OF(host_kinds); i++)
            known = known || strcmp(word, host_kinds[i]) == 0;
        if (known && restricted && strchr(word, ':'))
            append_word(restricted, ",", word);
        all = all && known;
    }
    free(words);
    return all;
}

void info_report_memory_kinds(struct info *report, const struct info *hints)
{
    char supported[VALUE_BYTES] = "mpi,system";
    const char *requested = info_get(hints, "mpi_memory_alloc_kinds");
    if (requested)
        are_host_kinds(requested, supported);
    info_set(report, "mpi_memory_alloc_kinds", supported);
    const char *asserted = info_get(hints, "mpi_assert_memory_alloc_kinds");
    if (asserted && are_host_kinds(asserted, NULL))
        info_set(report, "mpi_assert_memory_alloc_kinds", asserted);
}
