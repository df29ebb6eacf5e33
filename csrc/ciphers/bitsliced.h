/* What the bitsliced ciphers have in common. */
#ifndef LTBULK_BITSLICED_H
#define LTBULK_BITSLICED_H

#include "../kernel.h"

#ifndef WORD_IS_SYMBOLIC
#include "../words/planes.h"
#endif

/* Defines `<name>_kernel` on `<family>_load_keys`, `_encrypt` and `_decrypt`. They get `variant` as
 * their last argument, and being inlined, are compiled anew for it. */
#define BITSLICED_KERNEL(name, family, variant, narrow_kernel, limit)                              \
    static void name##_load_keys_tile(void *context, const uint8_t *keys) {                        \
        family##_load_keys(context, keys, variant);                                                \
    }                                                                                              \
    static void name##_encrypt_tile(void *context, uint8_t *out, const uint8_t *in,                \
                                    struct lookahead *ahead) {                                     \
        family##_encrypt(context, out, in, ahead, variant);                                        \
    }                                                                                              \
    static void name##_decrypt_tile(void *context, uint8_t *out, const uint8_t *in,                \
                                    struct lookahead *ahead) {                                     \
        family##_decrypt(context, out, in, ahead, variant);                                        \
    }                                                                                              \
    static const struct kernel name##_kernel = {                                                   \
        .lanes = WORD_BITS,                                                                        \
        .shares = 1,                                                                               \
        .context_size = sizeof(struct family),                                                     \
        .load_keys = name##_load_keys_tile,                                                        \
        .encrypt = name##_encrypt_tile,                                                            \
        .decrypt = name##_decrypt_tile,                                                            \
        .narrow = narrow_kernel,                                                                   \
        .narrow_limit = limit,                                                                     \
    }

INLINE void set_nibble(word x[4], word x0, word x1, word x2, word x3) {
    x[0] = x0, x[1] = x1, x[2] = x2, x[3] = x3;
}

INLINE void swap_buffers(word **a, word **b) {
    word *first = *a;
    *a = *b, *b = first;
}

#endif
