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

/* More than ten or so fetches at once would stall the CPU. */
enum { BURST_SIZE = 8 * CACHE_LINE, MOST_BURSTS = 64 };

struct lookahead {
    const uintptr_t *bursts, *bursts_end; /* each the start of BURST_SIZE bytes */
    const uintptr_t *lines, *lines_end;   /* scattered, such as keys that an index selects */
};

/* What a kernel tells prefetch_step about itself. All of it is known at compile time. */
struct pace {
    size_t lanes, block_size, key_size;
    size_t steps; /* calls of prefetch_step in one run of the kernel */
};

/* A kernel calls this evenly throughout a run, which is then sure to fetch a tile of keys and two
 * of blocks. Either list may be read to twice its limit: MOST_BURSTS, and a line for each lane. */
INLINE void prefetch_step(struct lookahead *ahead, struct pace pace) {
    if (ahead->bursts < ahead->bursts_end) {
        const size_t wanted = pace.lanes * (2 * pace.block_size + pace.key_size) / BURST_SIZE;
        const size_t count = (wanted + pace.steps - 1) / pace.steps;
        const uintptr_t *bursts = ahead->bursts;
        UNROLLED_FOR (size_t i = 0; i < count; i++)
            UNROLLED_FOR (size_t at = 0; at < BURST_SIZE; at += CACHE_LINE)
                PREFETCH((const void *)(bursts[i] + at));
        ahead->bursts = bursts + count;
    }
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
