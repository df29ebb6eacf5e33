/* The AVX-512 word, with GFNI and VAES. See word.h. */
#include "avx512.h"

#define WORD_HAS_AFFINE

/* Bit i of a result byte is the parity of that byte AND byte 7 - i of the matrix. */
INLINE word word_multiply_bytes(word x, uint64_t matrix) {
    word matrices = word_repeat64(matrix);
#ifdef __clang__
    /* Keeps the matrix in a register. Clang 19 encodes a broadcast memory operand of this
     * instruction wrongly: 8(%rax){1to8} reads 64(%rax). */
    __asm__("" : "+v"(matrices));
#endif
    return _mm512_gf2p8affine_epi64_epi8(x, matrices, 0);
}

#define WORD_HAS_VAES
#include "aes_x86.h"
