/* 128 lanes in a NEON register, on little-endian AArch64. See word.h. */
typedef uint8x16_t word;
#define WORD_SIZE 16
#define WORD_REGISTERS 32
#define WORD_CONSTRAINT "w"
#define WORD_HAS_SELECT
#define WORD_HAS_SHUFFLE

INLINE word XOR(word a, word b) { return veorq_u8(a, b); }
INLINE word AND(word a, word b) { return vandq_u8(a, b); }
INLINE word OR(word a, word b) { return vorrq_u8(a, b); }
INLINE word ANDN(word a, word b) { return vbicq_u8(b, a); }
INLINE word NOT(word a) { return vmvnq_u8(a); }
INLINE word SELECT(word mask, word a, word b) { return vbslq_u8(mask, a, b); }

INLINE word word_load(const uint8_t *bytes) { return vld1q_u8(bytes); }
INLINE void word_store(uint8_t *bytes, word a) { vst1q_u8(bytes, a); }
INLINE word word_repeat32(uint32_t x) { return vreinterpretq_u8_u32(vdupq_n_u32(x)); }
INLINE word word_repeat64(uint64_t x) { return vreinterpretq_u8_u64(vdupq_n_u64(x)); }
INLINE word word_repeat128(const uint8_t *bytes) { return word_load(bytes); }
INLINE word word_shift_left(word a, int bits) {
    return vreinterpretq_u8_u64(vshlq_u64(vreinterpretq_u64_u8(a), vdupq_n_s64(bits)));
}
INLINE word word_shift_right(word a, int bits) { return word_shift_left(a, -bits); }
INLINE word word_look_up(word table, word nibbles) { return vqtbl1q_u8(table, nibbles); }
INLINE word word_zip_low(word a, word b) { return vzip1q_u8(a, b); }
INLINE word word_zip_high(word a, word b) { return vzip2q_u8(a, b); }
INLINE word word_add32(word a, word b) {
    return vreinterpretq_u8_u32(vaddq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)));
}
INLINE word word_rotate32(word a, int bits) {
    uint32x4_t x = vreinterpretq_u32_u8(a);
    return vreinterpretq_u8_u32(
        vorrq_u32(vshlq_u32(x, vdupq_n_s32(bits)), vshlq_u32(x, vdupq_n_s32(bits - 32))));
}

INLINE word word_load_column(const uint8_t *rows, int size, int at) {
    if (size == 8)
        return word_load(rows);
    return vcombine_u8(vld1_u8(rows + at), vld1_u8(rows + size + at));
}

INLINE void word_store_rows16(uint8_t *rows, word first, word second) {
    word_store(rows, vcombine_u8(vget_low_u8(first), vget_low_u8(second)));
    word_store(rows + 16, vcombine_u8(vget_high_u8(first), vget_high_u8(second)));
}

#include "exchange.h"

INLINE void word_exchange(word *a, word *b, int distance, bool undo) {
    (void)undo;
    if (distance == 32) {
        uint32x4_t x = vreinterpretq_u32_u8(*a), y = vreinterpretq_u32_u8(*b);
        *a = vreinterpretq_u8_u32(vtrn1q_u32(x, y));
        *b = vreinterpretq_u8_u32(vtrn2q_u32(x, y));
    } else if (distance == 16) {
        uint16x8_t x = vreinterpretq_u16_u8(*a), y = vreinterpretq_u16_u8(*b);
        *a = vreinterpretq_u8_u16(vtrn1q_u16(x, y));
        *b = vreinterpretq_u8_u16(vtrn2q_u16(x, y));
    } else if (distance == 8) {
        word x = *a, y = *b;
        *a = vtrn1q_u8(x, y);
        *b = vtrn2q_u8(x, y);
    } else {
        exchange_by_shifts(a, b, distance);
    }
}

#include "word.h"
