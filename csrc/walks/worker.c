#include "worker.h"

void ltbulk_worker_fail(struct worker *worker, size_t record, enum ltbulk_status status) {
    /* Threads that share a record all meet its failure, and only the first reports it. */
    if (worker->part.slice != 0)
        return;
    struct span out;
    if (span_at(&worker->job.out, record, &out) && out.size)
        memset(out.bytes, 0, out.size);
    if (worker->job.status)
        worker->job.status[record] = (uint8_t)status;
    worker->failures++;
}

/* Fetching scattered keys takes longer than the kernel runs. So this loop already prefetches the
 * first half of the next tile's keys, and leaves the rest to the kernel. */
INLINE size_t gather_keys(struct worker *worker, size_t first, size_t count, size_t key_size) {
    const struct ltbulk_job *job = &worker->job;
    struct lookahead *ahead = &worker->engine.ahead;
    uint8_t *rows = worker->engine.keys;
    size_t *unknown = worker->unknown;
    const uintptr_t *lines = ahead->lines;
    const size_t fetches = min_size(count, (size_t)(ahead->lines_end - lines));
    ahead->lines += fetches / 2;
    const struct ltbulk_column table = job->keys;
    const size_t known = job->key_count;
    size_t failures = 0;
    EACH_KEY_INDEX(job, first, count, {
        if (i < fetches)
            PREFETCH((const void *)(lines[i / 2] + (i % 2 ? key_size - 1 : 0)));
        if (UNLIKELY(row >= known))
            unknown[failures++] = first + i;
        else
            copy_key(rows + i * key_size, fixed_row(&table, (size_t)row), key_size);
    });
    return failures;
}

size_t ltbulk_worker_key_rows(struct worker *worker, size_t first, size_t count,
                              const uint8_t **rows) {
    const struct ltbulk_job *job = &worker->job;
    uint8_t *gathered = worker->engine.keys;
    size_t size = worker->engine.key_size;
    *rows = gathered;
    if (job->key_index && size == 16)
        return gather_keys(worker, first, count, 16);
    if (job->key_index && size == 10)
        return gather_keys(worker, first, count, 10);
    if (job->key_index)
        return gather_keys(worker, first, count, size);
    if (count == worker->engine.lanes || has_one_key(job))
        *rows = fixed_row(&job->keys, first);
    else
        memcpy(gathered, fixed_row(&job->keys, first), count * size);
    return 0;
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
    EACH_KEY_INDEX(&job, first, count, lines[i] = row_address(&job.keys, (size_t)row));
    ahead->lines_end = lines + count;
    /* The indices themselves are needed a tile sooner than their keys. */
    ahead->keys = (uintptr_t)job.key_index + (first + count) * job.key_index_size;
}
