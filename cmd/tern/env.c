/* `tern env`: prints the variables with which mpiexec redirects programs, for use without it. */
#include "command.h"

#include "base/error.h"
#include "mpiexec/redirection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int env_main(int argc, char **argv)
{
    static const struct option options[] = {{"plain", no_argument, NULL, 'p'}, {0}};
    bool plain = false;
    while (command_option(argc, argv, "", options) != -1)
        plain = true;
    if (argc > optind + 1)
        command_misused("unexpected argument \"%s\"", argv[optind + 1]);
    int error = redirection_check();
    if (error)
        command_fail("%s", failure_text(error));

    struct texts variables = redirection_variables(argv[optind]);
    for (int i = 0; i < variables.count; i++) {
        char *value = strchr(variables.items[i], '=');
        *value++ = '\0';
        char *quoted = quoted_for_shell(value);
        printf(plain ? "%s=%s\n" : "export %s=%s\n", variables.items[i], plain ? value : quoted);
        free(quoted);
    }
    texts_free(&variables);
    return 0;
}

const struct command env_command = {
    .name = "env",
    .summary = "print the environment that makes other MPIs' programs load Tern",
    .usage =
        "usage: tern env [--plain] [PROGRAM]\n"
        "Prints shell commands that make programs built for MPICH, Intel MPI or Open MPI load Tern, under\n"
        "srun or with no launcher: eval \"$(tern env)\". Name a PROGRAM that uses ThreadSanitizer.\n"
        "\n"
        "  --plain   print NAME=VALUE lines, unquoted\n",
    .main = env_main,
};
