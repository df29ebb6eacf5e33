/* 256 lanes in a YMM register. See word.h. */
typedef __m256i word;
#define WORD_SIZE 32
#define WORD_REGISTERS 16
#define WORD_CONSTRAINT "x"
#define WORD_HAS_SHUFFLE

INLINE word XOR(word a, word b) { return _mm256_xor_si256(a, b); }
INLINE word AND(word a, word b) { return _mm256_and_si256(a, b); }
INLINE word OR(word a, word b) { return _mm256_or_si256(a, b); }
INLINE word ANDN(word a, word b) { return _mm256_andnot_si256(a, b); }
INLINE word NOT(word a) { return XOR(a, _mm256_set1_epi32(-1)); }

INLINE word word_load(const uint8_t *bytes) { return _mm256_loadu_si256((const void *)bytes); }
INLINE void word_store(uint8_t *bytes, word a) { _mm256_storeu_si256((void *)bytes, a); }
INLINE word word_repeat32(uint32_t x) { return _mm256_set1_epi32((int)x); }
INLINE word word_repeat64(uint64_t x) { return _mm256_set1_epi64x((long long)x); }
INLINE word word_repeat128(const uint8_t *bytes) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)bytes));
}
INLINE word word_shift_left(word a, int bits) { return _mm256_slli_epi64(a, bits); }
INLINE word word_shift_right(word a, int bits) { return _mm256_srli_epi64(a, bits); }
INLINE word word_look_up(word table, word nibbles) { return _mm256_shuffle_epi8(table, nibbles); }
INLINE word word_zip_low(word a, word b) { return _mm256_unpacklo_epi8(a, b); }
INLINE word word_zip_high(word a, word b) { return _mm256_unpackhi_epi8(a, b); }
INLINE word word_add32(word a, word b) { return _mm256_add_epi32(a, b); }
INLINE word word_rotate32(word a, int bits) {
    return OR(_mm256_slli_epi32(a, bits), _mm256_srli_epi32(a, 32 - bits));
}

INLINE word swap_middle_lanes(word a) { return _mm256_permute4x64_epi64(a, 0xd8); }

INLINE word word_load_column(const uint8_t *rows, int size, int at) {
    if (size == 8)
        return word_load(rows);
    if (size == 16) {
        word a = word_load(rows), b = word_load(rows + 32);
        return swap_middle_lanes(at ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
    }
    /* Each load starts early enough for its row's bytes to arrive in the right lane. */
    word row[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        row[i] = word_load(rows + at + (size - 8) * i);
    return _mm256_blend_epi32(_mm256_blend_epi32(row[0], row[1], 0x0c),
                              _mm256_blend_epi32(row[2], row[3], 0xc0), 0xf0);
}

INLINE void word_store_rows16(uint8_t *rows, word first, word second) {
    word a = swap_middle_lanes(first), b = swap_middle_lanes(second);
    word_store(rows, _mm256_unpacklo_epi64(a, b));
    word_store(rows + 32, _mm256_unpackhi_epi64(a, b));
}

#include "exchange.h"

INLINE void word_exchange(word *a, word *b, int distance, bool undo) {
    word x = *a, y = *b;
    if (distance == 32 && undo) {
        *a = _mm256_unpacklo_epi32(x, y);
        *b = _mm256_unpackhi_epi32(x, y);
    } else if (distance == 32) {
        *a = _mm256_castps_si256(
            _mm256_shuffle_ps(_mm256_castsi256_ps(x), _mm256_castsi256_ps(y), 0x88));
        *b = _mm256_castps_si256(
            _mm256_shuffle_ps(_mm256_castsi256_ps(x), _mm256_castsi256_ps(y), 0xdd));
    } else if (distance == 16) {
        *a = _mm256_blend_epi16(x, word_shift_left(y, 16), 0xaa);
        *b = _mm256_blend_epi16(word_shift_right(x, 16), y, 0xaa);
    } else if (distance == 8) {
        static const uint8_t even_first[16] = {0, 2, 4, 6, 8, 10, 12, 14,
                                               1, 3, 5, 7, 9, 11, 13, 15};
        x = _mm256_shuffle_epi8(x, word_repeat128(even_first));
        y = _mm256_shuffle_epi8(y, word_repeat128(even_first));
        *a = word_zip_low(x, y);
        *b = word_zip_high(x, y);
    } else {
        exchange_by_shifts(a, b, distance);
    }
}

#include "word.h"
