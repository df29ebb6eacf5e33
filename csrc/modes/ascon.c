/* Ascon-AEAD128 (NIST SP 800-232). Step 0 starts the state, and each later one takes a piece of the
 * associated data, if there is any, and then of the message. Both end with a piece of 0 to 15
 * bytes.
 *
 * A chain's last step only sets its state aside, so that one permutation finishes the whole tile.
 */
#include "aead.h"

enum { LONG_ROUNDS = 12, SHORT_ROUNDS = 8 };

INLINE size_t ad_pieces_in(size_t size) { return size ? size / PIECE + 1 : 0; }

static size_t ascon_steps(const struct worker *worker, size_t data_size, size_t ad_size) {
    return 2 + ad_pieces_in(ad_size) + message_size(data_size, worker->job.decrypt) / PIECE;
}

INLINE uint64_t get(const struct sponges *states, int i, size_t lane) {
    return load64(states->words[i] + 8 * lane);
}
INLINE void set(struct sponges *states, int i, size_t lane, uint64_t x) {
    store64(states->words[i] + 8 * lane, x);
}
INLINE void add(struct sponges *states, int i, size_t lane, uint64_t x) {
    set(states, i, lane, get(states, i, lane) ^ x);
}

INLINE chunk pad(chunk piece, size_t size) {
    static const uint8_t marker[2 * PIECE] = {[PIECE] = 0x01};
    return chunk_xor(piece, chunk_load(marker + PIECE - size));
}

INLINE void start(struct sponges *states, size_t lane, const uint8_t *key, const uint8_t *nonce) {
    set(states, 0, lane, little_endian64(0x00001000808c0001));
    set(states, 1, lane, load64(key)), set(states, 2, lane, load64(key + 8));
    set(states, 3, lane, load64(nonce)), set(states, 4, lane, load64(nonce + 8));
}

/* Returns whether the chain goes on. */
INLINE bool absorb(const struct lanes *lanes, struct sponges *states, size_t lane,
                   const struct chain *chain, const uint8_t *key, size_t step, bool opening) {
    struct sponges *ended = states + 1;
    size_t ad_pieces = ad_pieces_in(chain->ad.size);
    if (step == 1)
        add(states, 3, lane, load64(key)), add(states, 4, lane, load64(key + 8));
    if (step == ad_pieces + 1)
        add(states, 4, lane, little_endian64(UINT64_C(1) << 63));

    chunk piece;
    size_t left;
    if (step <= ad_pieces) {
        size_t at = (step - 1) * PIECE;
        left = min_size(chain->ad.size - at, PIECE);
        piece = chunk_load_prefix(chain->ad.bytes + at, left, lanes->ad_end);
    } else {
        size_t at = (step - 1 - ad_pieces) * PIECE;
        left = min_size(message_size(chain->data.size, opening) - at, PIECE);
        piece = chunk_of(0, 0);
        if (left)
            piece = crypt_piece(lanes, chain, at, left,
                                chunk_of(get(states, 0, lane), get(states, 1, lane)), opening);
    }
    piece = pad(piece, left);

    bool goes_on = step + 1 < chain->steps;
    struct sponges *to = goes_on ? states : ended;
    set(to, 0, lane, get(states, 0, lane) ^ chunk_half(piece, 0));
    set(to, 1, lane, get(states, 1, lane) ^ chunk_half(piece, 1));
    if (!goes_on) {
        set(ended, 2, lane, get(states, 2, lane) ^ load64(key));
        set(ended, 3, lane, get(states, 3, lane) ^ load64(key + 8));
        set(ended, 4, lane, get(states, 4, lane));
    }
    return goes_on;
}

INLINE void step_lanes(struct worker *worker, const struct tile *tile, size_t active, size_t step,
                       bool uniform) {
    const struct lanes lanes = lanes_of(worker, tile);
    const struct ltbulk_column nonces = worker->job.iv;
    const size_t key_stride = worker->job.keys.stride;
    const bool opening = worker->job.decrypt;
    struct sponges *states = (struct sponges *)worker->engine.context;
    const uint8_t *key = tile->keys;
    if (step == 0) {
        for (size_t lane = 0; lane < active; lane++, key += key_stride)
            start(states, lane, key, fixed_row(&nonces, chain_in(&lanes, lane, uniform).record));
        ltbulk_engine_permute(&worker->engine, states, active, LONG_ROUNDS);
        return;
    }
    size_t going_on = 0; /* these come first, being the longest */
    for (size_t lane = 0; lane < active; lane++, key += key_stride) {
        struct chain chain = chain_in(&lanes, lane, uniform);
        going_on += absorb(&lanes, states, lane, &chain, key, step, opening);
    }
    if (going_on)
        ltbulk_engine_permute(&worker->engine, states, going_on, SHORT_ROUNDS);
}

INLINE void finish(struct worker *worker, const struct tile *tile, size_t count, bool uniform) {
    const struct lanes lanes = lanes_of(worker, tile);
    const size_t key_stride = worker->job.keys.stride;
    const bool opening = worker->job.decrypt;
    struct sponges *ended = (struct sponges *)worker->engine.context + 1;
    const uint8_t *key = tile->keys;
    ltbulk_engine_permute(&worker->engine, ended, count, LONG_ROUNDS);
    for (size_t lane = 0; lane < count; lane++, key += key_stride) {
        struct chain chain = chain_in(&lanes, lane, uniform);
        chunk tag = chunk_xor(chunk_of(get(ended, 3, lane), get(ended, 4, lane)), chunk_load(key));
        settle_tag(worker, &chain, tag, opening);
    }
}

static void ascon_step(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    BY_UNIFORMITY(step_lanes, worker, tile, active, step);
}

static void ascon_finish(struct worker *worker, const struct tile *tile) {
    BY_UNIFORMITY(finish, worker, tile, tile->count);
}

const struct chain_mode ltbulk_ascon_chain = {ascon_steps, ascon_step, ascon_finish};
