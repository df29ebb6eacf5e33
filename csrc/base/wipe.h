/* Clearing secrets from memory that is about to be given back. */
#ifndef LTBULK_WIPE_H
#define LTBULK_WIPE_H

#include "compiler.h"

/* Unlike a bare memset, this is not removed as a dead store. */
INLINE void wipe(void *memory, size_t size) {
#if defined(__GNUC__) || defined(__clang__)
    memset(memory, 0, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
#else
    static void *(*const volatile opaque_memset)(void *, int, size_t) = memset;
    opaque_memset(memory, 0, size);
#endif
}

enum { STACK_WIPE_SIZE = 16 * 1024 };

/* Clears the stack below the caller, where the functions that it called spilled registers. */
static NOINLINE MAYBE_UNUSED void wipe_stack(void) {
    uint8_t stack[STACK_WIPE_SIZE];
    wipe(stack, sizeof stack);
}

#endif
