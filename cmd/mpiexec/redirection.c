/* Names the auditor (cmd/redirect) to the dynamic loader. */
#include "mpiexec/redirection.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpiexec/prefix.h"

#include <string.h>
#include <unistd.h>

#define AUDITOR "/lib/libtern_redirect.so"

/* With any auditor, the loader sizes static TLS before it has seen a program's libraries, so theirs must fit
 * this reserve. ThreadSanitizer's is the largest known, at 770 KiB. Pages that go unused cost nothing. */
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="
#define TLS_RESERVE "16384"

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

/* Puts `item` first in a list that is separated by colons, in place of any that contains `replaced`. */
static char *put_first(const char *name, const char *item, const char *replaced)
{
    char *variable = format_text("%s=%s", name, item);
    const char *value = getenv(name);
    char *list = copy_of_text(value ? value : "");
    for (char *rest = list; rest;) {
        const char *old = strsep(&rest, ":");
        if (*old && !strstr(old, replaced)) {
            char *longer = format_text("%s:%s", variable, old);
            free(variable);
            variable = longer;
        }
    }
    free(list);
    return variable;
}

struct texts redirection_variables(void)
{
    struct texts variables = {0};
    char *auditor = format_text("%s" AUDITOR, own_prefix());
    texts_adopt(&variables, put_first("LD_AUDIT", auditor, AUDITOR));
    free(auditor);
    const char *tunables = getenv("GLIBC_TUNABLES");
    if (!tunables || !strstr(tunables, TLS_TUNABLE))
        texts_adopt(&variables, put_first("GLIBC_TUNABLES", TLS_TUNABLE TLS_RESERVE, TLS_TUNABLE));
    return variables;
}
