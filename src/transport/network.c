/* Chooses the network that a job's ranks use between them. */
#include "transport/network.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "transport/tcp/tcp.h"

#include <string.h>
#include <unistd.h>

enum {
    ALLOW_SHM = 1,
    ALLOW_TCP = 2,
    ALLOW_OFI = 4
};

static int read_allowed(int *allowed)
{
    static const struct {
        const char *word;
        int allows;
    } words[] = {{"shm", ALLOW_SHM},
                 {"tcp", ALLOW_TCP},
                 {"ofi", ALLOW_OFI},
                 {"auto", ALLOW_SHM | ALLOW_TCP | ALLOW_OFI}};
    const char *separators = ", \t", *next = settings.transports;
    *allowed = 0;
    while (*(next += strspn(next, separators))) {
        size_t length = strcspn(next, separators);
        int i = 0;
        while (i < LENGTH_OF(words) &&
               (strlen(words[i].word) != length || strncasecmp(next, words[i].word, length) != 0))
            i++;
        if (i == LENGTH_OF(words))
            return fail(TN_ERR_ARG, "TERN_TRANSPORTS holds \"%.*s\"; use auto, or a list of shm, tcp and ofi",
                        (int)length, next);
        *allowed |= words[i].allows;
        next += length;
    }
    return *allowed ? 0
                    : fail(TN_ERR_ARG, "TERN_TRANSPORTS is empty; use auto, or a list of shm, tcp and ofi");
}

int network_read_setting(bool *allows_shared_memory)
{
    int allowed, error = read_allowed(&allowed);
    *allows_shared_memory = allowed & ALLOW_SHM;
    return error;
}

int network_open_for_job(const struct network_user *user, const struct network **network)
{
    int allowed, error = read_allowed(&allowed);
    if (error)
        return error;
    if (!(allowed & ALLOW_TCP))
        return fail(TN_ERR_ARG,
                    "TERN_TRANSPORTS=%s allows no network, but the job is on %d hosts; add tcp or ofi",
                    settings.transports, job.host_count);
    *network = &tcp_network;
    return tcp_open_for_job(user, allowed & ALLOW_SHM);
}

/* Such hosts hold neighbouring ranks, so a few cards tell. */
bool network_hosts_crowd_machine(void)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN), sharers = job.local_count;
    struct card mine, other;
    if (job.host_count == 1 || !tcp_card_of(job.rank, &mine))
        return false;
    for (int step = -1; step <= 1; step += 2) {
        for (int rank = job.rank + step; rank >= 0 && rank < job.size; rank += step) {
            if (boot_host_of(rank) == boot_host_of(job.rank))
                continue;
            if (!tcp_card_of(rank, &other) || other.machine != mine.machine || other.stack == mine.stack)
                break;
            if (++sharers > processors)
                return true;
        }
    }
    return false;
}

void network_set_finished(bool finished)
{
    tcp_set_finished(finished);
}
