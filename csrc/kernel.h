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

struct kernel {
    size_t lanes;
    size_t shares;       /* 1 when unmasked */
    size_t context_size; /* the keys and all working state; the caller aligns and wipes it */
    void (*load_keys)(void *context, const uint8_t *keys);
    tile_function *encrypt, *decrypt;

    /* Optional: a kernel with fewer lanes, which is faster for up to `narrow_limit` blocks. */
    const struct kernel *narrow;
    size_t narrow_limit;
};

#define BLOCK_CIPHER_ID(name, key_size, block_size) CIPHER_##name,
enum { BLOCK_CIPHERS(BLOCK_CIPHER_ID) BLOCK_CIPHER_COUNT };

/* All that a back end exports. */
struct backend {
    const struct kernel *block_ciphers[BLOCK_CIPHER_COUNT];
};

#endif
