/* The entry points: they check a job as a whole, and hand it to a mode and a back end. */
#include "ltbulk.h"
#include "backends/backends.h"
#include "masking/masker.h"
#include "walks/layout.h"
#include "walks/worker.h"

#define BLOCK_CIPHER(name, key_size, block_size)                                                   \
    {#name, key_size, block_size, LTBULK_SINGLE_BLOCK, CIPHER_##name},
#define AUTHENTICATED_CIPHER(name, mode, under) {name, 16, 16, mode, CIPHER_##under},
static const struct ltbulk_cipher ciphers[] = {BLOCK_CIPHERS(BLOCK_CIPHER)
                                                   AUTHENTICATED_CIPHERS(AUTHENTICATED_CIPHER)};

#define BACKEND(name, level) {#name, level, &ltbulk_##name},
static const struct {
    const char *name;
    unsigned level;
    const struct backend *table;
} backends[] = {BACKENDS(BACKEND)};

const struct ltbulk_cipher *ltbulk_cipher(size_t place) {
    return place < COUNT_OF(ciphers) ? &ciphers[place] : NULL;
}

const char *ltbulk_backend_name(size_t place) {
    return place < COUNT_OF(backends) ? backends[place].name : NULL;
}

bool ltbulk_backend_usable(size_t place) {
    return place < COUNT_OF(backends) &&
           (ltbulk_cpu_levels() & backends[place].level) == backends[place].level;
}

static const struct kernel *kernel_for(size_t backend, size_t cipher) {
    if (!ltbulk_backend_usable(backend) || !ltbulk_cipher(cipher))
        return NULL;
    return backends[backend].table->kernels[ciphers[cipher].kernel];
}

size_t ltbulk_lanes(size_t backend, size_t cipher) {
    const struct kernel *kernel = kernel_for(backend, cipher);
    return kernel ? kernel->lanes : 0;
}

size_t ltbulk_narrow_limit(size_t backend, size_t cipher) {
    const struct kernel *kernel = kernel_for(backend, cipher);
    return kernel ? kernel->narrow_limit : 0;
}

static enum gadget_kind gadgets_for(const struct ltbulk_cipher *cipher) {
    return cipher->kernel == CIPHER_aes128 ? GADGETS_PARALLEL : GADGETS_ISW;
}

bool ltbulk_can_mask(size_t place, size_t shares) {
    const struct ltbulk_cipher *cipher = ltbulk_cipher(place);
    if (!cipher || !ltbulk_portable.masker || ltbulk_portable.kernels[cipher->kernel]->permute)
        return false;
    return gadgets_for(cipher) == GADGETS_PARALLEL ? shares == 4 || shares == 8
                                                   : shares >= 2 && shares <= LTBULK_MOST_SHARES;
}

size_t ltbulk_generate(size_t backend, uint8_t *out, size_t size, const uint8_t *seed,
                       uint64_t first, size_t steps) {
    const struct masker *masker =
        ltbulk_backend_usable(backend) ? backends[backend].table->masker : NULL;
    if (masker && steps <= size / (16 * masker->word_size))
        masker->generate(out, seed, first, steps);
    return masker ? masker->word_size : 0;
}

static bool options_valid(const struct ltbulk_job *job) {
    const struct ltbulk_cipher *cipher = ltbulk_cipher(job->cipher);
    if (!cipher || (unsigned)job->mode >= LTBULK_MODE_COUNT)
        return false;
    if (job->shares > 1 && !ltbulk_can_mask(job->cipher, job->shares))
        return false;
    if (job->padded && job->mode != LTBULK_ECB && job->mode != LTBULK_CBC)
        return false;
    size_t block_size = cipher->block_size;
    if (cipher->mode != LTBULK_SINGLE_BLOCK || job->mode >= LTBULK_COFB)
        return job->mode == cipher->mode && !job->key_order && !job->data_order && !job->out_order;
    if (job->mode == LTBULK_CTR)
        return job->counter_size - 1 < block_size &&
               job->counter_offset <= block_size - job->counter_size;
    return job->mode != LTBULK_CMAC || job->tag_size - 1 < block_size;
}

static bool rows_valid(const struct ltbulk_column *column, size_t count, size_t width) {
    return !column->offsets && column->width == width && column_holds(column, count);
}

static bool inputs_valid(const struct ltbulk_job *job) {
    if (!options_valid(job))
        return false;
    const struct ltbulk_cipher *cipher = &ciphers[job->cipher];
    bool has_iv = job->mode == LTBULK_CBC || job->mode == LTBULK_CTR || job->mode == cipher->mode;
    size_t iv_size = has_iv && job->mode != LTBULK_SINGLE_BLOCK ? cipher->block_size : 0;
    size_t index_size = job->key_index_size;
    if (job->key_index && index_size != 1 && index_size != 2 && index_size != 4 && index_size != 8)
        return false;
    bool split = job->shares > 1 && job->keys.width != cipher->key_size;
    size_t key_size = cipher->key_size * (split ? job->shares : 1);
    return rows_valid(&job->keys, job->key_index ? job->key_count : job->count, key_size) &&
           rows_valid(&job->iv, job->count, iv_size) && column_holds(&job->data, job->count) &&
           (job->data.offsets || job->data.stride == job->data.width) &&
           column_holds(&job->ad, job->count) && column_holds(&job->tags, job->count);
}

static bool room_for_results(const struct ltbulk_job *job) {
    return (uint64_t)job->out.offsets[job->count] <= job->out.size;
}

static bool output_valid(const struct ltbulk_job *job) {
    if (job->out.offsets)
        return job->data.offsets && job->mode != LTBULK_CMAC && room_for_results(job);
    if (job->data.offsets && job->mode != LTBULK_CMAC)
        return false;
    int64_t width = ltbulk_result_size(job, job->data.offsets ? 0 : job->data.width);
    return width >= 0 && rows_valid(&job->out, job->count, (size_t)width) &&
           job->out.stride == job->out.width;
}

/* Gives absent columns an address, since even adding 0 to a null pointer is undefined. */
static struct ltbulk_job completed(const struct ltbulk_job *given) {
    static uint8_t nothing[1];
    struct ltbulk_job job = *given;
    struct ltbulk_column *columns[] = {&job.data, &job.out, &job.keys, &job.iv, &job.ad, &job.tags};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (!columns[i]->bytes)
            columns[i]->bytes = nothing, columns[i]->size = 0;
    return job;
}

int64_t ltbulk_result_size(const struct ltbulk_job *job, size_t size) {
    if (!options_valid(job))
        return -1;
    struct size_rule rule = size_rule_of(job, ciphers[job->cipher].block_size);
    return size_allowed(&rule, size) ? (int64_t)result_size(&rule, size) : -1;
}

static const struct walk *walk_for(const struct ltbulk_job *job) {
    if (job->mode == LTBULK_SINGLE_BLOCK && !job->data.offsets)
        return &ltbulk_block_walk;
    bool independent = job->mode == LTBULK_SINGLE_BLOCK || job->mode == LTBULK_ECB ||
                       job->mode == LTBULK_CTR || (job->mode == LTBULK_CBC && job->decrypt);
    return independent ? &ltbulk_stream_walk : &ltbulk_chain_walk;
}

bool ltbulk_can_slice(const struct ltbulk_job *job) {
    /* In place, one CBC slice would overwrite the block that the next one starts from. */
    bool overwrites = job->mode == LTBULK_CBC && job->out.bytes == job->data.bytes;
    return walk_for(job) == &ltbulk_stream_walk && !overwrites;
}

int64_t ltbulk_plan(const struct ltbulk_job *given) {
    struct ltbulk_job job = completed(given);
    if (!inputs_valid(&job) || (job.out.offsets && (!job.data.offsets || !job.status)))
        return LTBULK_BAD_JOB;
    return ltbulk_plan_results(&job, ciphers[job.cipher].block_size);
}

int64_t ltbulk_pack(const struct ltbulk_job *given) {
    struct ltbulk_job job = completed(given);
    if (!options_valid(&job) || !job.out.offsets || !job.status || !room_for_results(&job))
        return LTBULK_BAD_JOB;
    int64_t result = ltbulk_pack_results(&job, ciphers[job.cipher].block_size);
    wipe_stack();
    return result;
}

/* Not inlined, so that all the stack it uses lies where wipe_stack will reach. */
static NOINLINE int64_t run_part(const struct ltbulk_job *job, const struct ltbulk_part *part,
                                 const struct kernel *kernel, const struct masking *masking) {
    const struct ltbulk_cipher *cipher = &ciphers[job->cipher];
    const struct walk *walk = walk_for(job);
    struct worker worker = {
        .job = *job,
        .part = *part,
        .rule = size_rule_of(job, cipher->block_size),
        .engine = {.wide = kernel,
                   .key_size = job->keys.width,
                   .key_shares = job->keys.width / cipher->key_size,
                   .block_size = cipher->block_size,
                   .key_order = job->key_order,
                   .in_order = job->data_order,
                   .out_order = job->out_order},
    };
    struct scratch scratch = {0};
    for (int pass = 0; pass < 2; pass++) {
        if (pass && !scratch_allocate(&scratch))
            return LTBULK_NO_MEMORY;
        ltbulk_engine_lay_out(&worker.engine, &scratch);
        if (job->key_index)
            worker.unknown = scratch_take(&scratch, kernel->lanes * sizeof *worker.unknown);
        if (walk->lay_out)
            worker.workspace = walk->lay_out(&worker, &scratch);
    }
    if (masking)
        backends[job->backend].table->masker->start(worker.engine.context, masking);
    walk->run(&worker);
    scratch_release(&scratch);
    return worker.error ? worker.error : (int64_t)worker.failures;
}

static int64_t run_masked_part(const struct ltbulk_job *job, const struct ltbulk_part *part) {
    const struct ltbulk_cipher *cipher = &ciphers[job->cipher];
    bool inverse = job->decrypt && (job->mode == LTBULK_SINGLE_BLOCK || job->mode == LTBULK_ECB ||
                                    job->mode == LTBULK_CBC);
    if (!part->seed)
        return LTBULK_BAD_JOB;
    struct circuit *circuit = ltbulk_record_circuit(cipher->kernel, inverse);
    if (!circuit)
        return LTBULK_NO_MEMORY;
    const struct masking masking = {circuit, job->shares, gadgets_for(cipher), part->seed};
    const struct kernel kernel = backends[job->backend].table->masker->kernel(&masking);
    int64_t result = run_part(job, part, &kernel, &masking);
    free(circuit);
    return result;
}

int64_t ltbulk_run(const struct ltbulk_job *given, const struct ltbulk_part *part) {
    struct ltbulk_job job = completed(given);
    const struct kernel *kernel = kernel_for(job.backend, job.cipher);
    if (!kernel || !inputs_valid(&job) || !output_valid(&job) || part->first > part->stop ||
        part->stop > job.count || part->slice >= part->slices ||
        (part->slices > 1 && !ltbulk_can_slice(&job)))
        return LTBULK_BAD_JOB;
    int64_t result =
        job.shares > 1 ? run_masked_part(&job, part) : run_part(&job, part, kernel, NULL);
    wipe_stack();
    return result;
}

static bool overlap(const struct ltbulk_column *a, const struct ltbulk_column *b) {
    uintptr_t first = (uintptr_t)a->bytes, second = (uintptr_t)b->bytes;
    return first < second + b->size && second < first + a->size;
}

int64_t ltbulk_run_blocks(size_t backend, size_t cipher, bool decrypt, uint8_t *out,
                          size_t out_size, uint8_t *data, size_t data_size, uint8_t *keys,
                          size_t keys_size) {
    if (!ltbulk_cipher(cipher))
        return LTBULK_BAD_JOB;
    size_t block_size = ciphers[cipher].block_size, key_size = ciphers[cipher].key_size;
    struct ltbulk_job job = {
        .backend = backend,
        .cipher = cipher,
        .decrypt = decrypt,
        .count = data_size / block_size,
        .data = {data, data_size, NULL, block_size, block_size},
        .out = {out, out_size, NULL, block_size, block_size},
        .keys = {keys, keys_size, NULL, key_size, keys_size == key_size ? 0 : key_size},
    };
    if ((out != data && overlap(&job.out, &job.data)) || overlap(&job.out, &job.keys))
        return LTBULK_BAD_JOB;
    return ltbulk_run(&job, &(struct ltbulk_part){.stop = job.count, .slices = 1});
}
