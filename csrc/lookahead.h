/* Fetches the next tile's memory while a kernel computes this one.
 *
 * A tile is read in one burst and then computed on for microseconds, which hardware prefetchers
 * do not see through. So a mode lists the addresses that it will want next, and the kernel issues
 * a few between the steps of its rounds. They are public, and never dereferenced. */
#ifndef LTBULK_LOOKAHEAD_H
#define LTBULK_LOOKAHEAD_H

#include "compiler.h"

enum { CACHE_LINE = 64 };

struct lookahead {
    const uintptr_t *addresses;
    size_t count;
};

struct prefetcher {
    const uintptr_t *next, *end;
    size_t per_step;
};

/* Spreads the addresses over `steps` calls of prefetch_step. */
INLINE struct prefetcher prefetch_over(struct lookahead ahead, size_t steps) {
    return (struct prefetcher){ahead.addresses, ahead.addresses + ahead.count,
                               (ahead.count + steps - 1) / steps};
}

INLINE void prefetch_step(struct prefetcher *prefetcher) {
    for (size_t i = prefetcher->per_step; i && prefetcher->next != prefetcher->end; i--)
        PREFETCH((const void *)*prefetcher->next++);
    FENCE();
}

#endif
