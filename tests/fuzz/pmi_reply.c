/* A launcher's PMI-1 replies. */
#include "base/memory.h"
#include "boot/store.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = allocate_zeroed((int64_t)size + 1, 1);
    memcpy(line, data, size);
    const char *status = pmi_field(line, "rc");
    if (status && status[-1] != '=')
        abort();
    struct bytes value = {0};
    pmi_decode_piece(pmi_field(line, "value"), &value);
    if (2 * value.length > (int64_t)size)
        abort();
    bytes_free(&value);
    free(line);
    return 0;
}
