#include "engine.h"
#include "../bytes.h"

/* A wide run takes about as long as this many narrow ones. */
enum { WIDE_RUN_COST = 16 };

static size_t narrow_context_size(const struct kernel *narrow) {
    return round_up(narrow->context_size, CONTEXT_ALIGNMENT);
}

static uint8_t *take_rows(struct scratch *scratch, const struct kernel *kernel, size_t row_size) {
    scratch_take(scratch, ROW_SLACK);
    return scratch_take(scratch, kernel->shares * kernel->lanes * row_size + ROW_SLACK);
}

/* A kernel always fetches three ranges. These are in the cache already. */
static void reset_lookahead(struct engine *engine) {
    uintptr_t context = (uintptr_t)engine->context;
    engine->ahead = (struct lookahead){{context, context}, context, engine->lines, engine->lines};
}

void ltbulk_engine_lay_out(struct engine *engine, struct scratch *scratch) {
    const struct kernel *wide = engine->wide, *narrow = wide->narrow;
    size_t context_size = wide->context_size;
    if (narrow) {
        size_t tiles = round_up(wide->narrow_limit, narrow->lanes) / narrow->lanes;
        context_size = max_size(context_size, tiles * narrow_context_size(narrow));
    }
    engine->lanes = wide->lanes;
    engine->context = scratch_take(scratch, context_size);
    engine->keys = take_rows(scratch, wide, engine->key_size);
    engine->in = take_rows(scratch, wide, engine->block_size);
    engine->out = take_rows(scratch, wide, engine->block_size);
    if (engine->in_order != LTBULK_SPEC_ORDER)
        engine->reordered = take_rows(scratch, wide, engine->block_size);
    engine->lines = scratch_take(scratch, 2 * wide->lanes * sizeof *engine->lines);
    /* Kernels fetch past the list's end, and what the heap held before may be someone's secret. */
    if (engine->lines)
        memset(engine->lines, 0, 2 * wide->lanes * sizeof *engine->lines);
    reset_lookahead(engine);
}

void ltbulk_engine_load_keys(struct engine *engine, const uint8_t *keys, size_t count) {
    const struct kernel *kernel = engine->kernel = engine_kernel_for(engine, count);
    uint8_t *context = engine->context;
    for (size_t lane = 0; lane < count; lane += kernel->lanes) {
        kernel->load_keys(context, keys + lane * engine->key_size);
        context += narrow_context_size(kernel);
    }
    engine->one_key = NULL;
}

void ltbulk_engine_load_one_key(struct engine *engine, const uint8_t *key, size_t count) {
    if (engine->one_key == key && count <= engine->one_key_lanes &&
        engine->kernel == engine_kernel_for(engine, count))
        return;
    uint8_t *rows = engine->keys;
    for (size_t lane = 0, size = engine->key_size; lane < count; lane++)
        copy_key(rows + lane * size, key, size);
    ltbulk_engine_load_keys(engine, rows, count);
    engine->one_key = key;
    engine->one_key_lanes = count;
}

static void reverse_rows(uint8_t *to, const uint8_t *from, size_t count, size_t size) {
    for (size_t at = 0; at < count * size; at += size) {
        uint64_t first = load64(from + at), last = load64(from + at + size - 8);
        store64(to + at, reverse_bytes64(last));
        store64(to + at + size - 8, reverse_bytes64(first));
    }
}

void ltbulk_engine_run(struct engine *engine, bool decrypt, uint8_t *out, const uint8_t *in,
                       size_t count) {
    const struct kernel *kernel = engine->kernel;
    tile_function *run = decrypt ? kernel->decrypt : kernel->encrypt;
    size_t size = engine->block_size;
    if (engine->in_order != LTBULK_SPEC_ORDER) {
        reverse_rows(engine->reordered, in, count, size);
        in = engine->reordered;
    }
    uint8_t *context = engine->context;
    for (size_t lane = 0; lane < count; lane += kernel->lanes) {
        run(context, out + lane * size, in + lane * size, &engine->ahead);
        context += narrow_context_size(kernel);
        engine->runs += kernel == engine->wide ? WIDE_RUN_COST : 1;
    }
    reset_lookahead(engine);
    /* Every lane that the kernel wrote, since chains count on those that have ended. */
    if (engine->out_order != LTBULK_SPEC_ORDER)
        reverse_rows(out, out, round_up(count, kernel->lanes), size);
}
