/* All that Python calls. This is not a public interface. CFFI reads it: plain declarations only.
 *
 * Any thread may call any of these at any time, and another thread may be changing the input
 * buffers: the result is then garbage, but no access leaves a buffer. */
#ifndef LTBULK_H
#define LTBULK_H

#include "columns/index.h"
#include "base/job.h"
#include "protocols/lorawan.h"
#include "columns/text.h"

struct ltbulk_cipher {
    const char *name;
    size_t key_size, block_size;
    /* LTBULK_SINGLE_BLOCK for a block cipher. An authenticated cipher has a mode of its own. */
    enum ltbulk_mode mode;
    size_t kernel; /* its place in a back end's table */
};

/* Both lists end with NULL. Back ends come fastest first, whether or not this CPU can run them. */
const struct ltbulk_cipher *ltbulk_cipher(size_t place);
const char *ltbulk_backend_name(size_t place);
bool ltbulk_backend_usable(size_t place);

/* The blocks in a tile, and how many at most go to the narrow kernel instead. 0 if not usable. */
size_t ltbulk_lanes(size_t backend, size_t cipher);
size_t ltbulk_narrow_limit(size_t backend, size_t cipher);

/* Whether the cipher is offered with so many shares, and was built so. */
bool ltbulk_can_mask(size_t cipher, size_t shares);

/* The generator of masks alone: `steps` times 16 words, each of a bit for every masked lane.
 * Returns the size of a word in bytes, and writes nothing unless `out` has room for them all. */
size_t ltbulk_generate(size_t backend, uint8_t *out, size_t size, const uint8_t *seed,
                       uint64_t first, size_t steps);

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

/* Runs a whole job on single blocks, with one key or a key for each, in one call. It is
 * LTBULK_BAD_JOB if the sizes do not fit, or if `out` overlaps anything and is not `data`. */
int64_t ltbulk_run_blocks(size_t backend, size_t cipher, bool decrypt, uint8_t *out,
                          size_t out_size, uint8_t *data, size_t data_size, uint8_t *keys,
                          size_t keys_size);

#endif
