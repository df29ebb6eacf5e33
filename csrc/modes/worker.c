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

/* Hints are integers, not pointers: they may lie outside any buffer, and need no checks. */
static void hint_range(struct engine *engine, uintptr_t start, size_t size) {
    size_t lines = (start % CACHE_LINE + size + CACHE_LINE - 1) / CACHE_LINE;
    size_t count = min_size(lines, engine->hint_capacity - engine->hint_count);
    uintptr_t *hints = engine->hints + engine->hint_count;
    for (size_t i = 0; i < count; i++)
        hints[i] = start + i * CACHE_LINE;
    engine->hint_count += count;
}

void ltbulk_worker_hint_bytes(struct worker *worker, const void *bytes, size_t size) {
    hint_range(&worker->engine, (uintptr_t)bytes, size);
}

static size_t records_left(const struct worker *worker, size_t first, size_t count) {
    return first < worker->part.stop ? min_size(count, worker->part.stop - first) : 0;
}

void ltbulk_worker_hint(struct worker *worker, const struct ltbulk_column *column, size_t first,
                        size_t count) {
    count = records_left(worker, first, count);
    if (!count)
        return;
    if (column->offsets) {
        uint64_t start = offset_at(column, first), stop = offset_at(column, first + count);
        hint_range(&worker->engine, (uintptr_t)column->bytes + (uintptr_t)start,
                   (size_t)(stop - start));
    } else if (column->stride) {
        hint_range(&worker->engine, (uintptr_t)fixed_row(column, first), count * column->stride);
    }
}

void ltbulk_worker_hint_keys(struct worker *worker, size_t first, size_t count) {
    const struct ltbulk_job job = worker->job;
    struct engine *engine = &worker->engine;
    if (!job.key_index) {
        ltbulk_worker_hint(worker, &job.keys, first, count);
        return;
    }
    count =
        records_left(worker, first, min_size(count, engine->hint_capacity - engine->hint_count));
    uintptr_t *hints = engine->hints + engine->hint_count;
    for (size_t i = 0; i < count; i++)
        hints[i] =
            (uintptr_t)job.keys.bytes + (uintptr_t)key_index_at(&job, first + i) * job.keys.stride;
    engine->hint_count += count;
    /* The indices themselves are needed a tile sooner than their keys. */
    hint_range(engine, (uintptr_t)job.key_index + (first + count) * job.key_index_size,
               count * job.key_index_size);
}
