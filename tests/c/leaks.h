/* The controls of the constant-time checks: code that is known to leak. */
#ifndef CHECKS_LEAKS_H
#define CHECKS_LEAKS_H

#include "base/compiler.h"

/* From benchmarks/baselines/fantomas.c. It indexes tables by its state. */
void fantomas_bytes_decrypt(uint8_t *out, const uint8_t *in, const uint8_t *keys, size_t count);

static NOINLINE MAYBE_UNUSED bool equal_with_early_exit(const uint8_t *a, const uint8_t *b,
                                                        size_t size) {
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

#endif
