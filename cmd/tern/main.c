/* `tern`: finds the subcommand and runs it. */
#include "command.h"

#include "base/memory.h"
#include "base/spelling.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &info_command, &bench_command,   &env_command,    &tune_command,
    &ps_command,   &inspect_command, &report_command,
};

static const struct command *running;

static void print_message(const char *format, va_list arguments)
{
    fprintf(stderr, "tern %s: ", running->name);
    vfprintf(stderr, format, arguments);
}

void command_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

void command_misused(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "; see `tern %s --help`\n", running->name);
    exit(2);
}

int command_option(int argc, char **argv, const char *letters, const struct option *options)
{
    char *quiet_letters = format_text(":%s", letters);
    int option = getopt_long(argc, argv, quiet_letters, options, NULL);
    free(quiet_letters);
    if (option == ':')
        command_misused("%s needs a value", argv[optind - 1]);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        command_misused("there is no option -%c", optopt);
    if (option == '?')
        command_misused("there is no option %s", argv[optind - 1]);
    return option;
}

static void print_usage(FILE *stream)
{
    fputs("usage: tern COMMAND [ARGUMENT...]\n"
          "Inspects and measures Tern MPI and the jobs that run on it.\n\n"
          "Commands:\n",
          stream);
    for (int i = 0; i < LENGTH_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEach takes --help. `tern --version` prints the version.\n", stream);
}

static const struct command *nearest_command(const char *name)
{
    const struct command *nearest = commands[0];
    for (int i = 1; i < LENGTH_OF(commands); i++)
        if (spelling_distance(name, commands[i]->name) < spelling_distance(name, nearest->name))
            nearest = commands[i];
    return nearest;
}

static bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int run(int argc, char **argv)
{
    if (is_help(argv[0]) || strcmp(argv[0], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("Tern MPI " TERN_VERSION);
        return 0;
    }
    running = nearest_command(argv[0]);
    if (strcmp(running->name, argv[0]) != 0) {
        fprintf(stderr, "tern: there is no command \"%s\"; did you mean %s? `tern --help` lists them\n",
                argv[0], running->name);
        return 2;
    }
    if (argc > 1 && is_help(argv[1])) {
        fputs(running->usage, stdout);
        return 0;
    }
    return running->main(argc, argv);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return 2;
    }
    int status = run(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("tern: cannot write the output");
    return 1;
}
