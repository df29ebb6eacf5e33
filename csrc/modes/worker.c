#include "worker.h"

void ltbulk_worker_fail(struct worker *worker, size_t record, enum ltbulk_status status) {
    /* Where threads share a record, the first slice speaks for all. */
    if (worker->part.slice != 0)
        return;
    struct span out;
    if (span_at(&worker->job.out, record, &out) && out.size)
        memset(out.bytes, 0, out.size);
    if (worker->job.status)
        worker->job.status[record] = (uint8_t)status;
    worker->failures++;
}

size_t ltbulk_worker_key_rows(struct worker *worker, size_t first, size_t count,
                              const uint8_t **rows, size_t *unknown) {
    const struct ltbulk_job job = worker->job;
    if (!job.key_index && (count == worker->engine.lanes || has_one_key(&job))) {
        *rows = fixed_row(&job.keys, first);
        return 0;
    }
    uint8_t *gathered = worker->engine.keys;
    size_t size = worker->engine.key_size, failures = 0;
    for (size_t lane = 0; lane < count; lane++) {
        const uint8_t *key;
        if (key_at(&job, first + lane, &key)) {
            copy_key(gathered + lane * size, key, size);
        } else {
            if (unknown)
                unknown[failures] = first + lane;
            failures++;
        }
    }
    *rows = gathered;
    return failures;
}

void ltbulk_worker_hint_keys(struct worker *worker, size_t first, size_t count) {
    const struct ltbulk_job job = worker->job;
    struct lookahead *ahead = &worker->engine.ahead;
    if (has_one_key(&job) || first >= worker->part.stop)
        return;
    if (!job.key_index) {
        ahead->keys = row_address(&job.keys, first);
        return;
    }
    count = min_size(count, worker->part.stop - first);
    uintptr_t *lines = worker->engine.lines;
    for (size_t i = 0; i < count; i++)
        lines[i] = row_address(&job.keys, (size_t)key_index_at(&job, first + i));
    ahead->lines_end = lines + count;
    /* The indices themselves are needed a tile sooner than their keys. */
    ahead->keys = (uintptr_t)job.key_index + (first + count) * job.key_index_size;
}
