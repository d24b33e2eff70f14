/* Cards: where a process listens, and the order in which another should try those addresses. */
#pragma once

#include "base/compiler.h"

#include <netinet/in.h>
#include <sys/un.h>

enum {
    CARD_ADDRESS_LIMIT = 8,
    ADDRESS_TEXT_BYTES = 80
};

struct address {
    uint8_t length; /* 4 for IPv4, 16 for IPv6 */
    uint8_t prefix; /* the bits that name its subnet */
    uint8_t bytes[16];
};

/* It travels as it is, so it has no padding. */
struct card {
    uint64_t stack;   /* equal for processes that share a loopback interface and abstract Unix sockets */
    uint16_t port;    /* 0 if the process has no TCP socket */
    uint16_t machine; /* a short hash of the running kernel's identity */
    uint32_t address_count;
    struct address addresses[CARD_ADDRESS_LIMIT];
};

struct endpoint {
    socklen_t length;
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
    };
};

/* Fills in all but the port, from this host's interfaces and TERN_INTERFACES. Fails through `fail`. */
int card_describe_host(struct card *card);

bool card_is_valid(const struct card *card);

/* The endpoints of a card that may lead to its process, likeliest first. Returns how many. */
int card_endpoints(const struct card *mine, const struct card *theirs,
                   struct endpoint endpoints[CARD_ADDRESS_LIMIT]);

/* Whether this is the card's first address, or for a card with none, 127.0.0.1. */
bool card_prefers(const struct card *card, const struct sockaddr *address);

/* Has addresses like this one tried first from now on. */
void card_note_success(const struct endpoint *endpoint);

struct endpoint endpoint_of_loopback(uint16_t port);

/* The abstract Unix socket at which a process listens for other jobs. */
struct endpoint endpoint_of_process(uint64_t job_id, int rank);

void endpoint_format(const struct endpoint *endpoint, char text[ADDRESS_TEXT_BYTES]);
