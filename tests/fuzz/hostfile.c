/* Hostfiles, host lists and Slurm's lists: whatever is accepted must be safe to hand to ssh. */
#include "base/memory.h"
#include "mpiexec/hosts.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_and_free(struct hosts *hosts, int error)
{
    if (!error && hosts->count == 0)
        abort();
    for (int i = 0; !error && i < hosts->count; i++) {
        const struct host *host = &hosts->items[i];
        if (!host->name[0] || host->name[0] == '-' || host->slots < 0 || host->slots > RANK_LIMIT)
            abort();
    }
    hosts_free(hosts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = allocate_zeroed((int64_t)size + 1, 1);
    memcpy(text, data, size);
    struct hosts hosts = {0};
    FILE *file = fmemopen(text, size, "r");
    if (file) {
        check_and_free(&hosts, hosts_parse_file(&hosts, file, "input"));
        fclose(file);
    }
    check_and_free(&hosts, hosts_parse_list(&hosts, text));
    char *counts = text;
    const char *names = strsep(&counts, "\n");
    check_and_free(&hosts, hosts_parse_slurm(&hosts, names, counts));
    free(text);
    return 0;
}
