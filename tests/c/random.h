/* SplitMix64, so that every check repeats exactly. */
#ifndef CHECKS_RANDOM_H
#define CHECKS_RANDOM_H

#include "base/compiler.h"

static inline uint64_t random_next(uint64_t *state) {
    uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

static inline size_t random_below(uint64_t *state, size_t limit) {
    return (size_t)(random_next(state) % limit);
}

static inline void random_fill(uint64_t *state, uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t eight = random_next(state);
        if (size - at >= 8)
            memcpy(bytes + at, &eight, 8);
        else
            memcpy(bytes + at, &eight, size - at);
    }
}

#endif
