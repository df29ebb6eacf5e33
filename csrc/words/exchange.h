/* The step that transposition is built from, for any word. */
#ifndef LTBULK_EXCHANGE_H
#define LTBULK_EXCHANGE_H

/* In every group of 2 * distance bits, trades a's upper half for b's lower half:
 *
 *   a = a1 a0,  b = b1 b0   ->   a = b0 a0,  b = b1 a1
 *
 * The distance is a power of two up to 32. */
INLINE void exchange_by_shifts(word *a, word *b, int distance) {
    uint64_t lower_halves = UINT64_MAX / ((UINT64_C(1) << distance) + 1);
    word mask = word_repeat64(lower_halves);
#ifdef WORD_HAS_SELECT
    word lower = SELECT(mask, *a, word_shift_left(*b, distance));
    *b = SELECT(mask, word_shift_right(*a, distance), *b);
    *a = lower;
#else
    word difference = AND(XOR(word_shift_right(*a, distance), *b), mask);
    *b = XOR(*b, difference);
    *a = XOR(*a, word_shift_left(difference, distance));
#endif
}

#endif
