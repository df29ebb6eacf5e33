/* The contract between the modes above and the ciphers below.
 *
 * A kernel works on a tile: `lanes` blocks, each under its own key. Keys and blocks are packed
 * rows of bytes in the specification's order, [share][lane][byte], at any alignment. A kernel
 * reads and writes every lane, so the caller pads the last tile. No branch or address in a kernel
 * depends on the rows' contents. */
#ifndef LTBULK_KERNEL_H
#define LTBULK_KERNEL_H

#include "cipher_list.h"
#include "lookahead.h"

enum { CONTEXT_ALIGNMENT = 64, MAX_BLOCK_SIZE = 16, MAX_KEY_SIZE = 16 };

/* Leaves the loaded keys as they are. `out` may be `in`. */
typedef void tile_function(void *context, uint8_t *out, const uint8_t *in, struct lookahead *ahead);

/* Many 40-byte states of a permutation. Bytes 8i to 8i + 7 of a lane's state are at
 * words[i] + 8 * lane. The spare room keeps the five from competing for the same cache sets. */
enum { SPONGE_LANES = 256 };
struct sponges {
    uint8_t words[5][8 * SPONGE_LANES + CACHE_LINE];
};

struct kernel {
    size_t lanes;
    size_t shares;       /* 1 when unmasked */
    size_t context_size; /* the keys and all working state; the caller aligns and wipes it */
    void (*load_keys)(void *context, const uint8_t *keys);
    tile_function *encrypt, *decrypt;
    /* A permutation has this instead of those three, and its context is the mode's to fill with
     * states. It may change more than the first `count` of them. */
    void (*permute)(struct sponges *states, size_t count, int rounds, struct lookahead *ahead);

    /* Optional: a kernel with fewer lanes, which is faster for up to `narrow_limit` blocks. */
    const struct kernel *narrow;
    size_t narrow_limit;
};

#define KERNEL_ID(name, key_size, block_size) CIPHER_##name,
enum { KERNELS(KERNEL_ID) KERNEL_COUNT };

/* All that a back end exports. */
struct backend {
    const struct kernel *kernels[KERNEL_COUNT];
    const struct masker *masker; /* NULL if the compiler cannot build one */
};

#endif
