/* ECB: each block through the cipher on its own. */
#include "ecb.h"

struct size_rule ltbulk_whole_blocks_rule(const struct ltbulk_job *job, size_t block_size) {
    const size_t partial = block_size - 1;
    if (job->padded && !job->decrypt)
        return (struct size_rule){.most = ANY_SIZE, .keep = ~partial, .added = block_size};
    return (struct size_rule){.least = job->padded ? block_size : 0,
                              .most = ANY_SIZE,
                              .zero_bits = partial,
                              .keep = SIZE_MAX};
}

INLINE void scatter(const struct worker *worker, const struct stream *stream, size_t block_size,
                    size_t burst) {
    const uint8_t *rows = worker->engine.out, *out_end = stream->out_end;
    (void)block_size;
    EACH_PIECE (piece, stream)
        write_piece(piece, rows + piece->at, (struct operand){0}, out_end, burst);
}

static void ecb_scatter(struct worker *worker, struct stream *stream) {
    BY_STREAM_SHAPE(scatter, worker, stream);
}

const struct stream_mode ltbulk_ecb_stream = {STREAM_WALK, ltbulk_stream_gather_data, ecb_scatter,
                                              false};
const struct block_mode ltbulk_ecb_block = {BLOCK_WALK, DATA_OPERAND, NO_OPERAND};

const struct mode ltbulk_mode_ecb = {
    .about = {.name = "ecb", .pads = true, .inverts = true},
    .size_rule = ltbulk_whole_blocks_rule,
    .encrypt = &ltbulk_ecb_stream.walk,
    .decrypt = &ltbulk_ecb_stream.walk,
    .encrypt_block = &ltbulk_ecb_block.walk,
    .decrypt_block = &ltbulk_ecb_block.walk,
};
