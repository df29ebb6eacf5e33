/* AES-128 on AES instructions, in groups whose keys fill four registers.
 *
 * With a key per block, expanding the keys is most of the work. A group's keys are transposed, so
 * that register j holds column j of each, and one instruction then makes the S-box step for all. */
#include "../base/kernel.h"

enum {
    AES_GROUP_SIZE = 4 * AES_KEYS_SIZE,
    AES_GROUP_LANES = AES_GROUP_SIZE / 16,
    AES_GROUP_WORDS = AES_GROUP_SIZE / AES_WORD_SIZE
};

enum aes_expansion { AES_NOT_EXPANDED, AES_FOR_ENCRYPTION, AES_FOR_DECRYPTION };

/* Only a run knows the direction, so the first one after loading expands the keys. */
struct aes {
    enum aes_expansion expansion;
    struct aes_group {
        _Alignas(AES_KEYS_SIZE) uint8_t keys[AES_ROUNDS + 1][AES_GROUP_SIZE];
    } groups[];
};

INLINE void aes_load_keys(struct aes *cipher, const uint8_t *keys, int groups) {
    cipher->expansion = AES_NOT_EXPANDED;
    for (int g = 0; g < groups; g++, keys += AES_GROUP_SIZE)
        UNROLLED_FOR (int at = 0; at < AES_GROUP_SIZE; at += AES_KEYS_SIZE)
            aes_keys_store(cipher->groups[g].keys[0] + at, aes_keys_load(keys + at));
}

INLINE void aes_next_columns(aes_keys columns[4], aes_keys substituted) {
    UNROLLED_FOR (int j = 0; j < 4; j++)
        columns[j] = aes_keys_xor(columns[j], j ? columns[j - 1] : substituted);
}

/* Decryption wants the middle keys through InvMixColumns. That is linear, so the mixed columns
 * follow the same recurrence, and only the substituted one needs the instruction. */
struct aes_schedule {
    aes_keys columns[4], mixed[4];
};

INLINE void aes_begin_schedule(struct aes_schedule *schedule, const struct aes_group *group,
                               bool inverse) {
    UNROLLED_FOR (int j = 0; j < 4; j++)
        schedule->columns[j] = aes_keys_load(group->keys[0] + j * AES_KEYS_SIZE);
    aes_transpose(schedule->columns);
    UNROLLED_FOR (int j = 0; j < 4; j++)
        schedule->mixed[j] = inverse ? aes_inverse_mix(schedule->columns[j]) : schedule->columns[j];
}

INLINE void aes_expand_round(struct aes_schedule *schedule, struct aes_group *group, int round,
                             bool inverse) {
    /* Rotates each column by a byte, and undoes the ShiftRows that aes_substitute will do. */
    static const uint8_t rotation[16] = {1, 14, 11, 4, 5, 2, 15, 8, 9, 6, 3, 12, 13, 10, 7, 0};
#define EACH_COLUMN(c) {c, 0, 0, 0, c, 0, 0, 0, c, 0, 0, 0, c, 0, 0, 0},
    static const uint8_t constants[AES_ROUNDS][16] = {AES_CONSTANTS(EACH_COLUMN)};
#undef EACH_COLUMN
    const uint8_t *constant = (const uint8_t *)constants;
    /* Makes the compiler load each constant, which is cheaper than building it in a register. */
    KEEP_AS_BASE(constant);
    aes_keys rotated = aes_keys_shuffle(schedule->columns[3], aes_keys_repeat(rotation)), keys[4];
    aes_keys substituted = aes_substitute(rotated, constant + 16 * (round - 1));
    bool mixing = inverse && round < AES_ROUNDS;
    aes_next_columns(schedule->columns, substituted);
    if (mixing)
        aes_next_columns(schedule->mixed, aes_inverse_mix(substituted));
    UNROLLED_FOR (int j = 0; j < 4; j++)
        keys[j] = mixing ? schedule->mixed[j] : schedule->columns[j];
    aes_transpose(keys);
    UNROLLED_FOR (int i = 0; i < 4; i++)
        aes_keys_store(group->keys[round] + i * AES_KEYS_SIZE, keys[i]);
}

INLINE void aes_expand(struct aes_group *group, bool inverse) {
    struct aes_schedule schedule;
    aes_begin_schedule(&schedule, group, inverse);
    UNROLLED_FOR (int round = 1; round <= AES_ROUNDS; round++)
        aes_expand_round(&schedule, group, round, inverse);
}

/* The round key for word i of the group, after `rounds` rounds in either direction. */
INLINE aes_word aes_key_after(const struct aes_group *group, int rounds, int i, bool inverse) {
    return aes_load(group->keys[inverse ? AES_ROUNDS - rounds : rounds] + i * AES_WORD_SIZE);
}

/* Key expansion is a chain of dependent instructions, which would leave the CPU idle. So
 * `expand_next` interleaves the next group's expansion with this group's rounds. */
INLINE void aes_run_group(struct aes_group *group, uint8_t *out, const uint8_t *in, bool inverse,
                          bool expand_next) {
    struct aes_schedule next;
    aes_word x[AES_GROUP_WORDS];
    if (expand_next)
        aes_begin_schedule(&next, group + 1, inverse);
    UNROLLED_FOR (int i = 0; i < AES_GROUP_WORDS; i++)
        x[i] = aes_begin(aes_load(in + i * AES_WORD_SIZE), aes_key_after(group, 0, i, inverse));
    UNROLLED_FOR (int round = 1; round <= AES_ROUNDS; round++) {
        if (expand_next)
            aes_expand_round(&next, group + 1, round, inverse);
        UNROLLED_FOR (int i = 0; i < AES_GROUP_WORDS; i++) {
            aes_word before = aes_key_after(group, round - 1, i, inverse);
            aes_word after = aes_key_after(group, round, i, inverse);
            x[i] = round < AES_ROUNDS ? aes_round(x[i], before, after, inverse)
                                      : aes_last_round(x[i], before, after, inverse);
        }
    }
    UNROLLED_FOR (int i = 0; i < AES_GROUP_WORDS; i++)
        aes_store(out + i * AES_WORD_SIZE, x[i]);
}

INLINE void aes_run(struct aes *cipher, uint8_t *out, const uint8_t *in, struct lookahead *ahead,
                    bool inverse, int groups) {
    const struct pace pace = {(size_t)groups * AES_GROUP_LANES, 16, 16, (size_t)groups};
    const enum aes_expansion wanted = inverse ? AES_FOR_DECRYPTION : AES_FOR_ENCRYPTION;
    const bool expand = cipher->expansion != wanted;
    cipher->expansion = wanted;
    if (expand)
        aes_expand(cipher->groups, inverse);
    for (int g = 0; g < groups; g++, in += AES_GROUP_SIZE, out += AES_GROUP_SIZE) {
        if (expand && g + 1 < groups)
            aes_run_group(cipher->groups + g, out, in, inverse, true);
        else
            aes_run_group(cipher->groups + g, out, in, inverse, false);
        if (groups > 1)
            prefetch_step(ahead, pace);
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
