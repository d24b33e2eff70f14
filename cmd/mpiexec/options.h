/* The command line. */
#pragma once

#include "mpiexec/printer.h"
#include "mpiexec/request.h"

struct options {
    struct request request;
    struct hosts hosts; /* empty for this host alone */
    enum label label;
    int timeout_seconds; /* 0 for none */
};

/* Fails through `fail`. Variables for the whole job go into this process's environment. Exits after --help
 * and --version. */
int options_parse(struct options *options, char **arguments);
