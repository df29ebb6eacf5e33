/* Arrays of single blocks. They are rows already, so tiles go to the kernel where they lie. */
#include "worker.h"

static void run_blocks(struct worker *worker) {
    const struct ltbulk_job *job = &worker->job;
    struct engine *engine = &worker->engine;
    const size_t *unknown = worker->unknown;
    size_t lanes = engine->lanes, stop = worker->part.stop;

    for (size_t first = worker->part.first; first < stop && worker_may_go_on(worker);
         first += lanes) {
        size_t count = min_size(lanes, stop - first);
        const uint8_t *keys;
        ltbulk_worker_hint_keys(worker, first + lanes, lanes);
        size_t failures = ltbulk_worker_key_rows(worker, first, count, &keys);
        if (has_one_key(job))
            ltbulk_engine_load_one_key(engine, job->keys.bytes, count);
        else
            ltbulk_engine_load_keys(engine, keys, count);

        engine->ahead.blocks[0] = row_address(&job->data, first + lanes);
        engine->ahead.blocks[1] = row_address(&job->out, first);

        const uint8_t *in = fixed_row(&job->data, first);
        uint8_t *out = fixed_row(&job->out, first);
        if (count == lanes && !failures) {
            ltbulk_engine_run(engine, worker->inverse, out, in, count);
            continue;
        }
        /* A lane with an unknown key holds the key that was there before. Its result stays here. */
        size_t size = engine->block_size;
        memcpy(engine->in, in, count * size);
        ltbulk_engine_run(engine, worker->inverse, engine->out, engine->in, count);
        for (size_t i = 0; i < failures; i++) {
            memset(engine->out + (unknown[i] - first) * size, 0, size);
            ltbulk_worker_fail(worker, unknown[i], LTBULK_UNKNOWN_KEY);
        }
        memcpy(out, engine->out, count * size);
    }
}

const struct walk ltbulk_block_walk = {.run = run_blocks};
