/* 128 lanes in an XMM register. See word.h. */
typedef __m128i word;
#define WORD_SIZE 16
#define WORD_REGISTERS 16
#define WORD_CONSTRAINT "x"
#define WORD_HAS_SHUFFLE

INLINE word XOR(word a, word b) { return _mm_xor_si128(a, b); }
INLINE word AND(word a, word b) { return _mm_and_si128(a, b); }
INLINE word OR(word a, word b) { return _mm_or_si128(a, b); }
INLINE word ANDN(word a, word b) { return _mm_andnot_si128(a, b); }
INLINE word NOT(word a) { return XOR(a, _mm_set1_epi32(-1)); }

INLINE word word_load(const uint8_t *bytes) { return _mm_loadu_si128((const void *)bytes); }
INLINE void word_store(uint8_t *bytes, word a) { _mm_storeu_si128((void *)bytes, a); }
INLINE word word_repeat32(uint32_t x) { return _mm_set1_epi32((int)x); }
INLINE word word_repeat64(uint64_t x) { return _mm_set1_epi64x((long long)x); }
INLINE word word_repeat128(const uint8_t *bytes) { return word_load(bytes); }
INLINE word word_shift_left(word a, int bits) { return _mm_slli_epi64(a, bits); }
INLINE word word_shift_right(word a, int bits) { return _mm_srli_epi64(a, bits); }
INLINE word word_look_up(word table, word nibbles) { return _mm_shuffle_epi8(table, nibbles); }
INLINE word word_zip_low(word a, word b) { return _mm_unpacklo_epi8(a, b); }
INLINE word word_zip_high(word a, word b) { return _mm_unpackhi_epi8(a, b); }
INLINE word word_add32(word a, word b) { return _mm_add_epi32(a, b); }
INLINE word word_rotate32(word a, int bits) {
    return OR(_mm_slli_epi32(a, bits), _mm_srli_epi32(a, 32 - bits));
}

INLINE word word_load_column(const uint8_t *rows, int size, int at) {
    if (size == 8)
        return word_load(rows);
    return _mm_unpacklo_epi64(_mm_loadl_epi64((const void *)(rows + at)),
                              _mm_loadl_epi64((const void *)(rows + size + at)));
}

INLINE void word_store_rows16(uint8_t *rows, word first, word second) {
    word_store(rows, _mm_unpacklo_epi64(first, second));
    word_store(rows + 16, _mm_unpackhi_epi64(first, second));
}

#include "exchange.h"

INLINE void word_exchange(word *a, word *b, int distance, bool undo) {
    /* Whole bytes: gather each word's lower halves in front, then interleave the two words. */
    if (distance == 32 && undo) {
        word x = *a, y = *b;
        *a = _mm_unpacklo_epi32(x, y);
        *b = _mm_unpackhi_epi32(x, y);
    } else if (distance == 32) {
        __m128 x = _mm_castsi128_ps(*a), y = _mm_castsi128_ps(*b);
        *a = _mm_castps_si128(_mm_shuffle_ps(x, y, 0x88));
        *b = _mm_castps_si128(_mm_shuffle_ps(x, y, 0xdd));
    } else if (distance == 16) {
        word order = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
        word x = _mm_shuffle_epi8(*a, order), y = _mm_shuffle_epi8(*b, order);
        *a = _mm_unpacklo_epi16(x, y);
        *b = _mm_unpackhi_epi16(x, y);
    } else if (distance == 8) {
        word order = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
        word x = _mm_shuffle_epi8(*a, order), y = _mm_shuffle_epi8(*b, order);
        *a = word_zip_low(x, y);
        *b = word_zip_high(x, y);
    } else {
        exchange_by_shifts(a, b, distance);
    }
}

#include "word.h"
