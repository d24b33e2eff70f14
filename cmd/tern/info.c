/* `tern info`: the version, the transports and the settings in force. A setting takes one line, for grep. */
#include "command.h"

#include "api/missing.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "mpiexec/prefix.h"

#include <dlfcn.h>
#include <jansson.h>
#include <stdio.h>

static const struct transport {
    const char *name, *meaning;
    const char *library; /* that a job loads when it uses the transport */
} transports[] = {
    {"shm", "shared memory, between the ranks of a host", NULL},
    {"tcp", "TCP, between hosts", NULL},
    {"ofi", "RDMA networks, through libfabric", "libfabric.so.1"},
};

static bool is_available(const struct transport *transport)
{
    return !transport->library || dlopen(transport->library, RTLD_LAZY);
}

static int count_missing(void)
{
    int count = 0;
    while (missing_functions[count])
        count++;
    return count;
}

static void print_missing(void)
{
    for (const char *const *name = missing_functions; *name; name++)
        puts(*name);
}

static void print_text(void)
{
    printf("Tern MPI %s, in %s\n", TERN_VERSION, own_prefix());
    printf("MPI %d.%d, standard ABI %d.%d; functions that are not implemented: %d\n", TN_VERSION,
           TN_SUBVERSION, TN_ABI_VERSION, TN_ABI_SUBVERSION, count_missing());

    puts("\nTransports");
    for (const struct transport *each = transports; each < transports + LENGTH_OF(transports); each++) {
        printf("  %s  %s", each->name, each->meaning);
        if (!is_available(each))
            printf(" (not available: %s is not installed)", each->library);
        putchar('\n');
    }

    puts("\nSettings, with where each value comes from");
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        char *value = setting_format(setting);
        printf("  %s=%s (%s)  %s. [%s; default %s]\n", setting->name, value, setting->origin,
               setting->meaning, setting->unit, *setting->initial ? setting->initial : "empty");
        free(value);
    }
}

/* Sizes and numbers are JSON numbers, and switches are booleans. */
static json_t *value_as_json(const struct setting *setting, const char *text)
{
    if (setting->kind == SETTING_SIZE || setting->kind == SETTING_NUMBER)
        return json_integer(*(int64_t *)setting->value);
    if (setting->kind == SETTING_SWITCH)
        return json_boolean(*(int64_t *)setting->value);
    json_t *string = json_string(text);
    if (!string)
        command_fail("%s is not UTF-8, which JSON needs", setting->name);
    return string;
}

static json_t *settings_as_json(void)
{
    json_t *list = json_array();
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        char *text = setting_format(setting);
        json_array_append_new(list, json_pack("{ss so ss ss ss ss ss}", "name", setting->name, "value",
                                              value_as_json(setting, text), "text", text, "origin",
                                              setting->origin, "default", setting->initial, "unit",
                                              setting->unit, "meaning", setting->meaning));
        free(text);
    }
    return list;
}

static void print_json(void)
{
    json_t *available = json_array();
    for (int i = 0; i < LENGTH_OF(transports); i++)
        if (is_available(&transports[i]))
            json_array_append_new(available, json_string(transports[i].name));
    json_t *missing = json_array();
    for (const char *const *name = missing_functions; *name; name++)
        json_array_append_new(missing, json_string(*name));
    json_t *all = json_pack("{ss so so so so}", "version", TERN_VERSION, "mpi_version",
                            json_sprintf("%d.%d", TN_VERSION, TN_SUBVERSION), "transports", available,
                            "settings", settings_as_json(), "missing", missing);
    json_dumpf(all, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(all);
}

static int info_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"missing", no_argument, NULL, 'm'}, {0}};
    void (*print)(void) = print_text;
    for (int option; (option = command_option(argc, argv, "", options)) != -1;)
        print = option == 'j' ? print_json : print_missing;
    if (optind < argc)
        command_misused("it takes no argument, and was given \"%s\"", argv[optind]);
    int error = settings_load(true);
    if (error)
        command_fail("%s", failure_text(error));
    print();
    return 0;
}

const struct command info_command = {
    .name = "info",
    .summary = "print the version, the transports and every setting",
    .usage =
        "usage: tern info [--json | --missing]\n"
        "Prints the version, the transports, and every setting with its value, origin, unit and default.\n"
        "\n"
        "  --json      the same as JSON\n"
        "  --missing   only the MPI functions that are not implemented, one a line\n",
    .main = info_main,
};
