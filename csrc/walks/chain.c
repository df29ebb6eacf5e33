/* Forms tiles of chains and steps them. See chain.h.
 *
 * A tile takes as many steps as its longest chain. So ragged records first wait in a queue for
 * their length, and a queue that can fill a tile is run. Once few chains are left in a tile, they
 * move to the narrow kernel. */
#include "chain.h"

/* A queue for each short length in steps, then one for each doubling. */
enum { EXACT_QUEUES = 16, QUEUES = 32 };

/* With fewer chains than this, the CPU's own prefetcher keeps up. */
enum { FEWEST_TO_PREFETCH = 8 };

struct queues {
    size_t lengths[QUEUES];
    size_t *records; /* [queue][lane] */
};

INLINE const struct chain_mode *mode_of(const struct worker *worker) {
    return (const struct chain_mode *)worker->walk;
}

static size_t queue_for(size_t steps) {
    if (steps < EXACT_QUEUES)
        return steps;
    size_t queue = EXACT_QUEUES;
    for (; steps >= 2 * EXACT_QUEUES && queue < QUEUES - 1; steps /= 2)
        queue++;
    return queue;
}

/* Each chain reads and writes its own stream of memory: too many for the CPU's prefetcher. On
 * entering a cache line, this has the kernel fetch every chain's next line of data; one step later,
 * its next line of result. */
static void hint_lines(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    struct engine *engine = &worker->engine;
    size_t at = step * engine->block_size, next = at - at % CACHE_LINE + CACHE_LINE, lane = 0;
    /* A result that keeps nothing of the record's size is only a tag. */
    bool results = at % CACHE_LINE == engine->block_size && worker->rule.keep;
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

/* A uniform tile's records lie side by side, so short ones are prefetched as ranges: a part at each
 * step, and at the last step the keys, IVs and data of the next tile. */
static void hint_ranges(struct worker *worker, const struct tile *tile, size_t step) {
    const struct ltbulk_job *job = &worker->job;
    struct lookahead *ahead = &worker->engine.ahead;
    const struct chain *chain = tile->chains;
    size_t first = chain->record, next = first + tile->count;
    size_t range = worker->engine.lanes * worker->engine.block_size;
    if (step + 1 == chain->steps) {
        ltbulk_worker_hint_keys(worker, next, tile->count);
        if (job->iv.stride)
            ahead->blocks[0] = row_address(&job->iv, next);
        ahead->blocks[1] = (uintptr_t)chain->data.bytes + tile->count * tile->data_stride;
    } else {
        ahead->blocks[0] = (uintptr_t)chain->data.bytes + (step + 1) * range;
        ahead->blocks[1] =
            (job->tags.stride ? row_address(&job->tags, first) : (uintptr_t)chain->out) +
            step * range;
        if (tile->ad_stride)
            ahead->keys = (uintptr_t)chain->ad.bytes + step * range;
    }
}

/* Loads the keys at the first step, and again when the chains move to the narrow kernel. */
static void load_keys(struct worker *worker, const struct tile *tile, size_t active, size_t step) {
    struct engine *engine = &worker->engine;
    if (engine->wide->permute || (step && engine_kernel_for(engine, active) == engine->kernel))
        return;
    if (has_one_key(&worker->job))
        ltbulk_engine_load_one_key(engine, worker->job.keys.bytes, active);
    else
        ltbulk_engine_load_keys(engine, tile->keys, active);
}

static void run_tile(struct worker *worker, const struct tile *tile) {
    const struct chain_mode *mode = mode_of(worker);
    struct engine *engine = &worker->engine;
    size_t active = tile->count;
    for (size_t step = 0; step < tile->chains[0].steps; step++) {
        if (!worker_may_go_on(worker))
            return;
        while (!tile->uniform && tile->chains[active - 1].steps <= step)
            active--;
        load_keys(worker, tile, active, step);
        if (active >= FEWEST_TO_PREFETCH && engine_kernel_for(engine, active) == engine->wide) {
            hint_lines(worker, tile, active, step);
            if (tile->uniform && tile->chains[0].data.size <= 2 * CACHE_LINE)
                hint_ranges(worker, tile, step);
        }
        mode->step(worker, tile, active, step);
    }
    mode->finish(worker, tile);
}

/* False if the record has failed, or has nothing to do. */
INLINE bool read_chain(struct worker *worker, size_t i, struct chain *chain) {
    const struct ltbulk_job *job = &worker->job;
    struct span out;
    if (UNLIKELY(!span_at(&job->data, i, &chain->data) || !span_at(&job->ad, i, &chain->ad) ||
                 !span_at(&job->out, i, &out))) {
        worker->error = LTBULK_BAD_OFFSETS;
        return false;
    }
    if (UNLIKELY(!key_at(job, i, &chain->key))) {
        ltbulk_worker_fail(worker, i, LTBULK_UNKNOWN_KEY);
        return false;
    }
    /* The sizes can disagree only if the input has changed since the plan. */
    if (UNLIKELY(!size_allowed(&worker->rule, chain->data.size) ||
                 out.size != result_size(&worker->rule, chain->data.size))) {
        ltbulk_worker_fail(worker, i, LTBULK_BAD_LENGTH);
        return false;
    }
    chain->record = i, chain->out = out.bytes;
    chain->steps = mode_of(worker)->steps(worker, chain->data.size, chain->ad.size);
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
    tile->uniform = false, tile->keys = keys;
    run_tile(worker, tile);
    tile->count = 0;
}

static void add_chain(struct worker *worker, struct tile *tile, size_t record) {
    if (read_chain(worker, record, &tile->chains[tile->count]) &&
        ++tile->count == worker->engine.lanes)
        run_mixed_tile(worker, tile);
}

/* Whether `count` records from `first` have one size in a column. This only picks a path. */
static bool is_even(const struct ltbulk_column *column, size_t first, size_t count) {
    if (!column->offsets)
        return true;
    const int64_t *offsets = column->offsets + first;
    uint64_t size = (uint64_t)offsets[1] - (uint64_t)offsets[0], expected = (uint64_t)offsets[1];
    for (size_t i = 2; i <= count; i++)
        if ((uint64_t)offsets[i] != (expected += size))
            return false;
    return true;
}

/* Finds how far apart the values of a uniform tile lie. False if they would leave the buffer. */
static bool find_stride(const struct ltbulk_column *column, struct span first, size_t count,
                        size_t *stride) {
    *stride = column->offsets ? first.size : column->stride;
    return !column->offsets ||
           first.size <= (size_t)(column->bytes + column->size - first.bytes) / count;
}

/* Runs consecutive records as a uniform tile, if they make one. */
static bool try_uniform_tile(struct worker *worker, struct tile *tile, size_t first, size_t count) {
    const struct ltbulk_job *job = &worker->job;
    struct chain *chain = tile->chains;
    struct span data;
    if (!is_even(&job->data, first, count) || !is_even(&job->ad, first, count) ||
        !span_at(&job->data, first, &data) || !size_allowed(&worker->rule, data.size) ||
        ltbulk_worker_key_rows(worker, first, count, &tile->keys) ||
        !read_chain(worker, first, chain))
        return false;
    struct span out = {chain->out, result_size(&worker->rule, chain->data.size)};
    if (!find_stride(&job->data, chain->data, count, &tile->data_stride) ||
        !find_stride(&job->ad, chain->ad, count, &tile->ad_stride) ||
        !find_stride(&job->out, out, count, &tile->out_stride))
        return false;
    tile->count = count, tile->uniform = true;
    run_tile(worker, tile);
    tile->count = 0;
    return true;
}

static void empty_queue(struct worker *worker, struct tile *tile, struct queues *queues,
                        size_t queue) {
    const size_t *records = queues->records + queue * worker->engine.lanes;
    for (size_t i = 0; i < queues->lengths[queue]; i++)
        add_chain(worker, tile, records[i]);
    queues->lengths[queue] = 0;
}

static void enqueue(struct worker *worker, struct tile *tile, struct queues *queues, size_t first,
                    size_t stop) {
    const struct ltbulk_job job = worker->job;
    const struct chain_mode *mode = mode_of(worker);
    const size_t lanes = worker->engine.lanes;
    for (size_t i = first; i < stop; i++) {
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
}

/* Queues are of no use to records of one size, or to a part that fits in one tile. */
static bool needs_queues(const struct worker *worker) {
    return (worker->job.data.offsets || worker->job.ad.offsets) &&
           worker->part.stop - worker->part.first > worker->engine.lanes;
}

struct chains {
    struct tile tile;
    struct queues queues;
};

void *ltbulk_chains_lay_out(const struct worker *worker, struct scratch *scratch) {
    const struct engine *engine = &worker->engine;
    size_t lanes = min_size(engine->lanes, worker->part.stop - worker->part.first);
    struct chains layout = {0}, *chains = scratch_take(scratch, sizeof *chains);
    layout.tile.chains = scratch_take(scratch, lanes * sizeof(struct chain));
    layout.tile.masks = scratch_take(scratch, engine->shares * engine->lanes * engine->block_size);
    if (needs_queues(worker))
        layout.queues.records = scratch_take(scratch, QUEUES * lanes * sizeof(size_t));
    if (chains)
        *chains = layout;
    return chains;
}

void ltbulk_chains_run(struct worker *worker) {
    struct chains *chains = worker->workspace;
    struct tile *tile = &chains->tile;
    size_t lanes = worker->engine.lanes, end = worker->part.stop;
    for (size_t first = worker->part.first; first < end && !worker->error; first += lanes) {
        size_t stop = first + min_size(lanes, end - first);
        /* A last, short tile is better shared with the chains that are still waiting. */
        bool queued = needs_queues(worker);
        if ((!queued || stop - first == lanes) &&
            try_uniform_tile(worker, tile, first, stop - first))
            continue;
        if (queued) {
            enqueue(worker, tile, &chains->queues, first, stop);
        } else {
            for (size_t i = first; i < stop; i++)
                add_chain(worker, tile, i);
            run_mixed_tile(worker, tile);
        }
    }
    if (needs_queues(worker)) {
        for (size_t queue = QUEUES; queue--;)
            empty_queue(worker, tile, &chains->queues, queue);
        run_mixed_tile(worker, tile);
    }
}
