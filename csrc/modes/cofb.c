/* The COFB mode of GIFT-COFB. Step 0 encrypts the nonce. Each later step takes a 16-byte piece of
 * the associated data (at least one, even if it is empty) and then of the message. */
#include "aead.h"

INLINE size_t pieces_in(size_t size) { return (size + PIECE - 1) / PIECE; }
INLINE size_t ad_pieces_in(size_t size) { return pieces_in(size) + (size == 0); }

static size_t cofb_steps(const struct worker *worker, size_t data_size, size_t ad_size) {
    return 1 + ad_pieces_in(ad_size) + pieces_in(message_size(data_size, worker->job.decrypt));
}

INLINE uint64_t triple64(uint64_t x) { return x ^ double64(x); }

/* COFB's mask is doubled for a piece that is not the last, tripled for a whole last piece, and
 * tripled twice for a short one. `left` counts the bytes from the piece's start to the end. */
INLINE uint64_t next_mask(uint64_t mask, size_t left) {
    if (left > PIECE)
        return double64(mask);
    return left == PIECE ? triple64(mask) : triple64(triple64(mask));
}

/* `masked` is the engine if it has several shares. Only the first share gets the data. */
INLINE void feed_lane(const struct lanes *lanes, size_t lane, const struct chain *chain,
                      size_t step, bool opening, const struct engine *masked, size_t share) {
    const uint8_t *state = lanes->out + lane * PIECE;
    uint8_t *kept_mask = lanes->masks + lane * sizeof(uint64_t);
    uint64_t high = load64_be(state), mask = step == 1 ? high : load64(kept_mask);
    size_t size = message_size(chain->data.size, opening), ad_pieces = ad_pieces_in(chain->ad.size),
           left;
    chunk piece = chunk_of(0, 0);
    if (step <= ad_pieces) {
        size_t at = (step - 1) * PIECE;
        left = chain->ad.size - at;
        if (size == 0 && left <= PIECE)
            mask = triple64(triple64(mask));
        if (!share)
            piece = left >= PIECE ? chunk_load(chain->ad.bytes + at)
                                  : chunk_load_prefix(chain->ad.bytes + at, left, lanes->ad_end);
    } else {
        size_t at = (step - 1 - ad_pieces) * PIECE;
        left = size - at;
        if (!share)
            piece = crypt_piece(lanes, chain, at, left,
                                masked ? joined_output(masked, lane, min_size(left, PIECE))
                                       : chunk_load(state),
                                opening);
    }
    if (!share && left < PIECE)
        piece = chunk_mark_end(piece, left);
    mask = next_mask(mask, left);
    store64(kept_mask, mask);
    /* The state's halves trade places, and the high one is rotated left by a bit. */
    chunk feedback =
        chunk_of(load64(state + 8) ^ big_endian64(mask), big_endian64(high << 1 | high >> 63));
    chunk_store(lanes->in + lane * PIECE, chunk_xor(feedback, piece));
}

INLINE void feed(struct worker *worker, const struct tile *tile, size_t active, size_t step,
                 const struct engine *masked, size_t share, bool uniform) {
    const struct lanes lanes = share_of(worker, tile, share);
    const struct ltbulk_column nonces = worker->job.iv;
    const bool opening = worker->job.decrypt;
    if (step == 0 && share) {
        memset(lanes.in, 0, active * PIECE);
    } else if (step == 0) {
        for (size_t lane = 0; lane < active; lane++)
            memcpy(lanes.in + lane * PIECE,
                   fixed_row(&nonces, chain_in(&lanes, lane, uniform).record), PIECE);
    } else {
        for (size_t lane = 0; lane < active; lane++) {
            struct chain chain = chain_in(&lanes, lane, uniform);
            feed_lane(&lanes, lane, &chain, step, opening, masked, share);
        }
    }
}

INLINE void finish(struct worker *worker, const struct tile *tile, size_t count, bool uniform) {
    const struct lanes lanes = lanes_of(worker, tile);
    const bool opening = worker->job.decrypt, masked = worker->engine.shares > 1;
    for (size_t lane = 0; lane < count; lane++) {
        struct chain chain = chain_in(&lanes, lane, uniform);
        chunk tag = masked ? joined_output(&worker->engine, lane, PIECE)
                           : chunk_load(lanes.out + lane * PIECE);
        settle_tag(worker, &chain, tag, opening);
    }
}

static void cofb_step(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    struct engine *engine = &worker->engine;
    if (engine->shares == 1)
        BY_UNIFORMITY(feed, worker, tile, active, step, NULL, 0);
    else
        for (size_t share = 0; share < engine->shares; share++)
            feed(worker, tile, active, step, engine, share, tile->uniform);
    ltbulk_engine_encrypt_shares(engine, active);
}

static void cofb_finish(struct worker *worker, const struct tile *tile) {
    BY_UNIFORMITY(finish, worker, tile, tile->count);
}

static const struct chain_mode cofb_chain = {CHAIN_WALK, cofb_steps, cofb_step, cofb_finish};

const struct mode ltbulk_mode_cofb = {
    .about = {.name = "cofb", .authenticated = true},
    .sizes = {.least_iv = PIECE, .most_iv = PIECE, .tags = TAG_OF(AEAD_TAG_SIZE)},
    .size_rule = sealed_rule,
    .encrypt = &cofb_chain.walk,
    .decrypt = &cofb_chain.walk,
};
