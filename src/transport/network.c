/* Chooses the network that a job's ranks use between them. */
#include "transport/network.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "transport/ofi/ofi.h"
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

static bool has_rdma_device(void)
{
    return access("/dev/infiniband", F_OK) == 0 || access("/dev/cxi0", F_OK) == 0;
}

/* Loading libfabric can take 200 ms, so where TCP is allowed it is tried only on hosts with an RDMA device.
 */
static int open_fabric(const struct network_user *user, int allowed, struct ofi_card *card)
{
    bool is_optional = allowed & ALLOW_TCP;
    if (!(allowed & ALLOW_OFI) || (is_optional && (job.host_count == 1 || !has_rdma_device())))
        return 0;
    int error = ofi_open(user, is_optional, card);
    if (error && is_optional && job.rank == 0)
        warn("this host has an RDMA device, but the job uses TCP: %s; TERN_TRANSPORTS=shm,tcp silences this",
             failure_text(error));
    return is_optional ? 0 : error;
}

int network_open_for_job(const struct network_user *user, const struct network **network)
{
    struct ofi_card card = {0};
    _Static_assert(sizeof(struct card) + sizeof card <= BOOT_CARD_BYTES, "both parts fit a rank's card");
    int allowed, error = read_allowed(&allowed);
    if (!error && !(allowed & (ALLOW_TCP | ALLOW_OFI)))
        error = fail(TN_ERR_ARG,
                     "TERN_TRANSPORTS=%s allows no network, but the job is on %d hosts; add tcp or ofi",
                     settings.transports, job.host_count);
    if (error || (error = open_fabric(user, allowed, &card)))
        return error;
    *network = card.provider ? &ofi_network : &tcp_network;
    size_t card_bytes = card.provider ? offsetof(struct ofi_card, address) + card.address_bytes : 0;
    return tcp_open_for_job(user, allowed & ALLOW_SHM, &card, card_bytes);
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
    ofi_set_finished(finished);
    tcp_set_finished(finished);
}
