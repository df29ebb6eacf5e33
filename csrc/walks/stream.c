/* The modes whose blocks are independent: ECB, CTR and CBC decryption.
 *
 * Blocks fill a tile's lanes in order, whatever record they belong to. The run of one record's
 * blocks inside one tile is a piece.
 *
 * A loop over a ragged record's few blocks would end with a mispredicted branch, which costs more
 * than the cipher. So those records are copied in bursts that cover most of them at once, and what
 * spills over is overwritten by the next piece. */
#include "../modes/counter.h"
#include "pkcs7.h"
#include "worker.h"

enum { RAGGED_BURST = 64 };

struct piece {
    const uint8_t *key, *iv, *data;
    uint8_t *out;
    size_t size;    /* of the result */
    size_t at;      /* its place in the tile's rows, in bytes */
    size_t padding; /* how much of the size ECB has to make up */
};

struct stream {
    size_t next_record;
    struct piece rest; /* what the last tile had no room for */
    /* Only a tile's first piece can start inside its record. These are the number of blocks before
     * it and, for CBC, the last of them. */
    size_t skipped;
    uint8_t previous[MAX_BLOCK_SIZE];
    const uint8_t *data_end, *out_end; /* no burst goes beyond these */
    size_t piece_count, filled; /* this tile's pieces, and the bytes of rows that they take */
    struct piece pieces[];
};

INLINE size_t whole_blocks(size_t size, size_t block_size) {
    return (size + block_size - 1) & ~(block_size - 1);
}

INLINE void skip_bytes(struct piece *piece, size_t size) {
    piece->data += size, piece->out += size, piece->size -= size;
}

INLINE void keep_bytes(struct piece *piece, size_t size) { piece->size = size, piece->padding = 0; }

/* Cuts a whole record down to this thread's slice, and returns how many bytes lie before that. */
static size_t take_slice(struct piece *piece, const struct ltbulk_part *part, size_t block_size) {
    size_t each = whole_blocks(piece->size / part->slices + 1, block_size);
    size_t before = min_size(part->slice * each, piece->size);
    if (before == piece->size) {
        keep_bytes(piece, 0);
        return 0;
    }
    skip_bytes(piece, before);
    if (piece->size > each)
        keep_bytes(piece, each);
    return before;
}

/* Makes a piece of a whole record. False if it is empty or has failed. The plan has checked ragged
 * records' sizes, so they only need to lie inside the buffer still. */
INLINE bool read_piece(struct worker *worker, const struct ltbulk_job *job, size_t i, bool ragged,
                       bool pads, size_t block_size, struct piece *piece) {
    size_t size, data_size;
    if (ragged) {
        const int64_t *planned = job->out.offsets + i;
        uint64_t start = offset_at(&job->data, i);
        size = (size_t)(planned[1] - planned[0]);
        if (UNLIKELY(!size))
            return false;
        data_size = size;
        if (pads)
            data_size += (size_t)((offset_at(&job->data, i + 1) - start) % block_size) - block_size;
        if (UNLIKELY(start > job->data.size || data_size > job->data.size - start)) {
            worker->error = LTBULK_BAD_OFFSETS;
            return false;
        }
        piece->data = job->data.bytes + start, piece->out = job->out.bytes + planned[0];
    } else {
        size = job->out.width, data_size = job->data.width;
        piece->data = fixed_row(&job->data, i), piece->out = fixed_row(&job->out, i);
    }
    if (UNLIKELY(!key_at(job, i, &piece->key))) {
        ltbulk_worker_fail(worker, i, LTBULK_UNKNOWN_KEY);
        return false;
    }
    piece->iv = fixed_row(&job->iv, i);
    piece->size = size;
    piece->padding = size - data_size;
    return size != 0;
}

/* `plain` promises that records are neither sliced nor being padded, which shortens the loop. */
INLINE void collect_pieces(struct worker *worker, struct stream *stream, size_t block_size,
                           bool ragged, bool plain) {
    const struct ltbulk_job job = worker->job;
    const size_t room = worker->engine.lanes * block_size, stop = worker->part.stop;
    const bool sliced = !plain && worker->part.slices > 1,
               pads = !plain && job.padded && !job.decrypt;
    struct piece *piece = stream->pieces;
    size_t filled = 0, i = stream->next_record;
    if (stream->rest.size) {
        /* A record goes on from the last tile. If it was that tile's only piece, it may have begun
         * earlier still; otherwise it began there. */
        size_t before = stream->piece_count == 1 ? stream->skipped : 0;
        stream->skipped = before + piece[stream->piece_count - 1].size / block_size;
        *piece = stream->rest;
        piece->at = 0;
        filled = whole_blocks(piece++->size, block_size);
        stream->rest.size = 0;
    } else {
        stream->skipped = 0;
    }
    for (; filled < room && i < stop && !(sliced && filled); i++) {
        if (!read_piece(worker, &job, i, ragged, pads, block_size, piece))
            continue;
        if (sliced && (stream->skipped = take_slice(piece, &worker->part, block_size) / block_size))
            memcpy(stream->previous, piece->data - block_size, block_size);
        if (sliced && !piece->size)
            continue;
        piece->at = filled;
        filled += whole_blocks(piece++->size, block_size);
    }
    if (filled > room) {
        struct piece *last = piece - 1;
        stream->rest = *last;
        skip_bytes(&stream->rest, room - last->at);
        keep_bytes(last, room - last->at);
        filled = room;
    }
    stream->next_record = i;
    stream->piece_count = (size_t)(piece - stream->pieces);
    stream->filled = filled;
}

#define EACH_PIECE(piece, stream)                                                                  \
    for (const struct piece *piece = (stream)->pieces, *end = piece + (stream)->piece_count;       \
         piece != end; piece++)

/* Copies each piece's key to the lanes of its blocks. Every store has 16 bytes: what a shorter key
 * spills is overwritten by the next row. */
INLINE void spread_keys(const struct worker *worker, const struct stream *stream, size_t key_size,
                        size_t block_size, size_t burst) {
    const uint8_t *keys_end = worker->job.keys.bytes + worker->job.keys.size;
    uint8_t *rows = worker->engine.keys;
    EACH_PIECE (piece, stream) {
        chunk key = key_size == CHUNK_SIZE ? chunk_load(piece->key)
                                           : chunk_load_prefix(piece->key, key_size, keys_end);
        uint8_t *row = rows + piece->at / block_size * key_size;
        size_t at = 0, size = piece->size;
        do {
            UNROLLED_FOR (size_t i = 0; i < burst; i += block_size, row += key_size)
                chunk_store(row, key);
        } while ((at += burst) < size);
    }
}

static void spread_split_keys(const struct engine *engine, const struct stream *stream) {
    uint8_t *row = engine->keys;
    EACH_PIECE (piece, stream)
        for (size_t at = 0; at < piece->size; at += engine->block_size, row += engine->key_size)
            memcpy(row, piece->key, engine->key_size);
}

INLINE void load_keys(struct worker *worker, const struct stream *stream, size_t block_size,
                      size_t burst) {
    struct engine *engine = &worker->engine;
    size_t count = stream->filled / block_size;
    if (stream->piece_count == 1 || has_one_key(&worker->job)) {
        ltbulk_engine_load_one_key(engine, stream->pieces[0].key, count);
        return;
    }
    if (engine->key_size == 16)
        spread_keys(worker, stream, 16, block_size, burst);
    else if (engine->key_size == 10)
        spread_keys(worker, stream, 10, block_size, burst);
    else
        spread_split_keys(engine, stream);
    ltbulk_engine_load_keys(engine, engine->keys, count);
}

INLINE bool bursts_fit(const uint8_t *bytes, size_t size, const uint8_t *end, size_t burst) {
    return end - bytes >= (ptrdiff_t)(size + burst);
}

INLINE void gather_blocks(const struct stream *stream, uint8_t *rows, size_t block_size,
                          size_t burst) {
    const uint8_t *data_end = stream->data_end;
    EACH_PIECE (piece, stream) {
        const uint8_t *data = piece->data;
        uint8_t *row = rows + piece->at;
        size_t at = 0, size = piece->size - piece->padding;
        if (UNLIKELY(!bursts_fit(data, size, data_end, burst))) {
            memcpy(row, data, size);
        } else {
            do
                memcpy(row + at, data + at, burst);
            while ((at += burst) < size);
        }
        if (piece->padding) {
            size_t whole = piece->size - block_size;
            block_store(row + whole,
                        pkcs7_last_block(data + whole, size - whole, data_end, block_size),
                        block_size);
        }
    }
}

INLINE void gather_counters(const struct ltbulk_job *job, const struct stream *stream,
                            uint8_t *rows, size_t block_size, size_t burst) {
    const struct counter_layout layout = counter_layout_of(job);
    size_t skipped = stream->skipped;
    EACH_PIECE (piece, stream) {
        write_counters(&layout, rows + piece->at, piece->iv, skipped, piece->size, block_size,
                       burst);
        skipped = 0;
    }
}

INLINE void xor_bursts(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t size,
                       size_t burst) {
    size_t at = 0;
    do {
        UNROLLED_FOR (size_t i = 0; i < burst; i += CHUNK_SIZE)
            chunk_store(out + at + i, chunk_xor(chunk_load(a + at + i),
                                                b ? chunk_load(b + at + i) : chunk_of(0, 0)));
    } while ((at += burst) < size);
}

/* `a` is in the engine's rows, which may be read too far; `b`, if any, up to `b_end`. */
INLINE void xor_exactly(uint8_t *out, const uint8_t *a, const uint8_t *b, const uint8_t *b_end,
                        size_t size) {
    size_t whole = size & ~(size_t)(CHUNK_SIZE - 1), left = size - whole;
    if (whole)
        xor_bursts(out, a, b, whole, CHUNK_SIZE);
    if (left) {
        chunk other = b ? chunk_load_prefix(b + whole, left, b_end) : chunk_of(0, 0);
        chunk_store_prefix(out + whole, chunk_xor(chunk_load(a + whole), other), left);
    }
}

/* A result is the cipher's output, XOR the data (CTR), the block before (CBC) or nothing (ECB). */
INLINE void scatter(const struct engine *engine, const struct stream *stream, enum ltbulk_mode mode,
                    size_t block_size, size_t burst) {
    const uint8_t *rows = engine->out, *rows_before = engine->in - block_size,
                  *out_end = stream->out_end;
    const uint8_t *other_end =
        mode == LTBULK_CTR ? stream->data_end : engine->in + stream->filled + ROW_SLACK;
    const struct piece *continued = stream->skipped ? stream->pieces : NULL;
    EACH_PIECE (piece, stream) {
        const uint8_t *row = rows + piece->at;
        const uint8_t *other = mode == LTBULK_CTR   ? piece->data
                               : mode == LTBULK_CBC ? rows_before + piece->at
                                                    : NULL;
        ASSUME(other || mode == LTBULK_ECB);
        uint8_t *out = piece->out;
        size_t size = piece->size;
        if (burst == RAGGED_BURST && bursts_fit(out, size, out_end, burst) &&
            (mode != LTBULK_CTR || bursts_fit(other, size, other_end, burst)))
            xor_bursts(out, row, other, size, burst);
        else
            xor_exactly(out, row, other, other_end, size);
        if (mode == LTBULK_CBC) {
            const uint8_t *before = piece == continued ? stream->previous : piece->iv;
            block_store(out, chunk_xor(block_load(row, block_size), block_load(before, block_size)),
                        block_size);
        }
    }
}

static void hint_next_tile(struct worker *worker, const struct stream *stream) {
    const struct ltbulk_job *job = &worker->job;
    const struct piece *first = stream->pieces, *last = first + stream->piece_count - 1;
    struct lookahead *ahead = &worker->engine.ahead;
    ahead->blocks[0] = (uintptr_t)first->out;
    /* CTR reads its data only after the cipher has run. */
    ahead->blocks[1] =
        job->mode == LTBULK_CTR ? (uintptr_t)first->data : (uintptr_t)last->data + last->size;
    if (stream->piece_count > 1)
        ltbulk_worker_hint_keys(worker, stream->next_record, stream->piece_count);
}

INLINE void run_tile(struct worker *worker, struct stream *stream, size_t block_size,
                     size_t burst) {
    struct engine *engine = &worker->engine;
    enum ltbulk_mode mode = worker->job.mode;
    if (worker->part.slices > 1 || (worker->job.padded && !worker->job.decrypt))
        collect_pieces(worker, stream, block_size, worker->job.out.offsets, false);
    else
        collect_pieces(worker, stream, block_size, burst == RAGGED_BURST, true);
    if (!stream->piece_count)
        return;
    load_keys(worker, stream, block_size, burst);
    if (mode == LTBULK_CTR)
        gather_counters(&worker->job, stream, engine->in, block_size, burst);
    else
        gather_blocks(stream, engine->in, block_size, burst);

    hint_next_tile(worker, stream);
    ltbulk_engine_run(engine, worker->job.decrypt && mode != LTBULK_CTR, engine->out, engine->in,
                      stream->filled / block_size);

    if (mode == LTBULK_CTR) {
        scatter(engine, stream, LTBULK_CTR, block_size, burst);
    } else if (mode == LTBULK_CBC) {
        scatter(engine, stream, LTBULK_CBC, block_size, burst);
        memcpy(stream->previous, engine->in + stream->filled - block_size, block_size);
    } else {
        scatter(engine, stream, LTBULK_ECB, block_size, burst);
    }
}

static void run_stream(struct worker *worker) {
    const struct ltbulk_job *job = &worker->job;
    struct stream *stream = worker->workspace;
    memset(stream, 0, sizeof *stream);
    stream->next_record = worker->part.first;
    stream->data_end = job->data.bytes + job->data.size;
    /* A burst may spill only onto results that this thread will write later. */
    bool ragged = job->out.offsets && worker->part.slices == 1;
    if (ragged)
        stream->out_end = job->out.bytes +
                          min_size((size_t)offset_at(&job->out, worker->part.stop), job->out.size);

    while ((stream->next_record < worker->part.stop || stream->rest.size) &&
           worker_may_go_on(worker)) {
        if (worker->engine.block_size == 8 && ragged)
            run_tile(worker, stream, 8, RAGGED_BURST);
        else if (worker->engine.block_size == 8)
            run_tile(worker, stream, 8, CHUNK_SIZE);
        else if (ragged)
            run_tile(worker, stream, 16, RAGGED_BURST);
        else
            run_tile(worker, stream, 16, CHUNK_SIZE);
    }
}

static void *lay_out(const struct worker *worker, struct scratch *scratch) {
    size_t pieces = min_size(worker->engine.lanes, worker->part.stop - worker->part.first);
    return scratch_take(scratch, sizeof(struct stream) + pieces * sizeof(struct piece));
}

const struct walk ltbulk_stream_walk = {lay_out, run_stream};
