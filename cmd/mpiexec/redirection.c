/* Names the auditor (cmd/redirect) to the dynamic loader. */
#include "mpiexec/redirection.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/prefix.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define AUDITOR "/lib/libtern_redirect.so"
#define SUPPRESSIONS "/lib/tern.supp"

/* With any auditor, the loader sizes static TLS before it has seen a program's libraries, so theirs must fit
 * a reserve. That comes out of every thread's stack, so only the sanitizers that need a large one get it. */
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="
#define TLS_RESERVE "8192"
#define SANITIZER_TLS_RESERVE "1048576"

enum {
    NAMES_WITHIN_BYTES = 1 << 16
};

int redirection_check(void)
{
    if (strchr(own_prefix(), ':'))
        return fail(TN_ERR_OTHER, "the loader cannot use the path %s, which has a colon; move Tern",
                    own_prefix());
    char *path = format_text("%s" AUDITOR, own_prefix());
    int error =
        access(path, R_OK) == 0 ? 0 : fail(TN_ERR_OTHER, "cannot read %s: %m; install Tern again", path);
    free(path);
    return error;
}

/* Puts `item` first in a variable that holds a list, in place of any item that contains `replaced`. */
static char *put_first(const char *name, const char *separator, const char *item, const char *replaced)
{
    char *variable = format_text("%s=%s", name, item);
    const char *value = getenv(name);
    char *list = copy_of_text(value ? value : "");
    for (char *rest = list; rest;) {
        const char *old = strsep(&rest, separator);
        if (*old && !strstr(old, replaced)) {
            char *longer = format_text("%s%s%s", variable, separator, old);
            free(variable);
            variable = longer;
        }
    }
    free(list);
    return variable;
}

/* Valgrind splits its options at spaces, and refuses to run if a file is missing. */
static void add_suppressions(struct texts *variables)
{
    char *option = format_text("--suppressions=%s" SUPPRESSIONS, own_prefix());
    if (!strchr(option, ' ') && access(strchr(option, '=') + 1, R_OK) == 0)
        texts_adopt(variables, put_first("VALGRIND_OPTS", " ", option, SUPPRESSIONS));
    free(option);
}

/* Linkers put the names of the needed libraries near the start of the file. */
static bool needs_sanitizer_reserve(const char *program)
{
    static char start[NAMES_WITHIN_BYTES];
    int file = program ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    int64_t length = larger(pread(file, start, sizeof start, 0), 0);
    close(file);
    return memmem(start, length, "libtsan.so", 10) || memmem(start, length, "liblsan.so", 10);
}

struct texts redirection_variables(const char *program)
{
    struct texts variables = {0};
    char *auditor = format_text("%s" AUDITOR, own_prefix());
    texts_adopt(&variables, put_first("LD_AUDIT", ":", auditor, AUDITOR));
    free(auditor);
    const char *tunables = getenv("GLIBC_TUNABLES");
    const char *reserve =
        needs_sanitizer_reserve(program) ? TLS_TUNABLE SANITIZER_TLS_RESERVE : TLS_TUNABLE TLS_RESERVE;
    if (!tunables || !strstr(tunables, TLS_TUNABLE))
        texts_adopt(&variables, put_first("GLIBC_TUNABLES", ":", reserve, TLS_TUNABLE));
    add_suppressions(&variables);
    return variables;
}
