/* Secrets as uninitialised memory, which Valgrind and MemorySanitizer follow through a program and
 * report at any branch or address. In other builds, marking does nothing. */
#ifndef CHECKS_TRACKING_H
#define CHECKS_TRACKING_H

#include "base/compiler.h"

#if defined(LTBULK_MSAN)
#include <sanitizer/msan_interface.h>
enum { TRACKING = true };
INLINE void mark_secret(const void *memory, size_t size) { __msan_poison(memory, size); }
INLINE void mark_public(const void *memory, size_t size) { __msan_unpoison(memory, size); }
INLINE bool is_secret(const uint8_t *byte) { return __msan_test_shadow(byte, 1) == 0; }
#elif defined(LTBULK_TRACK_SECRETS)
#include <valgrind/memcheck.h>
enum { TRACKING = true };
INLINE void mark_secret(const void *memory, size_t size) {
    (void)VALGRIND_MAKE_MEM_UNDEFINED(memory, size);
}
INLINE void mark_public(const void *memory, size_t size) {
    (void)VALGRIND_MAKE_MEM_DEFINED(memory, size);
}
INLINE bool is_secret(const uint8_t *byte) {
    uint8_t undefined_bits = 0;
    return VALGRIND_GET_VBITS(byte, &undefined_bits, 1) == 1 && undefined_bits;
}
#else
enum { TRACKING = false };
INLINE bool is_secret(const uint8_t *byte) { return (void)byte, false; }
INLINE void mark_secret(const void *memory, size_t size) { (void)memory, (void)size; }
INLINE void mark_public(const void *memory, size_t size) { (void)memory, (void)size; }
#endif

#endif
