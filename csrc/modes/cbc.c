/* CBC encryption. Decryption has no chain, and is in stream.c. */
#include "../walks/chain.h"
#include "../walks/pkcs7.h"

static size_t cbc_steps(const struct worker *worker, size_t data_size, size_t ad_size) {
    (void)ad_size;
    return engine_blocks(&worker->engine, result_size(&worker->rule, data_size));
}

INLINE void feed(struct worker *worker, const struct tile *tile, size_t active, size_t step,
                 bool uniform, size_t block_size) {
    const struct lanes lanes = lanes_of(worker, tile);
    const struct ltbulk_column ivs = worker->job.iv;
    const size_t at = step * block_size;
    for (size_t lane = 0; lane < active; lane++) {
        struct chain chain = chain_in(&lanes, lane, uniform);
        chunk previous = block_load(
            step ? lanes.out + lane * block_size : fixed_row(&ivs, chain.record), block_size);
        if (step)
            block_store(chain.out + at - block_size, previous, block_size);
        size_t left = chain.data.size - at;
        chunk block = left >= block_size ? block_load(chain.data.bytes + at, block_size)
                                         : pkcs7_last_block(chain.data.bytes + at, left,
                                                            lanes.data_end, block_size);
        block_store(lanes.in + lane * block_size, chunk_xor(block, previous), block_size);
    }
}

INLINE void finish(struct worker *worker, const struct tile *tile, size_t count, bool uniform,
                   size_t block_size) {
    const struct lanes lanes = lanes_of(worker, tile);
    for (size_t lane = 0; lane < count; lane++) {
        struct chain chain = chain_in(&lanes, lane, uniform);
        memcpy(chain.out + (chain.steps - 1) * block_size, lanes.out + lane * block_size,
               block_size);
    }
}

static void cbc_step(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    BY_TILE_SHAPE(feed, worker, tile, active, step);
    /* The state is ciphertext, and needs no masking between blocks. */
    ltbulk_engine_run(&worker->engine, false, worker->engine.out, worker->engine.in, active);
}

static void cbc_finish(struct worker *worker, const struct tile *tile) {
    BY_TILE_SHAPE(finish, worker, tile, tile->count);
}

const struct chain_mode ltbulk_cbc_chain = {cbc_steps, cbc_step, cbc_finish};
