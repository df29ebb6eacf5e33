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
    /* The starts of three ranges to fetch: two tiles of blocks and a tile of keys. Fixed sizes let
     * a kernel unroll the fetches. */
    uintptr_t blocks[2], keys;
    /* Scattered addresses to fetch as well, such as keys that an index selects. */
    const uintptr_t *lines, *lines_end;
};

/* What a kernel tells prefetch_step about itself. All of it is known at compile time. */
struct pace {
    size_t lanes, block_size, key_size;
    size_t steps; /* calls of prefetch_step in one run of the kernel */
};

INLINE void prefetch_range(uintptr_t *range, size_t size, size_t parts) {
    const size_t part = (size + parts - 1) / parts;
    uintptr_t address = *range;
    UNROLLED_FOR (size_t at = 0; at < part; at += CACHE_LINE)
        PREFETCH((const void *)(address + at));
    *range = address + part;
}

/* A kernel calls this evenly throughout a run, with `turn` counting the calls. The ranges take
 * turns, because a burst of more than ten or so fetches stalls the CPU.
 *
 * The list has at most an entry for each lane, and may be read up to twice as far. */
INLINE void prefetch_step(struct lookahead *ahead, struct pace pace, int turn) {
    if (turn % 2)
        prefetch_range(&ahead->keys, pace.lanes * pace.key_size, pace.steps / 2);
    else
        prefetch_range(&ahead->blocks[turn / 2 % 2], pace.lanes * pace.block_size, pace.steps / 4);

    if (UNLIKELY(ahead->lines < ahead->lines_end)) {
        const size_t count = (pace.lanes + pace.steps - 1) / pace.steps;
        const uintptr_t *lines = ahead->lines;
        UNROLLED_FOR (size_t i = 0; i < count; i++) {
            PREFETCH((const void *)lines[i]);
            if (CACHE_LINE % pace.key_size) /* such a key can straddle two lines */
                PREFETCH((const void *)(lines[i] + pace.key_size - 1));
        }
        ahead->lines = lines + count;
    }
    FENCE();
}

#endif
