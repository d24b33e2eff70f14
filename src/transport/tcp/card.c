/* Lists this host's addresses and orders another's. No name is ever resolved. The order only saves time:
 * it is the handshake that tells which address is right. */
#include "transport/tcp/card.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "transport/tcp/siphash.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct address loopback = {.length = 4, .bytes = {127, 0, 0, 1}};
static struct address last_success;

static struct address address_from(const struct sockaddr *socket_address)
{
    struct address address = {0};
    if (socket_address && socket_address->sa_family == AF_INET) {
        address.length = sizeof(struct in_addr);
        memcpy(address.bytes, address_at(socket_address, offsetof(struct sockaddr_in, sin_addr)), 4);
    } else if (socket_address && socket_address->sa_family == AF_INET6) {
        address.length = sizeof(struct in6_addr);
        memcpy(address.bytes, address_at(socket_address, offsetof(struct sockaddr_in6, sin6_addr)), 16);
    }
    return address;
}

/* How many leading bits two addresses share, or -1 if they are of different families. */
static int common_bits(const struct address *a, const struct address *b)
{
    if (a->length != b->length)
        return -1;
    int bits = 0;
    while (bits < a->length * 8 && !((a->bytes[bits / 8] ^ b->bytes[bits / 8]) & 0x80 >> bits % 8))
        bits++;
    return bits;
}

static bool is_in_subnet(const struct address *address, const struct address *subnet)
{
    return common_bits(address, subnet) >= subnet->prefix;
}

/* An interface's address, if other hosts could use it. IPv6 link-local ones mean nothing without a scope. */
static bool usable_address(const struct ifaddrs *interface, struct address *address)
{
    *address = address_from(interface->ifa_addr);
    struct address mask = address_from(interface->ifa_netmask);
    for (int i = 0; i < mask.length; i++)
        address->prefix = (uint8_t)(address->prefix + __builtin_popcount(mask.bytes[i]));
    bool is_link_local = address->length == 16 && address->bytes[0] == 0xfe && address->bytes[1] >> 6 == 2;
    return address->length && (interface->ifa_flags & IFF_UP) && !is_link_local;
}

/* Reads "10.1.0.0/16", "fd00::/64" or a lone address. */
static bool parse_subnet(const char *word, struct address *subnet)
{
    char text[INET6_ADDRSTRLEN];
    size_t length = strcspn(word, "/");
    snprintf(text, sizeof text, "%.*s", (int)length, word);
    subnet->length = strchr(text, ':') ? 16 : 4;
    if (inet_pton(subnet->length == 4 ? AF_INET : AF_INET6, text, subnet->bytes) != 1)
        return false;
    char *end = NULL;
    long prefix = word[length] ? strtol(word + length + 1, &end, 10) : subnet->length * 8L;
    subnet->prefix = (uint8_t)prefix;
    return prefix >= 0 && prefix <= subnet->length * 8L && (!end || (!*end && end > word + length + 1));
}

static void add_address(struct card *card, const struct address *address)
{
    for (uint32_t i = 0; i < card->address_count; i++)
        if (common_bits(&card->addresses[i], address) == address->length * 8)
            return;
    if (card->address_count < CARD_ADDRESS_LIMIT)
        card->addresses[card->address_count++] = *address;
}

/* Adds what one word of TERN_INTERFACES names: a subnet, or a pattern of interface names. */
static int add_chosen(struct card *card, const struct ifaddrs *interfaces, const char *word)
{
    struct address subnet = {0}, address;
    bool is_subnet = parse_subnet(word, &subnet);
    if (!is_subnet && strchr(word, '/'))
        return fail(TN_ERR_ARG, "TERN_INTERFACES holds \"%s\", which is not a subnet such as 10.1.0.0/16",
                    word);
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
        if (usable_address(each, &address) &&
            (is_subnet ? is_in_subnet(&address, &subnet) : fnmatch(word, each->ifa_name, 0) == 0))
            add_address(card, &address);
    return 0;
}

static int fail_for_no_match(const struct ifaddrs *interfaces)
{
    char present[400] = "";
    struct address address;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        char text[INET6_ADDRSTRLEN];
        size_t used = strlen(present);
        if (usable_address(each, &address))
            snprintf(present + used, sizeof present - used, "%s%s %s/%d", used ? ", " : "", each->ifa_name,
                     inet_ntop(each->ifa_addr->sa_family, address.bytes, text, sizeof text), address.prefix);
    }
    return fail(TN_ERR_ARG, "TERN_INTERFACES=%s matches no interface that is up; this host has %s",
                settings.interfaces, present[0] ? present : "none");
}

static int add_all_chosen(struct card *card, const struct ifaddrs *interfaces)
{
    char *list = copy_of_text(settings.interfaces), *rest = list;
    int error = 0;
    for (char *word; !error && (word = strtok_r(rest, ", \t", &rest));)
        error = add_chosen(card, interfaces, word);
    free(list);
    return error || card->address_count ? error : fail_for_no_match(interfaces);
}

/* Bridges for containers and virtual machines come last, so that they never crowd out a real interface. */
static void add_automatically(struct card *card, const struct ifaddrs *interfaces)
{
    const char *host_only = "@(docker*|podman*|virbr*|lxcbr*|lxdbr*|br-*|veth*|cni*)";
    struct address address;
    for (int is_last = 0; is_last <= 1; is_last++)
        for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
            if (usable_address(each, &address) && !(each->ifa_flags & IFF_LOOPBACK) &&
                (fnmatch(host_only, each->ifa_name, FNM_EXTMATCH) == 0) == is_last)
                add_address(card, &address);
}

/* Machines cloned from one snapshot share a boot id and namespace numbers, so an address counts too. */
static struct card identify(const struct ifaddrs *interfaces)
{
    char boot_id[40] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, boot_id, sizeof boot_id) < 0)
            boot_id[0] = '\0';
        close(file);
    }
    struct stat namespace = {0};
    stat("/proc/self/ns/net", &namespace);
    struct digest machine = siphash((struct digest){{0}}, boot_id, sizeof boot_id);
    struct digest stack = siphash(machine, &namespace.st_ino, sizeof namespace.st_ino);
    struct address address;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        if (usable_address(each, &address) && !(each->ifa_flags & IFF_LOOPBACK)) {
            stack = siphash(stack, &address, sizeof address);
            break;
        }
    }
    return (struct card){.stack = stack.words[0], .machine = (uint16_t)machine.words[0]};
}

int card_describe_host(struct card *card)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces))
        return fail(TN_ERR_OTHER, "cannot list this host's network interfaces: %s", strerror(errno));
    *card = identify(interfaces);
    int error = 0;
    if (strcasecmp(settings.interfaces, "auto") == 0)
        add_automatically(card, interfaces);
    else
        error = add_all_chosen(card, interfaces);
    freeifaddrs(interfaces);
    return error;
}

bool card_is_valid(const struct card *card)
{
    if (card->address_count > CARD_ADDRESS_LIMIT)
        return false;
    for (uint32_t i = 0; i < card->address_count; i++) {
        const struct address *address = &card->addresses[i];
        if ((address->length != 4 && address->length != 16) || address->prefix > address->length * 8)
            return false;
    }
    return true;
}

static struct endpoint endpoint_of(const struct address *address, uint16_t port)
{
    struct endpoint endpoint = {0};
    if (address->length == 4) {
        endpoint.length = sizeof endpoint.ipv4;
        endpoint.ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&endpoint.ipv4.sin_addr, address->bytes, 4);
    } else {
        endpoint.length = sizeof endpoint.ipv6;
        endpoint.ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&endpoint.ipv6.sin6_addr, address->bytes, 16);
    }
    return endpoint;
}

struct endpoint endpoint_of_loopback(uint16_t port)
{
    return endpoint_of(&loopback, port);
}

struct endpoint endpoint_of_process(uint64_t job_id, int rank)
{
    struct endpoint endpoint = {.local.sun_family = AF_UNIX};
    int length = snprintf(endpoint.local.sun_path + 1, sizeof endpoint.local.sun_path - 1,
                          "tern-process-%016llx-%d", (unsigned long long)job_id, rank);
    endpoint.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return endpoint;
}

enum promise {
    PROMISE_NONE, /* this host has the same address, as with docker0, so it leads back here */
    PROMISE_ROUTED,
    PROMISE_SAME_SUBNET,
    PROMISE_WORKED_BEFORE
};

static enum promise promise_of(const struct card *mine, const struct address *address)
{
    enum promise promise = PROMISE_ROUTED;
    for (uint32_t i = 0; i < mine->address_count; i++) {
        if (common_bits(address, &mine->addresses[i]) == address->length * 8)
            return PROMISE_NONE;
        if (is_in_subnet(address, &mine->addresses[i]))
            promise = PROMISE_SAME_SUBNET;
    }
    return is_in_subnet(&last_success, address) ? PROMISE_WORKED_BEFORE : promise;
}

int card_endpoints(const struct card *mine, const struct card *theirs,
                   struct endpoint endpoints[CARD_ADDRESS_LIMIT])
{
    int count = 0;
    if (!theirs->port)
        return 0;
    if (theirs->stack == mine->stack) {
        endpoints[count++] = endpoint_of_loopback(theirs->port);
        return count;
    }
    for (enum promise promise = PROMISE_WORKED_BEFORE; promise > PROMISE_NONE; promise--)
        for (uint32_t i = 0; i < theirs->address_count; i++)
            if (promise_of(mine, &theirs->addresses[i]) == promise)
                endpoints[count++] = endpoint_of(&theirs->addresses[i], theirs->port);
    return count;
}

bool card_prefers(const struct card *card, const struct sockaddr *address)
{
    struct address given = address_from(address);
    return common_bits(&given, card->address_count ? &card->addresses[0] : &loopback) == given.length * 8;
}

void card_note_success(const struct endpoint *endpoint)
{
    last_success = address_from(&endpoint->any);
}

void endpoint_format(const struct endpoint *endpoint, char text[ADDRESS_TEXT_BYTES])
{
    char host[INET6_ADDRSTRLEN];
    struct address address = address_from(&endpoint->any);
    if (address.length)
        snprintf(text, ADDRESS_TEXT_BYTES, "%s port %d",
                 inet_ntop(endpoint->any.sa_family, address.bytes, host, sizeof host),
                 ntohs(address.length == 4 ? endpoint->ipv4.sin_port : endpoint->ipv6.sin6_port));
    else
        snprintf(text, ADDRESS_TEXT_BYTES, "its Unix socket");
}
