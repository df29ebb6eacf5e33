/* Deciding things about secrets without branching on them. */
#ifndef LTBULK_SECRET_H
#define LTBULK_SECRET_H

#include "compiler.h"

/* Hides where a value came from, so that the compiler cannot turn a mask back into a branch.
 * MemorySanitizer would report a secret that went into assembly. */
INLINE uint64_t opaque(uint64_t x) {
#if (defined(__GNUC__) || defined(__clang__)) && !defined(LTBULK_MSAN)
    __asm__("" : "+r"(x));
    return x;
#else
    volatile uint64_t copy = x;
    return copy;
#endif
}

/* All ones if the top bit is set, else zero. */
INLINE uint64_t top_bit_mask(uint64_t x) { return opaque(0 - (x >> 63)); }

INLINE uint64_t nonzero_mask(uint64_t x) { return top_bit_mask(x | (0 - x)); }

/* Marks the places where a value that came from secrets becomes public: the verdict on a tag or on
 * padding, an unpadded length, and which characters of a text are digits. */
#ifdef LTBULK_TRACK_SECRETS
uint64_t declassify(uint64_t x); /* the constant-time check's own, which tells its tool */
#else
INLINE uint64_t declassify(uint64_t x) { return opaque(x); }
#endif

#endif
