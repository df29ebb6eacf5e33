/* One thread's state while it runs a part of a job, and what every mode does with it. */
#ifndef LTBULK_WORKER_H
#define LTBULK_WORKER_H

#include "engine.h"
#include "records.h"

struct worker {
    struct ltbulk_job job;
    struct ltbulk_part part;
    struct size_rule rule;
    struct engine engine;
    void *workspace; /* the mode's own scratch */
    size_t failures;
    enum ltbulk_error error; /* 0 until something ends the work */
};

/* How a mode walks through a part's records. */
struct walk {
    void *(*lay_out)(const struct worker *worker, struct scratch *scratch); /* its workspace */
    void (*run)(struct worker *worker);
};

extern const struct walk ltbulk_block_walk, ltbulk_stream_walk, ltbulk_chain_walk;

/* Notes the status and clears the record's result. */
void ltbulk_worker_fail(struct worker *worker, size_t record, enum ltbulk_status status);

/* Finds a tile of key rows for records [first, first + count), unless the job has one key. Returns
 * how many keys are unknown, and lists their records in `unknown`, if that is given. */
size_t ltbulk_worker_key_rows(struct worker *worker, size_t first, size_t count,
                              const uint8_t **rows, size_t *unknown);

/* Has the next run fetch the keys of `count` records from `first` on, as far as the part goes. */
void ltbulk_worker_hint_keys(struct worker *worker, size_t first, size_t count);

/* Where a record of a fixed-width column would be, even one past the end. */
INLINE uintptr_t row_address(const struct ltbulk_column *column, size_t i) {
    return (uintptr_t)column->bytes + i * column->stride;
}

enum { RUNS_BETWEEN_POLLS = 1 << 16 };

/* Call this between tiles. */
INLINE bool worker_may_go_on(struct worker *worker) {
    if (UNLIKELY(worker->engine.runs >= RUNS_BETWEEN_POLLS)) {
        worker->engine.runs = 0;
        if (worker->part.poll && worker->part.poll(worker->part.poll_argument))
            worker->error = LTBULK_INTERRUPTED;
    }
    return !worker->error;
}

struct record {
    const uint8_t *key;
    struct span data, out;
};

/* False if the record has failed, or the whole job has. `job` is the worker's, or a copy that the
 * compiler can keep in registers. */
INLINE bool worker_read(struct worker *worker, const struct ltbulk_job *job, size_t i,
                        struct record *record) {
    if (UNLIKELY(!span_at(&job->data, i, &record->data) || !span_at(&job->out, i, &record->out))) {
        worker->error = LTBULK_BAD_OFFSETS;
        return false;
    }
    if (UNLIKELY(!key_at(job, i, &record->key))) {
        ltbulk_worker_fail(worker, i, LTBULK_UNKNOWN_KEY);
        return false;
    }
    /* The sizes can disagree only if the input has changed since the plan. */
    if (UNLIKELY(!size_allowed(&worker->rule, record->data.size) ||
                 record->out.size != result_size(&worker->rule, record->data.size))) {
        ltbulk_worker_fail(worker, i, LTBULK_BAD_LENGTH);
        return false;
    }
    return true;
}

#endif
