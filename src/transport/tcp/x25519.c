/* The Montgomery ladder of RFC 7748, section 5, with that section's names. No branch or index depends on the
 * scalar. */
#include "transport/tcp/x25519.h"

#include <string.h>

enum {
    LIMBS = 5,
    LIMB_BITS = 51,
    FIELD_BITS = LIMBS * LIMB_BITS,
    WRAP = 19 /* 2^255 is 19 in this field */
};

#define LIMB_MASK ((UINT64_C(1) << LIMB_BITS) - 1)

/* A number modulo 2^255 - 19. Products have limbs under 2^52; sums and differences of those, under 2^54. */
struct element {
    uint64_t limbs[LIMBS];
};

static struct element add(struct element a, struct element b)
{
    for (int i = 0; i < LIMBS; i++)
        a.limbs[i] += b.limbs[i];
    return a;
}

/* Adds four times the prime, so that no limb goes below zero. */
static struct element subtract(struct element a, struct element b)
{
    for (int i = 0; i < LIMBS; i++)
        a.limbs[i] += 4 * (i == 0 ? LIMB_MASK + 1 - WRAP : LIMB_MASK) - b.limbs[i];
    return a;
}

static struct element multiply(struct element a, struct element b)
{
    struct element product;
    unsigned __int128 carry = 0;
    for (int k = 0; k < LIMBS; k++) {
        for (int i = 0; i < LIMBS; i++)
            carry +=
                (unsigned __int128)a.limbs[i] * (i <= k ? b.limbs[k - i] : WRAP * b.limbs[k - i + LIMBS]);
        product.limbs[k] = (uint64_t)carry & LIMB_MASK;
        carry >>= LIMB_BITS;
    }
    carry = carry * WRAP + product.limbs[0];
    product.limbs[0] = (uint64_t)carry & LIMB_MASK;
    product.limbs[1] += (uint64_t)(carry >> LIMB_BITS);
    return product;
}

/* Raises to the power 2^255 - 21, all of whose bits are set but 2 and 4. */
static struct element invert(struct element a)
{
    struct element power = a;
    for (int bit = FIELD_BITS - 2; bit >= 0; bit--) {
        power = multiply(power, power);
        if (bit != 2 && bit != 4)
            power = multiply(power, a);
    }
    return power;
}

static void swap_if(uint64_t condition, struct element *a, struct element *b)
{
    for (int i = 0; i < LIMBS; i++) {
        uint64_t difference = (a->limbs[i] ^ b->limbs[i]) & -condition;
        a->limbs[i] ^= difference;
        b->limbs[i] ^= difference;
    }
}

static uint64_t bit_of(const uint8_t bytes[X25519_BYTES], int bit)
{
    return bytes[bit / 8] >> (bit % 8) & 1;
}

static struct element decode(const uint8_t bytes[X25519_BYTES])
{
    struct element a = {{0}};
    for (int bit = 0; bit < FIELD_BITS; bit++)
        a.limbs[bit / LIMB_BITS] |= bit_of(bytes, bit) << (bit % LIMB_BITS);
    return a;
}

/* Writes a product as the one value below the prime. */
static void encode(uint8_t bytes[X25519_BYTES], struct element a)
{
    uint64_t excess = WRAP;
    for (int i = 0; i < LIMBS; i++)
        excess = (a.limbs[i] + excess) >> LIMB_BITS;
    a.limbs[0] += WRAP * excess;
    for (int i = 1; i < LIMBS; i++)
        a.limbs[i] += a.limbs[i - 1] >> LIMB_BITS;
    memset(bytes, 0, X25519_BYTES);
    for (int bit = 0; bit < FIELD_BITS; bit++)
        bytes[bit / 8] |= (uint8_t)((a.limbs[bit / LIMB_BITS] >> (bit % LIMB_BITS) & 1) << (bit % 8));
}

void x25519(uint8_t result[X25519_BYTES], const uint8_t scalar[X25519_BYTES],
            const uint8_t point[X25519_BYTES])
{
    uint8_t k[X25519_BYTES];
    memcpy(k, scalar, sizeof k);
    k[0] &= 248;
    k[31] |= 64;

    const struct element a24 = {{121665}}, x1 = decode(point);
    struct element x2 = {{1}}, z2 = {{0}}, x3 = x1, z3 = {{1}};
    for (int bit = FIELD_BITS - 1; bit >= 0; bit--) {
        swap_if(bit_of(k, bit), &x2, &x3);
        swap_if(bit_of(k, bit), &z2, &z3);
        struct element a = add(x2, z2), b = subtract(x2, z2);
        struct element aa = multiply(a, a), bb = multiply(b, b), e = subtract(aa, bb);
        struct element da = multiply(subtract(x3, z3), a), cb = multiply(add(x3, z3), b);
        x3 = multiply(add(da, cb), add(da, cb));
        z3 = multiply(x1, multiply(subtract(da, cb), subtract(da, cb)));
        x2 = multiply(aa, bb);
        z2 = multiply(e, add(aa, multiply(a24, e)));
        swap_if(bit_of(k, bit), &x2, &x3);
        swap_if(bit_of(k, bit), &z2, &z3);
    }
    encode(result, multiply(x2, invert(z2)));
}
