/* AES-NI on one block at a time or, with WORD_HAS_VAES, VAES on four. See aes_word.h. */
#include "aes_word.h"

#ifdef WORD_HAS_VAES
typedef word aes_word;
#define AES_WORD_SIZE 64
#define AES_VECTOR(name) _mm512_##name
#define AES_INSTRUCTION(name) _mm512_##name##_epi128

INLINE aes_word aes_load(const uint8_t *bytes) { return word_load(bytes); }
INLINE void aes_store(uint8_t *bytes, aes_word x) { word_store(bytes, x); }
INLINE aes_word aes_repeat(const uint8_t *bytes) { return word_repeat128(bytes); }
INLINE aes_word aes_xor(aes_word a, aes_word b) { return XOR(a, b); }

/* VAES has no such instruction. These two rounds cancel but for the inverse mixing. */
INLINE aes_word aes_inverse_mix(aes_word x) {
    aes_word zero = _mm512_setzero_si512();
    return _mm512_aesdec_epi128(_mm512_aesenclast_epi128(x, zero), zero);
}
#else
typedef __m128i aes_word;
#define AES_WORD_SIZE 16
#define AES_VECTOR(name) _mm_##name
#define AES_INSTRUCTION(name) _mm_##name##_si128

INLINE aes_word aes_load(const uint8_t *bytes) { return _mm_loadu_si128((const void *)bytes); }
INLINE void aes_store(uint8_t *bytes, aes_word x) { _mm_storeu_si128((void *)bytes, x); }
INLINE aes_word aes_repeat(const uint8_t *bytes) { return aes_load(bytes); }
INLINE aes_word aes_xor(aes_word a, aes_word b) { return _mm_xor_si128(a, b); }
INLINE aes_word aes_inverse_mix(aes_word x) { return _mm_aesimc_si128(x); }
#endif

INLINE aes_word aes_shuffle(aes_word x, aes_word order) {
    return AES_VECTOR(shuffle_epi8)(x, order);
}

INLINE void aes_transpose(aes_word x[4]) {
    aes_word a = AES_VECTOR(unpacklo_epi32)(x[0], x[1]), b = AES_VECTOR(unpacklo_epi32)(x[2], x[3]);
    aes_word c = AES_VECTOR(unpackhi_epi32)(x[0], x[1]), d = AES_VECTOR(unpackhi_epi32)(x[2], x[3]);
    x[0] = AES_VECTOR(unpacklo_epi64)(a, b), x[1] = AES_VECTOR(unpackhi_epi64)(a, b);
    x[2] = AES_VECTOR(unpacklo_epi64)(c, d), x[3] = AES_VECTOR(unpackhi_epi64)(c, d);
}

INLINE aes_word aes_substitute(aes_word x, aes_word key) {
    return AES_INSTRUCTION(aesenclast)(x, key);
}

INLINE aes_word aes_begin(aes_word x, aes_word key) { return aes_xor(x, key); }

INLINE aes_word aes_round(aes_word x, aes_word before, aes_word after, bool inverse) {
    (void)before;
    return inverse ? AES_INSTRUCTION(aesdec)(x, after) : AES_INSTRUCTION(aesenc)(x, after);
}

INLINE aes_word aes_last_round(aes_word x, aes_word before, aes_word after, bool inverse) {
    (void)before;
    return inverse ? AES_INSTRUCTION(aesdeclast)(x, after) : aes_substitute(x, after);
}
