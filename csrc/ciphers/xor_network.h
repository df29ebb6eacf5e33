/* A 16 x 16 bit matrix as a list of XORs done in place, so that it needs no more than 16 registers
 * and the list run backwards is its inverse. The lists come from a randomised greedy search. */
#ifndef LTBULK_XOR_NETWORK_H
#define LTBULK_XOR_NETWORK_H

#ifdef WORD_HAS_TERNARY
enum { XOR_STEP_SIZE = 3 }; /* {i, j, k} is x[i] ^= x[j] ^ x[k] */
#else
enum { XOR_STEP_SIZE = 2 }; /* {i, j} is x[i] ^= x[j] */
#endif

typedef uint8_t xor_step[XOR_STEP_SIZE];

INLINE void apply_xor_step(word x[16], const xor_step step) {
#ifdef WORD_HAS_TERNARY
    x[step[0]] = XOR3(x[step[0]], x[step[1]], x[step[2]]);
#else
    x[step[0]] = XOR(x[step[0]], x[step[1]]);
#endif
}

/* After the steps, bit b of the result is in x[place[b]]. */
INLINE void apply_xor_network(word x[16], const xor_step *steps, int count,
                              const uint8_t place[16]) {
    word t[16];
    UNROLLED_FOR (int b = 0; b < 16; b++)
        t[b] = x[b];
    UNROLLED_FOR (int i = 0; i < count; i++)
        apply_xor_step(t, steps[i]);
    UNROLLED_FOR (int b = 0; b < 16; b++)
        x[b] = t[place[b]];
}

INLINE void undo_xor_network(word x[16], const xor_step *steps, int count,
                             const uint8_t place[16]) {
    word t[16];
    UNROLLED_FOR (int b = 0; b < 16; b++)
        t[place[b]] = x[b];
    UNROLLED_FOR (int i = count - 1; i >= 0; i--)
        apply_xor_step(t, steps[i]);
    UNROLLED_FOR (int b = 0; b < 16; b++)
        x[b] = t[b];
}

#endif
