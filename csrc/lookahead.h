/* Fetches memory that will be wanted soon, while a kernel computes.
 *
 * A tile is read in one burst and then computed on for microseconds, which hardware prefetchers
 * do not see through. So a mode says what it will want next, and the kernel asks for a little of it
 * between the steps of its rounds. The addresses are public, and are never dereferenced: they are
 * integers, and may lie outside any buffer. */
#ifndef LTBULK_LOOKAHEAD_H
#define LTBULK_LOOKAHEAD_H

#include "compiler.h"

enum { CACHE_LINE = 64 };

struct lookahead {
    /* Three ranges. Their sizes are fixed, a tile of blocks or of keys, so that a kernel needs one
     * instruction for each line. */
    uintptr_t blocks[2], keys;
    /* And a list of single lines. */
    const uintptr_t *lines, *lines_end;
};

INLINE void prefetch_range(uintptr_t *range, size_t size, size_t steps) {
    const size_t lines = (size / CACHE_LINE + steps - 1) / steps;
    uintptr_t address = *range;
    UNROLLED_FOR (size_t i = 0; i < lines; i++)
        PREFETCH((const void *)(address + i * CACHE_LINE));
    *range = address + lines * CACHE_LINE;
}

/* Each of these two gets through its part of the lookahead in `steps` calls. */

INLINE void prefetch_ranges(struct lookahead *ahead, size_t steps, size_t lanes, size_t block_size,
                            size_t key_size) {
    prefetch_range(&ahead->blocks[0], lanes * block_size, steps);
    prefetch_range(&ahead->blocks[1], lanes * block_size, steps);
    prefetch_range(&ahead->keys, lanes * key_size, steps);
}

/* A list has at most an entry for each lane, and may be read up to twice as far. Keys of an odd
 * size can straddle two lines. */
INLINE void prefetch_lines(struct lookahead *ahead, size_t steps, size_t lanes, size_t key_size) {
    const size_t count = (lanes + steps - 1) / steps;
    if (UNLIKELY(ahead->lines < ahead->lines_end)) {
        const uintptr_t *lines = ahead->lines;
        UNROLLED_FOR (size_t i = 0; i < count; i++) {
            PREFETCH((const void *)lines[i]);
            if (CACHE_LINE % key_size)
                PREFETCH((const void *)(lines[i] + key_size - 1));
        }
        ahead->lines = lines + count;
    }
    FENCE();
}

#endif
