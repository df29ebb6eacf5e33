/* Piccolo decryption by tables. The state is kept as bytes, so the round permutation is free. */
#include "common.h"

enum { MAX_ROUNDS = 31 };

static const uint8_t sbox[16] = {14, 4, 11, 2, 3, 8, 0, 9, 1, 10, 7, 15, 6, 12, 5, 13};

/* Which key word goes into each round word. */
static const uint8_t key_order80[10] = {2, 3, 0, 1, 2, 3, 4, 4, 0, 1};
static const uint8_t key_order128[2 * MAX_ROUNDS] = {
    2, 3, 4, 5, 6, 7, 2, 1, 6, 7, 0, 3, 4, 5, 6, 1, 4, 5, 2, 7, 0, 3, 4, 1, 0, 3, 6, 5, 2, 7, 0,
    1, 2, 7, 4, 3, 6, 5, 2, 1, 6, 5, 0, 7, 4, 3, 6, 1, 4, 3, 2, 5, 0, 7, 4, 1, 0, 7, 6, 3, 2, 5};

static uint8_t sbox_pair[256];
/* F's first S-box layer and its matrix, for a word's high byte and for its low byte. */
static uint16_t diffusion[2][256];

static unsigned twice(unsigned nibble) { return nibble << 1 ^ (nibble >> 3) * 0x13; }

static uint16_t multiply_by_matrix(unsigned x) {
    unsigned a[4] = {x >> 12, x >> 8 & 15, x >> 4 & 15, x & 15}, result = 0;
    for (int i = 0; i < 4; i++) {
        unsigned next = a[(i + 1) % 4];
        result = result << 4 | (twice(a[i] ^ next) ^ next ^ a[(i + 2) % 4] ^ a[(i + 3) % 4]);
    }
    return (uint16_t)result;
}

ON_LOAD void fill_tables(void) {
    for (unsigned x = 0; x < 256; x++) {
        sbox_pair[x] = substitute_nibbles(sbox, x);
        diffusion[0][x] = multiply_by_matrix((unsigned)sbox_pair[x] << 8);
        diffusion[1][x] = multiply_by_matrix(sbox_pair[x]);
    }
}

/* XORs F of the first two bytes, and one round word, into the next two. */
INLINE void feistel(unsigned b[4], const uint8_t *key, int key_size, unsigned index) {
    unsigned c = index / 2 + 1;
    uint32_t both = (c << 27 | c << 17 | c << 10 | c) ^ (key_size == 10 ? 0x0f1e2d3c : 0x6547a98b);
    unsigned constant = index % 2 ? both & 0xffff : both >> 16;
    key += 2 * (key_size == 10 ? key_order80[index % 10] : key_order128[index]);
    unsigned mixed = diffusion[0][b[0]] ^ diffusion[1][b[1]];
    b[2] ^= key[0] ^ constant >> 8 ^ sbox_pair[mixed >> 8];
    b[3] ^= key[1] ^ (constant & 255) ^ sbox_pair[mixed & 255];
}

INLINE void whiten(unsigned b[8], const uint8_t *first, const uint8_t *second) {
    b[0] ^= first[0], b[1] ^= second[1];
    b[4] ^= second[0], b[5] ^= first[1];
}

INLINE void decrypt_block(uint8_t *out, const uint8_t *in, const uint8_t *key, int key_size) {
    const unsigned rounds = key_size == 10 ? 25 : MAX_ROUNDS;
    unsigned b[8];
    UNROLLED_FOR (int i = 0; i < 8; i++)
        b[i] = in[i];
    whiten(b, key + 8, key + (key_size == 10 ? 6 : 14));
    UNROLLED_FOR (unsigned done = 0; done < rounds; done++) {
        unsigned first = 2 * (rounds - 1 - done) + done % 2;
        feistel(b, key, key_size, first);
        feistel(b + 4, key, key_size, first ^ 1);
        if (done < rounds - 1) {
            unsigned permuted[8] = {b[2], b[7], b[4], b[1], b[6], b[3], b[0], b[5]};
            UNROLLED_FOR (int i = 0; i < 8; i++)
                b[i] = permuted[i];
        }
    }
    whiten(b, key, key + 2);
    UNROLLED_FOR (int i = 0; i < 8; i++)
        out[i] = (uint8_t)b[i];
}

EXPORT_DECRYPT(piccolo80, 10, 8, 10)
EXPORT_DECRYPT(piccolo128, 16, 8, 16)
