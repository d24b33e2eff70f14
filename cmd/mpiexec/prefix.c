/* Finds the running program and its prefix. */
#include "mpiexec/prefix.h"

#include "base/error.h"
#include "base/memory.h"

#include <libgen.h>
#include <limits.h>
#include <sys/auxv.h>
#include <unistd.h>

const char *own_program(void)
{
    static char path[PATH_MAX];
    if (!path[0] && readlink("/proc/self/exe", path, sizeof path - 1) < 0 &&
        !realpath((const char *)getauxval(AT_EXECFN), path))
        die("cannot find the path of this program: %m");
    return path;
}

const char *own_prefix(void)
{
    static char *prefix;
    if (!prefix)
        prefix = dirname(dirname(copy_of_text(own_program())));
    return prefix;
}
