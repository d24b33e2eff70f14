/* Port names: any text is judged safely, and any address survives being written and read. */
#include "base/memory.h"
#include "comm/dynamic/port.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct port_address given = {0}, read;
    char *text = format_text("tern1:%.*s", (int)size, size ? (const char *)data : "");
    port_name_parse(text, &read);
    free(text);

    if (size)
        memcpy(&given, data, smaller((int64_t)size, sizeof given));
    if (given.owner.rank < 0 || given.owner.rank >= given.owner.job_size || !card_is_valid(&given.card))
        return 0;
    char name[PORT_NAME_BYTES];
    port_name_format(&given, name);
    if (port_name_parse(name, &read) || read.owner.job != given.owner.job ||
        !digests_are_equal(read.invitation.key, given.invitation.key) || read.card.port != given.card.port ||
        read.card.address_count < smaller(given.card.address_count, 3))
        abort();
    return 0;
}
