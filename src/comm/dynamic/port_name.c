/* A port's name is "tern1:" and, in hexadecimal, a checksum, its owner, its invitation and as many of the
 * owner's addresses as fit. Case and surrounding white space do not matter, since people copy names. */
#include "base/error.h"
#include "comm/dynamic/port.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define PREFIX "tern1:"

enum {
    PREFIX_LENGTH = sizeof PREFIX - 1,
    BYTE_LIMIT = (PORT_NAME_BYTES - 1 - PREFIX_LENGTH) / 2,
    CHECKSUM_BYTES = 4,
    FIXED_BYTES = offsetof(struct port_address, card.machine),
    ADDRESS_HEADER_BYTES = offsetof(struct address, bytes)
};

static struct digest checksum_of(const uint8_t bytes[], size_t count)
{
    return siphash((struct digest){{0}}, bytes + CHECKSUM_BYTES, count - CHECKSUM_BYTES);
}

void port_name_format(const struct port_address *address, char name[PORT_NAME_BYTES])
{
    uint8_t bytes[BYTE_LIMIT];
    size_t count = CHECKSUM_BYTES + FIXED_BYTES;
    memcpy(bytes + CHECKSUM_BYTES, address, FIXED_BYTES);
    for (uint32_t i = 0; i < address->card.address_count; i++) {
        size_t length = ADDRESS_HEADER_BYTES + address->card.addresses[i].length;
        if (count + length <= sizeof bytes) {
            memcpy(bytes + count, &address->card.addresses[i], length);
            count += length;
        }
    }
    struct digest checksum = checksum_of(bytes, count);
    memcpy(bytes, &checksum, CHECKSUM_BYTES);
    char *next = stpcpy(name, PREFIX);
    for (size_t i = 0; i < count; i++)
        next += snprintf(next, 3, "%02x", bytes[i]);
}

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static int digit_value(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* Returns how many bytes the name holds, or 0 if it is not of the right form. */
static size_t decode(const char *name, uint8_t bytes[BYTE_LIMIT])
{
    const char *next = skip_space(name);
    if (strncasecmp(next, PREFIX, PREFIX_LENGTH) != 0)
        return 0;
    size_t count = 0;
    for (next += PREFIX_LENGTH;
         count < BYTE_LIMIT && isxdigit((unsigned char)next[0]) && isxdigit((unsigned char)next[1]);
         next += 2)
        bytes[count++] = (uint8_t)(digit_value(next[0]) << 4 | digit_value(next[1]));
    return *skip_space(next) ? 0 : count;
}

static bool read_addresses(const uint8_t *next, const uint8_t *end, struct card *card)
{
    while (next < end) {
        size_t length = ADDRESS_HEADER_BYTES + next[0];
        if (card->address_count == CARD_ADDRESS_LIMIT || length > sizeof(struct address) ||
            length > (size_t)(end - next))
            return false;
        memcpy(&card->addresses[card->address_count++], next, length);
        next += length;
    }
    return card_is_valid(card);
}

int port_name_parse(const char *name, struct port_address *address)
{
    if (!name)
        return fail(TN_ERR_PORT, "the port name is NULL at the root");
    *address = (struct port_address){0};
    uint8_t bytes[BYTE_LIMIT];
    size_t count = decode(name, bytes);
    if (count >= CHECKSUM_BYTES + FIXED_BYTES) {
        struct digest checksum = checksum_of(bytes, count);
        memcpy(address, bytes + CHECKSUM_BYTES, FIXED_BYTES);
        if (memcmp(bytes, &checksum, CHECKSUM_BYTES) == 0 && address->owner.rank >= 0 &&
            address->owner.rank < address->owner.job_size &&
            read_addresses(bytes + CHECKSUM_BYTES + FIXED_BYTES, bytes + count, &address->card))
            return 0;
    }
    return fail(TN_ERR_PORT, "\"%.40s%s\" is not a whole port name from Tern's MPI_Open_port", name,
                strlen(name) > 40 ? "..." : "");
}
