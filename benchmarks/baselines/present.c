/* PRESENT decryption by tables, eight look-ups a round.
 *
 * An inverse round permutes before it substitutes, which no byte table can do. So, as in AES's
 * equivalent inverse cipher, each S-box layer is merged with the next round's permutation, and the
 * round keys are permuted to match. */
#include "common.h"

enum { ROUNDS = 31 };

static const uint8_t sbox[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static const uint8_t inverse_sbox[16] = {5, 14, 15, 8, 12, 1, 2, 13, 11, 4, 6, 3, 0, 7, 9, 10};

static uint8_t sbox_pair[256], inverse_sbox_pair[256];
/* For the lowest byte of each 16 bits, then for the highest. The permutation moves each further 16
 * bits just one place up, so two tables do the work of eight. */
static uint64_t permutation[2][256], round_table[2][256];

ON_LOAD void fill_tables(void) {
    for (unsigned x = 0; x < 256; x++) {
        sbox_pair[x] = substitute_nibbles(sbox, x);
        inverse_sbox_pair[x] = substitute_nibbles(inverse_sbox, x);
        for (int bit = 0; bit < 16; bit++)
            permutation[bit / 8][x] |= (uint64_t)(x >> bit % 8 & 1) << 4 * bit;
    }
    for (int byte = 0; byte < 2; byte++)
        for (unsigned x = 0; x < 256; x++)
            round_table[byte][x] = permutation[byte][inverse_sbox_pair[x]];
}

INLINE uint64_t look_up(uint64_t table[2][256], uint64_t x) {
    uint64_t result = 0;
    UNROLLED_FOR (int i = 0; i < 4; i++)
        result |= (table[0][x >> 16 * i & 255] | table[1][x >> (16 * i + 8) & 255]) << i;
    return result;
}

/* `high` is the register's top 64 bits, and `low` the rest. */
INLINE void expand_key(uint64_t round_keys[ROUNDS + 1], const uint8_t *key, int key_size) {
    uint64_t high = load_big_endian(key, 8), low = load_big_endian(key + 8, key_size - 8);
    round_keys[0] = high;
    UNROLLED_FOR (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t old = high;
        if (key_size == 10) {
            high = (old << 61 | low << 45 | old >> 19) ^ round >> 1;
            high = (uint64_t)sbox[high >> 60] << 60 | (high & ~0ull >> 4);
            low = (old >> 3 ^ round << 15) & 0xffff;
        } else {
            high = (old << 61 | low >> 3) ^ round >> 2;
            high = (uint64_t)sbox_pair[high >> 56] << 56 | (high & ~0ull >> 8);
            low = (low << 61 | old >> 3) ^ round << 62;
        }
        round_keys[round] = high;
    }
}

INLINE void decrypt_block(uint8_t *out, const uint8_t *in, const uint8_t *key, int key_size) {
    uint64_t round_keys[ROUNDS + 1];
    expand_key(round_keys, key, key_size);
    uint64_t x = look_up(permutation, load_big_endian(in, 8) ^ round_keys[ROUNDS]);
    for (int round = ROUNDS - 1; round > 0; round--)
        x = look_up(round_table, x) ^ look_up(permutation, round_keys[round]);
    UNROLLED_FOR (int i = 0; i < 8; i++)
        out[7 - i] = (uint8_t)(inverse_sbox_pair[x >> 8 * i & 255] ^ round_keys[0] >> 8 * i);
}

EXPORT_DECRYPT(present80, 10, 8, 10)
EXPORT_DECRYPT(present128, 16, 8, 16)
