/* The subcommands of `tern`, and what they share. */
#pragma once

#include "base/compiler.h"

#include <getopt.h>

struct command {
    const char *name, *summary;
    const char *usage;                  /* printed for --help; the man page is made from it */
    int (*main)(int argc, char **argv); /* argv[0] is the subcommand; returns the exit status */
};

extern const struct command info_command;
extern const struct command bench_command;
extern const struct command env_command;
extern const struct command tune_command;
extern const struct command ps_command;
extern const struct command inspect_command;
extern const struct command report_command;

/* Prints "tern COMMAND: TEXT" and exits with status 1. */
PRINTF_LIKE(1) _Noreturn void command_fail(const char *format, ...);

/* The same for a mistake in the arguments: points to --help and exits with status 2. */
PRINTF_LIKE(1) _Noreturn void command_misused(const char *format, ...);

/* getopt_long, which itself refuses unknown and incomplete options. */
int command_option(int argc, char **argv, const char *letters, const struct option *options);
