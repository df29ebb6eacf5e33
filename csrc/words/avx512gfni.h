/* The AVX-512 word, with GFNI and VAES. See word.h. */
#include "avx512.h"

#define WORD_HAS_AFFINE

/* Bit i of a result byte is the parity of that byte AND byte 7 - i of the matrix. */
INLINE word word_multiply_bytes(word x, uint64_t matrix) {
    return _mm512_gf2p8affine_epi64_epi8(x, word_repeat64(matrix), 0);
}

#define WORD_HAS_VAES
#include "aes_x86.h"
