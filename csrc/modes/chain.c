/* Forms tiles of chains and steps them. See chain.h.
 *
 * A tile takes as many steps as its longest chain. So ragged records first wait in a queue for
 * their length, and a queue that can fill a tile is run. Once few chains are left in a tile, they
 * move to the narrow kernel. */
#include "chain.h"

/* A queue for each short length in steps, then one for each doubling. */
enum { EXACT_QUEUES = 16, QUEUES = 32 };

struct queues {
    size_t lengths[QUEUES];
    size_t *records; /* [queue][lane] */
};

static const struct chain_mode *mode_of(const struct worker *worker) {
    switch (worker->job.mode) {
    case LTBULK_CMAC:
        return &ltbulk_cmac_chain;
    case LTBULK_COFB:
        return &ltbulk_cofb_chain;
    default:
        return &ltbulk_cbc_chain;
    }
}

static size_t queue_for(size_t steps) {
    if (steps < EXACT_QUEUES)
        return steps;
    size_t queue = EXACT_QUEUES;
    for (; steps >= 2 * EXACT_QUEUES && queue < QUEUES - 1; steps /= 2)
        queue++;
    return queue;
}

/* Long records are too many streams for the hardware to follow. Once for each cache line, this
 * lists the next line of every chain's data, and a step later that of its result. */
static void hint_lines(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    struct engine *engine = &worker->engine;
    size_t at = step * engine->block_size, next = at - at % CACHE_LINE + CACHE_LINE, lane = 0;
    bool results = at % CACHE_LINE == engine->block_size && worker->job.mode != LTBULK_CMAC;
    if (at % CACHE_LINE && !results)
        return;
    const struct lanes lanes = lanes_of(worker, tile);
    for (; lane < active; lane++) {
        struct chain chain = chain_in(&lanes, lane, tile->uniform);
        if (chain.data.size <= next)
            break;
        engine->lines[lane] = (uintptr_t)(results ? chain.out : chain.data.bytes) + next;
    }
    engine->ahead.lines_end = engine->lines + lane;
}

/* The columns of a uniform tile are ranges. Each step fetches a part of them, and the last step
 * what the next tile reads first. */
static void hint_ranges(struct worker *worker, const struct tile *tile, size_t step) {
    const struct ltbulk_job *job = &worker->job;
    struct lookahead *ahead = &worker->engine.ahead;
    size_t first = tile->chains[0].record, next = first + tile->count;
    size_t range = worker->engine.lanes * worker->engine.block_size;
    if (step + 1 == tile->chains[0].steps) {
        ltbulk_worker_hint_keys(worker, next, tile->count);
        if (job->iv.stride)
            ahead->blocks[0] = row_address(&job->iv, next);
        ahead->blocks[1] = row_address(&job->data, next);
    } else {
        ahead->blocks[0] = row_address(&job->data, first) + (step + 1) * range;
        ahead->blocks[1] =
            row_address(job->tags.stride ? &job->tags : &job->out, first) + step * range;
        if (job->ad.stride)
            ahead->keys = row_address(&job->ad, first) + step * range;
    }
}

/* `keys` are the tile's rows of keys. A lane whose chain has ended keeps its input row, so the
 * cipher leaves the same output in it at every later step. */
static void run_tile(struct worker *worker, const struct tile *tile, const uint8_t *keys) {
    const struct chain_mode *mode = mode_of(worker);
    struct engine *engine = &worker->engine;
    size_t active = tile->count;
    for (size_t step = 0; step < tile->chains[0].steps; step++) {
        if (!worker_may_go_on(worker))
            return;
        while (!tile->uniform && tile->chains[active - 1].steps <= step)
            active--;
        if (step == 0 || engine_kernel_for(engine, active) != engine->kernel) {
            if (has_one_key(&worker->job))
                ltbulk_engine_load_one_key(engine, worker->job.keys.bytes, active);
            else
                ltbulk_engine_load_keys(engine, keys, active);
        }
        mode->feed(worker, tile, active, step);
        if (engine->kernel == engine->wide) {
            hint_lines(worker, tile, active, step);
            if (tile->uniform && tile->chains[0].data.size <= 2 * CACHE_LINE)
                hint_ranges(worker, tile, step);
        }
        ltbulk_engine_run(engine, false, engine->out, engine->in, active);
    }
    mode->finish(worker, tile);
}

/* False if the record has failed, or has nothing to do. */
INLINE bool read_chain(struct worker *worker, size_t i, struct chain *chain) {
    struct record record;
    if (!worker_read(worker, &worker->job, i, &record))
        return false;
    if (UNLIKELY(!span_at(&worker->job.ad, i, &chain->ad))) {
        worker->error = LTBULK_BAD_OFFSETS;
        return false;
    }
    chain->record = i, chain->key = record.key;
    chain->data = record.data, chain->out = record.out.bytes;
    chain->steps = mode_of(worker)->steps(worker, record.data.size, chain->ad.size);
    return chain->steps != 0;
}

static int longest_first(const void *a, const void *b) {
    size_t first = ((const struct chain *)a)->steps, second = ((const struct chain *)b)->steps;
    return (first < second) - (first > second);
}

static void run_mixed_tile(struct worker *worker, struct tile *tile) {
    struct chain *chains = tile->chains;
    size_t count = tile->count, key_size = worker->engine.key_size, sorted = 1;
    if (!count)
        return;
    while (sorted < count && chains[sorted].steps <= chains[sorted - 1].steps)
        sorted++;
    if (sorted < count)
        qsort(chains, count, sizeof *chains, longest_first);
    uint8_t *keys = worker->engine.keys;
    for (size_t lane = 0; lane < count; lane++)
        copy_key(keys + lane * key_size, chains[lane].key, key_size);
    tile->uniform = false;
    run_tile(worker, tile, keys);
    tile->count = 0;
}

static void add_chain(struct worker *worker, struct tile *tile, size_t record) {
    if (read_chain(worker, record, &tile->chains[tile->count]) &&
        ++tile->count == worker->engine.lanes)
        run_mixed_tile(worker, tile);
}

static void run_fixed_width(struct worker *worker, struct tile *tile) {
    size_t lanes = worker->engine.lanes, stop = worker->part.stop;
    for (size_t first = worker->part.first; first < stop && !worker->error; first += lanes) {
        size_t count = min_size(lanes, stop - first);
        const uint8_t *keys;
        if (ltbulk_worker_key_rows(worker, first, count, &keys, NULL) == 0) {
            tile->count = count, tile->uniform = true;
            if (read_chain(worker, first, tile->chains))
                run_tile(worker, tile, keys);
        } else {
            tile->count = 0;
            for (size_t i = first; i < first + count; i++)
                add_chain(worker, tile, i);
            run_mixed_tile(worker, tile);
        }
    }
}

static void empty_queue(struct worker *worker, struct tile *tile, struct queues *queues,
                        size_t queue) {
    const size_t *records = queues->records + queue * worker->engine.lanes;
    for (size_t i = 0; i < queues->lengths[queue]; i++)
        add_chain(worker, tile, records[i]);
    queues->lengths[queue] = 0;
}

static void run_ragged(struct worker *worker, struct tile *tile, struct queues *queues) {
    const struct ltbulk_job job = worker->job;
    const struct chain_mode *mode = mode_of(worker);
    const size_t lanes = worker->engine.lanes;
    for (size_t i = worker->part.first; i < worker->part.stop && !worker->error; i++) {
        /* This look only picks a queue. The record is read again, and checked, when it leaves. */
        struct span data = {0}, ad = {0};
        const uint8_t *key;
        span_at(&job.data, i, &data);
        span_at(&job.ad, i, &ad);
        PREFETCH(data.bytes);
        if (key_at(&job, i, &key))
            PREFETCH(key);
        size_t queue = queue_for(mode->steps(worker, data.size, ad.size));
        queues->records[queue * lanes + queues->lengths[queue]] = i;
        if (++queues->lengths[queue] == lanes) {
            empty_queue(worker, tile, queues, queue);
            run_mixed_tile(worker, tile);
        }
    }
    for (size_t queue = QUEUES; queue--;)
        empty_queue(worker, tile, queues, queue);
    run_mixed_tile(worker, tile);
}

static bool is_ragged(const struct ltbulk_job *job) { return job->data.offsets || job->ad.offsets; }

/* Queues would only delay a part that fits in one tile. */
static bool needs_queues(const struct worker *worker) {
    return is_ragged(&worker->job) && worker->part.stop - worker->part.first > worker->engine.lanes;
}

struct chains {
    struct tile tile;
    struct queues queues;
};

static void *lay_out(const struct worker *worker, struct scratch *scratch) {
    const struct engine *engine = &worker->engine;
    size_t lanes = min_size(engine->lanes, worker->part.stop - worker->part.first);
    struct chains layout = {0}, *chains = scratch_take(scratch, sizeof *chains);
    layout.tile.chains = scratch_take(scratch, lanes * sizeof(struct chain));
    layout.tile.masks = scratch_take(scratch, engine->wide->shares * lanes * engine->block_size);
    if (needs_queues(worker))
        layout.queues.records = scratch_take(scratch, QUEUES * lanes * sizeof(size_t));
    if (chains)
        *chains = layout;
    return chains;
}

static void run_chains(struct worker *worker) {
    struct chains *chains = worker->workspace;
    if (needs_queues(worker)) {
        run_ragged(worker, &chains->tile, &chains->queues);
    } else if (is_ragged(&worker->job)) {
        for (size_t i = worker->part.first; i < worker->part.stop; i++)
            add_chain(worker, &chains->tile, i);
        run_mixed_tile(worker, &chains->tile);
    } else {
        run_fixed_width(worker, &chains->tile);
    }
}

const struct walk ltbulk_chain_walk = {lay_out, run_chains};
