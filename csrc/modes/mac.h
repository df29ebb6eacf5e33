/* What the modes with tags have in common. All of it handles secrets. */
#ifndef LTBULK_MAC_H
#define LTBULK_MAC_H

#include "../base/secret.h"
#include "../base/chunk.h"

/* Times x, modulo x^64 + x^4 + x^3 + x + 1. */
INLINE uint64_t double64(uint64_t x) { return x << 1 ^ (top_bit_mask(x) & 0x1b); }

/* The same for a big-endian block; the 128-bit modulus is x^128 + x^7 + x^2 + x + 1. */
INLINE chunk double_block(chunk block, size_t block_size) {
    uint64_t high = big_endian64(chunk_half(block, 0)), low = big_endian64(chunk_half(block, 1));
    if (block_size == 8)
        return chunk_of(big_endian64(double64(high)), 0);
    return chunk_of(big_endian64(high << 1 | low >> 63),
                    big_endian64(low << 1 ^ (top_bit_mask(high) & 0x87)));
}

/* Only the verdict is public, not where they differ. */
INLINE bool tags_match(chunk a, chunk b) {
    chunk difference = chunk_xor(a, b);
    return !declassify(nonzero_mask(chunk_half(difference, 0) | chunk_half(difference, 1)));
}

#endif
