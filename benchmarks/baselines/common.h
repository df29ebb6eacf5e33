/* What the table-based ciphers share. Their look-ups reveal secrets through the cache, so they are
 * for timing only. */
#ifndef BASELINES_COMMON_H
#define BASELINES_COMMON_H

#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 64") for
#define ON_LOAD __attribute__((constructor)) static

INLINE uint64_t load_big_endian(const uint8_t *bytes, int size) {
    uint64_t x = 0;
    UNROLLED_FOR (int i = 0; i < size; i++)
        x = x << 8 | bytes[i];
    return x;
}

INLINE uint8_t substitute_nibbles(const uint8_t sbox[16], unsigned byte) {
    return (uint8_t)(sbox[byte >> 4] << 4 | sbox[byte & 15]);
}

/* Exports NAME_decrypt, a loop over decrypt_block(out, in, key, variant). */
#define EXPORT_DECRYPT(name, key_size, block_size, variant)                                        \
    void name##_decrypt(uint8_t *out, const uint8_t *in, const uint8_t *keys, size_t count) {      \
        for (size_t i = 0; i < count; i++)                                                         \
            decrypt_block(out + i * block_size, in + i * block_size, keys + i * key_size,          \
                          variant);                                                                \
    }

#endif
