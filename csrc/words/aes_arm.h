/* The Arm AES instructions, on the NEON word. See aes_word.h. */
#include "aes_word.h"

typedef word aes_word, aes_keys;
#define AES_WORD_SIZE 16
#define AES_KEYS_SIZE 16

INLINE aes_word aes_load(const uint8_t *bytes) { return word_load(bytes); }
INLINE void aes_store(uint8_t *bytes, aes_word x) { word_store(bytes, x); }
INLINE aes_keys aes_keys_load(const uint8_t *bytes) { return word_load(bytes); }
INLINE void aes_keys_store(uint8_t *bytes, aes_keys x) { word_store(bytes, x); }
INLINE aes_keys aes_keys_repeat(const uint8_t *bytes) { return word_load(bytes); }
INLINE aes_keys aes_keys_xor(aes_keys a, aes_keys b) { return XOR(a, b); }
INLINE aes_keys aes_keys_shuffle(aes_keys x, aes_keys order) { return vqtbl1q_u8(x, order); }
INLINE aes_keys aes_inverse_mix(aes_keys x) { return vaesimcq_u8(x); }

INLINE void aes_transpose(aes_keys x[4]) {
    word_exchange(&x[0], &x[1], 32, false);
    word_exchange(&x[2], &x[3], 32, false);
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        uint64x2_t a = vreinterpretq_u64_u8(x[i]), b = vreinterpretq_u64_u8(x[i + 2]);
        x[i] = vreinterpretq_u8_u64(vzip1q_u64(a, b));
        x[i + 2] = vreinterpretq_u8_u64(vzip2q_u64(a, b));
    }
}

INLINE aes_keys aes_substitute(aes_keys x, const uint8_t *key) {
    return XOR(vaeseq_u8(x, vdupq_n_u8(0)), word_load(key));
}

INLINE aes_word aes_begin(aes_word x, aes_word key) {
    (void)key;
    return x;
}

INLINE aes_word aes_round(aes_word x, aes_word before, aes_word after, bool inverse) {
    (void)after;
    return inverse ? vaesimcq_u8(vaesdq_u8(x, before)) : vaesmcq_u8(vaeseq_u8(x, before));
}

INLINE aes_word aes_last_round(aes_word x, aes_word before, aes_word after, bool inverse) {
    return XOR(inverse ? vaesdq_u8(x, before) : vaeseq_u8(x, before), after);
}
