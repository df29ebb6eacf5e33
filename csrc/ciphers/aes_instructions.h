/* AES-128 on AES instructions, in groups of four words.
 *
 * With a key per block, expanding the keys is most of the work. A group's keys are transposed, so
 * that word j holds column j of each, and one instruction then makes the S-box step for all. */
#include "../kernel.h"

enum { AES_GROUP_LANES = 4 * AES_WORD_SIZE / 16, AES_GROUP_SIZE = 4 * AES_WORD_SIZE };

enum aes_expansion { AES_NOT_EXPANDED, AES_FOR_ENCRYPTION, AES_FOR_DECRYPTION };

/* Only a run knows the direction, so the first one after loading expands the keys. */
struct aes {
    enum aes_expansion expansion;
    struct aes_group {
        aes_word keys[AES_ROUNDS + 1][4];
    } groups[];
};

INLINE void aes_load_keys(struct aes *cipher, const uint8_t *keys, int groups) {
    cipher->expansion = AES_NOT_EXPANDED;
    for (int g = 0; g < groups; g++, keys += AES_GROUP_SIZE)
        UNROLLED_FOR (int i = 0; i < 4; i++)
            cipher->groups[g].keys[0][i] = aes_load(keys + i * AES_WORD_SIZE);
}

INLINE void aes_next_columns(aes_word columns[4], aes_word substituted) {
    UNROLLED_FOR (int j = 0; j < 4; j++)
        columns[j] = aes_xor(columns[j], j ? columns[j - 1] : substituted);
}

/* Decryption wants the middle keys through InvMixColumns. That is linear, so the mixed columns
 * follow the same recurrence, and only the substituted one needs the instruction. */
INLINE void aes_expand(struct aes_group *group, bool inverse) {
    /* Rotates each column by a byte, and undoes the ShiftRows that aes_substitute will do. */
    static const uint8_t rotation[16] = {1, 14, 11, 4, 5, 2, 15, 8, 9, 6, 3, 12, 13, 10, 7, 0};
#define EACH_COLUMN(c) {c, 0, 0, 0, c, 0, 0, 0, c, 0, 0, 0, c, 0, 0, 0},
    static const uint8_t constants[AES_ROUNDS][16] = {AES_CONSTANTS(EACH_COLUMN)};
#undef EACH_COLUMN
    const uint8_t *constant = (const uint8_t *)constants;
    KEEP_AS_BASE(constant); /* a load is free, where building each in a register is not */
    aes_word columns[4], mixed[4];
    UNROLLED_FOR (int j = 0; j < 4; j++)
        columns[j] = group->keys[0][j];
    aes_transpose(columns);
    UNROLLED_FOR (int j = 0; j < 4; j++)
        mixed[j] = inverse ? aes_inverse_mix(columns[j]) : columns[j];

    UNROLLED_FOR (int round = 1; round <= AES_ROUNDS; round++) {
        aes_word rotated = aes_shuffle(columns[3], aes_repeat(rotation)), keys[4];
        aes_word substituted = aes_substitute(rotated, aes_repeat(constant + 16 * (round - 1)));
        bool mixing = inverse && round < AES_ROUNDS;
        aes_next_columns(columns, substituted);
        if (mixing)
            aes_next_columns(mixed, aes_inverse_mix(substituted));
        UNROLLED_FOR (int j = 0; j < 4; j++)
            keys[j] = mixing ? mixed[j] : columns[j];
        aes_transpose(keys);
        UNROLLED_FOR (int i = 0; i < 4; i++)
            group->keys[round][i] = keys[i];
    }
}

INLINE void aes_run_group(const struct aes_group *group, uint8_t *out, const uint8_t *in,
                          bool inverse) {
    aes_word x[4];
    UNROLLED_FOR (int i = 0; i < 4; i++)
        x[i] =
            aes_begin(aes_load(in + i * AES_WORD_SIZE), group->keys[inverse ? AES_ROUNDS : 0][i]);
    UNROLLED_FOR (int done = 0; done < AES_ROUNDS; done++) {
        const aes_word *before = group->keys[inverse ? AES_ROUNDS - done : done];
        const aes_word *after = group->keys[inverse ? AES_ROUNDS - done - 1 : done + 1];
        UNROLLED_FOR (int i = 0; i < 4; i++)
            x[i] = done + 1 < AES_ROUNDS ? aes_round(x[i], before[i], after[i], inverse)
                                         : aes_last_round(x[i], before[i], after[i], inverse);
    }
    UNROLLED_FOR (int i = 0; i < 4; i++)
        aes_store(out + i * AES_WORD_SIZE, x[i]);
}

/* Groups are independent, so the CPU has several in flight at once. */
INLINE void aes_run(struct aes *cipher, uint8_t *out, const uint8_t *in, struct lookahead *ahead,
                    bool inverse, int groups) {
    const struct pace pace = {(size_t)groups * AES_GROUP_LANES, 16, 16, (size_t)groups};
    const enum aes_expansion wanted = inverse ? AES_FOR_DECRYPTION : AES_FOR_ENCRYPTION;
    const bool expand = cipher->expansion != wanted;
    cipher->expansion = wanted;
    /* Each group's rounds run beside the next one's expansion, which keeps other units busy. */
    if (expand)
        aes_expand(cipher->groups, inverse);
    for (int g = 0; g < groups; g++, in += AES_GROUP_SIZE, out += AES_GROUP_SIZE) {
        if (expand && g + 1 < groups)
            aes_expand(cipher->groups + g + 1, inverse);
        aes_run_group(cipher->groups + g, out, in, inverse);
        if (groups > 1)
            prefetch_step(ahead, pace, g);
    }
}

INLINE void aes_encrypt(struct aes *cipher, uint8_t *out, const uint8_t *in,
                        struct lookahead *ahead, int groups) {
    aes_run(cipher, out, in, ahead, false, groups);
}

INLINE void aes_decrypt(struct aes *cipher, uint8_t *out, const uint8_t *in,
                        struct lookahead *ahead, int groups) {
    aes_run(cipher, out, in, ahead, true, groups);
}

#define AES_KERNEL(name, groups, narrow_kernel, limit)                                             \
    DEFINE_KERNEL(name, aes, groups, (groups) * AES_GROUP_LANES,                                   \
                  sizeof(struct aes) + (groups) * sizeof(struct aes_group), narrow_kernel, limit)

/* The round keys of 128 lanes take 22 KiB, and so stay in the first-level cache. */
AES_KERNEL(aes_group, 1, NULL, 0);
AES_KERNEL(aes128, 128 / AES_GROUP_LANES, &aes_group_kernel, 64);
