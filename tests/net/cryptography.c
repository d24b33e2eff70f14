/* The keyed hash and the key agreement give their published test vectors. */
// unit
#include "check.h"
#include "transport/tcp/siphash.h"
#include "transport/tcp/x25519.h"

static void from_hex(uint8_t bytes[], const char *text)
{
    for (size_t i = 0; text[2 * i]; i++)
        bytes[i] = (uint8_t)strtol((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
}

static void check_bytes(const void *actual, const char *expected)
{
    char text[65] = "";
    for (size_t i = 0; i < strlen(expected) / 2; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)actual)[i]);
    CHECK_STRING(text, expected);
}

/* From vectors_sip128 of the reference implementation: key and message are the bytes 0, 1, 2 and so on. */
static void test_siphash(void)
{
    static const struct {
        size_t length;
        const char *hash;
    } vectors[] = {
        {0, "a3817f04ba25a8e66df67214c7550293"},
        {56, "1938f2cf72d54ee97e94166fa91d2a36"},
        {57, "74481e9646ed49fe0f6224301604698e"},
        {63, "5150d1772f50834a503e069a973fbd7c"},
    };
    uint8_t bytes[64];
    for (int i = 0; i < COUNT_OF(bytes); i++)
        bytes[i] = (uint8_t)i;
    struct digest key;
    memcpy(&key, bytes, sizeof key);
    for (int i = 0; i < COUNT_OF(vectors); i++) {
        struct digest hash = siphash(key, bytes, vectors[i].length);
        check_bytes(&hash, vectors[i].hash);
    }
}

static void check_x25519(const char *scalar_text, const char *point_text, const char *expected)
{
    uint8_t scalar[X25519_BYTES] = {0}, point[X25519_BYTES] = {0}, result[X25519_BYTES];
    from_hex(scalar, scalar_text);
    from_hex(point, point_text);
    x25519(result, scalar, point);
    check_bytes(result, expected);
}

/* RFC 7748, sections 5.2 and 6.1. */
static void test_x25519(void)
{
    check_x25519("a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
                 "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
                 "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552");
    check_x25519("4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
                 "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
                 "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957");
    const char *alice = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
    check_x25519(alice, "09", "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
    check_x25519(alice, "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
                 "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");

    uint8_t k[X25519_BYTES] = {9}, u[X25519_BYTES] = {9}, result[X25519_BYTES];
    for (int round = 0; round < 1000; round++) {
        x25519(result, k, u);
        memcpy(u, k, sizeof u);
        memcpy(k, result, sizeof k);
    }
    check_bytes(k, "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51");
}

int main(void)
{
    test_siphash();
    test_x25519();
    return 0;
}
