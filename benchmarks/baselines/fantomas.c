/* Fantomas decryption, a block at a time, with the four scalar L-boxes that Cruz, Guimaraes and
 * Aranha compare in "Efficient and secure software implementations of Fantomas".
 *
 * Only the parity product is constant time: the others index tables by the state. This file
 * includes nothing of the project's, so that it can be built alone as an example of such a leak. */
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 16") for

enum { ROUNDS = 12, CACHE_LINE = 64 };
enum variant { BYTE_TABLES, NIBBLE_TABLES, PRELOADED_TABLES, PARITY };

static const uint16_t round_constants[ROUNDS] = {0xbfff, 0x6e90, 0xd16f, 0x4137, 0xfec8, 0x2fa7,
                                                 0x9058, 0xd548, 0x6ab7, 0xbbd8, 0x0427, 0x947f};

/* The L-box's image of each bit. Its inverse is its transpose, so bit j of the inverse of x is the
 * parity of x & lbox[j]. */
static const uint16_t lbox[16] = {0xbfff, 0x6e90, 0x4137, 0xd548, 0x5296, 0xd183, 0xc2b1, 0x496c,
                                  0x74c2, 0xd324, 0xce28, 0x6856, 0xe489, 0x6839, 0x5e44, 0x614b};

static _Alignas(CACHE_LINE) uint16_t byte_tables[2][256];
static _Alignas(CACHE_LINE) uint16_t nibble_tables[4][16];

/* The inverse L-box of four rows at once. Each step folds two products to half their width and
 * interleaves them, until bit j of a row is the parity of product j. */
INLINE uint64_t parity_product(uint64_t rows) {
    const uint64_t each_row = 0x0001000100010001;
    const uint64_t low_halves[4] = {0x00ff, 0x0f0f, 0x3333, 0x5555};
    uint64_t products[16];
    UNROLLED_FOR (int j = 0; j < 16; j++)
        products[j] = rows & lbox[j] * each_row;
    UNROLLED_FOR (int step = 0; step < 4; step++) {
        const int width = 8 >> step;
        const uint64_t low = low_halves[step] * each_row;
        UNROLLED_FOR (int j = 0; j < width; j++) {
            uint64_t a = products[j], b = products[j + width];
            products[j] = ((a ^ a >> width) & low) | ((b ^ b << width) & ~low);
        }
    }
    return products[0];
}

__attribute__((constructor)) static void fill_tables(void) {
    for (uint64_t x = 0; x < 256; x++)
        for (int byte = 0; byte < 2; byte++)
            byte_tables[byte][x] = (uint16_t)parity_product(x << 8 * byte);
    for (uint64_t x = 0; x < 16; x++)
        for (int nibble = 0; nibble < 4; nibble++)
            nibble_tables[nibble][x] = (uint16_t)parity_product(x << 4 * nibble);
}

INLINE void touch_every_cache_line(void) {
    UNROLLED_FOR (int byte = 0; byte < 2; byte++)
        UNROLLED_FOR (size_t i = 0; i < 256; i += CACHE_LINE / sizeof(uint16_t))
            (void)*(volatile uint16_t *)&byte_tables[byte][i];
}

INLINE void inverse_lbox(uint32_t x[4], enum variant variant) {
    if (variant == PARITY) {
        uint64_t rows = parity_product(x[0] | x[1] << 16 | (uint64_t)(x[2] | x[3] << 16) << 32);
        UNROLLED_FOR (int i = 0; i < 4; i++)
            x[i] = (uint16_t)(rows >> 16 * i);
    } else if (variant == NIBBLE_TABLES) {
        UNROLLED_FOR (int i = 0; i < 4; i++)
            x[i] = nibble_tables[0][x[i] & 15] ^ nibble_tables[1][x[i] >> 4 & 15] ^
                   nibble_tables[2][x[i] >> 8 & 15] ^ nibble_tables[3][x[i] >> 12];
    } else {
        UNROLLED_FOR (int i = 0; i < 4; i++)
            x[i] = byte_tables[0][x[i] & 255] ^ byte_tables[1][x[i] >> 8];
    }
}

INLINE void inverse_five_bit_box(uint32_t x[5]) {
    uint32_t q = x[1] ^ x[0] ^ (x[2] & x[4]), p = x[2] ^ x[3];
    x[4] ^= q;
    x[0] ^= q & x[3];
    x[3] ^= x[0] & x[4];
    x[1] = q ^ p;
    x[2] = p ^ (x[0] & x[1]);
}

INLINE void inverse_sbox(uint32_t x[8]) {
    inverse_five_bit_box(x);
    uint32_t a = x[5] ^ x[0], b = x[6] ^ x[1], c = x[7] ^ x[2];
    x[0] ^= x[5] = a ^ (~b & c);
    x[1] ^= x[6] = b ^ (~c & a);
    x[2] ^= x[7] = c ^ (~a & b);
    x[3] ^= 0xffff;
    x[4] ^= 0xffff;
    inverse_five_bit_box(x);
}

INLINE void add_rows(uint32_t x[8], const uint8_t *bytes) {
    UNROLLED_FOR (int i = 0; i < 8; i++)
        x[i] ^= (uint16_t)(bytes[2 * i] | bytes[2 * i + 1] << 8);
}

INLINE void decrypt_block(uint8_t *out, const uint8_t *in, const uint8_t *key,
                          enum variant variant) {
    if (variant == PRELOADED_TABLES)
        touch_every_cache_line();
    uint32_t x[8] = {0};
    add_rows(x, in);
    for (int round = ROUNDS - 1; round >= 0; round--) {
        add_rows(x, key);
        inverse_lbox(x, variant);
        inverse_lbox(x + 4, variant);
        inverse_sbox(x);
        x[0] ^= round_constants[round];
    }
    add_rows(x, key);
    UNROLLED_FOR (int i = 0; i < 16; i++)
        out[i] = (uint8_t)(x[i / 2] >> i % 2 * 8);
}

#define EXPORT_VARIANT(name, variant)                                                              \
    void name##_decrypt(uint8_t *out, const uint8_t *in, const uint8_t *keys, size_t count) {      \
        for (size_t at = 0; at < 16 * count; at += 16)                                             \
            decrypt_block(out + at, in + at, keys + at, variant);                                  \
    }

EXPORT_VARIANT(fantomas_bytes, BYTE_TABLES)
EXPORT_VARIANT(fantomas_nibbles, NIBBLE_TABLES)
EXPORT_VARIANT(fantomas_preloaded, PRELOADED_TABLES)
EXPORT_VARIANT(fantomas_parity, PARITY)
