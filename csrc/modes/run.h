/* Checking a job against its mode, and running it. CFFI reads this file: plain declarations only.
 */
#ifndef LTBULK_RUN_H
#define LTBULK_RUN_H

#include "../base/job.h"

/* Whether the cipher is offered with so many shares, and was built so. */
bool ltbulk_can_mask(size_t cipher, size_t shares);

/* The room that the result of a `size`-byte record needs, or -1 if no record can have that size. */
int64_t ltbulk_result_size(const struct ltbulk_job *job, size_t size);

/* Whether threads may share the blocks of one record. */
bool ltbulk_can_slice(const struct ltbulk_job *job);

/* The three stages of a job. Each returns the number of failed records it met, or an error.
 *
 * Plan: finds bad lengths and unknown keys, and fills in out.offsets if there are any. Writes no
 * bytes, and needs none. It can be skipped when `out` has a fixed width.
 * Run: does the work. A failed record's result is zeros. It may pass over the failures that the
 * plan found.
 * Pack: removes padding and failed records from out.bytes and out.offsets.
 *
 * Between the stages, `out` and `status` belong to the job: nothing else may change them. */
int64_t ltbulk_plan(const struct ltbulk_job *job);
int64_t ltbulk_run(const struct ltbulk_job *job, const struct ltbulk_part *part);
int64_t ltbulk_pack(const struct ltbulk_job *job);

#endif
