/* Loads libfabric, chooses a provider and opens an endpoint.
 *
 * We ask for reliable datagrams with ordered sends, plain and tagged, and accept every registration mode but
 * FI_MR_LOCAL. So ofi_rxm (over verbs) and efa register buffers themselves, and since we register nothing,
 * cxi's FI_MR_ENDPOINT asks nothing of us. Every operation carries an FI_CONTEXT2. */
#include "transport/ofi/endpoint.h"

#include "base/error.h"
#include "boot/boot.h"
#include "transport/tcp/card.h"
#include "transport/tcp/siphash.h"

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct fabric fabric = {.descriptor = -1};

/* The rest of the interface is inline functions that call through objects. */
static struct {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
} library;

static int load(void)
{
    void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(TN_ERR_OTHER, "cannot load libfabric: %s", dlerror());
    library.version = dlsym(handle, "fi_version");
    library.getinfo = dlsym(handle, "fi_getinfo");
    library.dupinfo = dlsym(handle, "fi_dupinfo");
    library.freeinfo = dlsym(handle, "fi_freeinfo");
    library.fabric = dlsym(handle, "fi_fabric");
    fabric.describe_error = dlsym(handle, "fi_strerror");
    if (!library.version || !library.getinfo || !library.dupinfo || !library.freeinfo || !library.fabric ||
        !fabric.describe_error)
        return fail(TN_ERR_OTHER, "libfabric.so.1 lacks part of libfabric's interface");
    return 0;
}

static int list_providers(struct fi_info **list)
{
    struct fi_info *hints = library.dupinfo(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_MSG | FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->max_msg_size = 2 * (size_t)PACKET_PAYLOAD_LIMIT;
    hints->tx_attr->msg_order = FI_ORDER_SAS;
    hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    uint32_t version = (uint32_t)smaller(library.version(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
    int result = library.getinfo(version, NULL, NULL, 0, hints, list);
    library.freeinfo(hints);
    return result;
}

static bool is_named(const struct fi_info *info, const char *core)
{
    const char *name = info->fabric_attr->prov_name;
    return strcspn(name, ";") == strlen(core) && strncmp(name, core, strlen(core)) == 0;
}

enum merit {
    MERIT_NONE,
    MERIT_SOFTWARE,
    MERIT_SOFTWARE_AT_BEST_ADDRESS,
    MERIT_HARDWARE
};

/* Providers over sockets offer every interface. The best is the one that TCP would be tried at first. */
static enum merit merit_of(const struct fi_info *info, const struct card *host)
{
    if (is_named(info, "verbs") || is_named(info, "efa") || is_named(info, "cxi"))
        return MERIT_HARDWARE;
    if (job.host_count > 1 && (is_named(info, "shm") || is_named(info, "sm2")))
        return MERIT_NONE;
    bool is_ip = info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
                 info->addr_format == FI_SOCKADDR_IN6;
    return is_ip && card_prefers(host, info->src_addr) ? MERIT_SOFTWARE_AT_BEST_ADDRESS : MERIT_SOFTWARE;
}

static int choose(bool hardware_only)
{
    struct card host = {0};
    struct fi_info *list = NULL, *best = NULL;
    int error = job.host_count > 1 ? card_describe_host(&host) : 0;
    if (error)
        return error;
    int result = list_providers(&list);
    enum merit most = hardware_only ? MERIT_HARDWARE - 1 : MERIT_NONE;
    for (struct fi_info *info = result == 0 ? list : NULL; info; info = info->next) {
        enum merit merit = merit_of(info, &host);
        if (merit > most) {
            best = info;
            most = merit;
        }
    }
    fabric.info = best ? library.dupinfo(best) : NULL;
    library.freeinfo(list);
    const char *filter = getenv("FI_PROVIDER");
    if (!fabric.info)
        return fail(TN_ERR_OTHER,
                    "libfabric has no %sprovider here for ordered, tagged, reliable messages%s%s",
                    hardware_only ? "RDMA " : "", filter ? " with FI_PROVIDER=" : "", filter ? filter : "");
    return 0;
}

/* efa and cxi have no wait objects in some versions. */
static int open_completions(void)
{
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_MSG,
                                    .wait_obj = FI_WAIT_FD,
                                    .size = fabric.info->tx_attr->size + fabric.info->rx_attr->size};
    if (fi_cq_open(fabric.domain, &attributes, &fabric.completions, NULL) == 0) {
        if (fi_control(&fabric.completions->fid, FI_GETWAIT, &fabric.descriptor))
            fabric.descriptor = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(fabric.domain, &attributes, &fabric.completions, NULL);
}

static int open_objects(void)
{
    const char *name = fabric.info->fabric_attr->prov_name;
    struct fi_av_attr table = {.type = fabric.info->domain_attr->av_type};
    size_t address_bytes = sizeof fabric.card.address;
    int result = library.fabric(fabric.info->fabric_attr, &fabric.fabric, NULL);
    result = result ? result : fi_domain(fabric.fabric, fabric.info, &fabric.domain, NULL);
    result = result ? result : fi_av_open(fabric.domain, &table, &fabric.addresses, NULL);
    result = result ? result : open_completions();
    result = result ? result : fi_endpoint(fabric.domain, fabric.info, &fabric.endpoint, NULL);
    result = result ? result : fi_ep_bind(fabric.endpoint, &fabric.addresses->fid, 0);
    result = result ? result : fi_ep_bind(fabric.endpoint, &fabric.completions->fid, FI_TRANSMIT | FI_RECV);
    result = result ? result : fi_enable(fabric.endpoint);
    result = result ? result : fi_getname(&fabric.endpoint->fid, fabric.card.address, &address_bytes);
    if (result)
        return fail(TN_ERR_OTHER,
                    "cannot open libfabric's provider %s on %s: %s; FI_LOG_LEVEL=warn says more", name,
                    fabric.info->domain_attr->name, fabric.describe_error(-result));
    struct digest protocol = {{fabric.info->ep_attr->protocol, fabric.info->addr_format}};
    fabric.card.provider = siphash(protocol, name, strlen(name)).words[0] | 1;
    fabric.card.address_bytes = address_bytes;
    return 0;
}

/* Libraries that some providers link install handlers for these as they load. The program's own are put back.
 */
int fabric_open(bool hardware_only)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
    struct sigaction actions[LENGTH_OF(signals)];
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    int error = load();
    error = error ? error : choose(hardware_only);
    error = error ? error : open_objects();
    for (int i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    return error;
}
