/* The back ends of this architecture, fastest first: X(name, the CPU level that it needs).
 *
 * Each has a file here that sets its target, includes a word and the ciphers, and exports a table.
 * On other architectures the file is empty, so every platform builds the same list of sources. */
#ifndef LTBULK_BACKENDS_H
#define LTBULK_BACKENDS_H

/* The circuits list their gates in an order that needs few registers, and these passes reorder
 * them. Renaming removes a third of the moves around instructions that overwrite an operand.
 * Before GCC 12, the pragma would also have reset the other options. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 12 && defined(__OPTIMIZE__)
#pragma GCC optimize("no-tree-reassoc", "no-tree-ter", "rename-registers")
#endif

#include "cpu.h"
#include "../base/kernel.h"

#if defined(LTBULK_AVX512)
#define VECTOR_BACKENDS(X)                                                                         \
    X(avx512gfni, CPU_AVX512_GFNI) X(avx512, CPU_AVX512) X(avx2, CPU_AVX2) X(ssse3, CPU_SSSE3)
#elif defined(LTBULK_X86)
#define VECTOR_BACKENDS(X) X(avx2, CPU_AVX2) X(ssse3, CPU_SSSE3)
#elif defined(LTBULK_ARM_AES)
#define VECTOR_BACKENDS(X) X(neonaes, CPU_NEON_AES) X(neon, CPU_NEON)
#elif defined(LTBULK_ARM)
#define VECTOR_BACKENDS(X) X(neon, CPU_NEON)
#else
#define VECTOR_BACKENDS(X)
#endif

#define BACKENDS(X) VECTOR_BACKENDS(X) X(portable, 0)

#define DECLARE_BACKEND(name, level) extern const struct backend ltbulk_##name;
BACKENDS(DECLARE_BACKEND)

#endif
