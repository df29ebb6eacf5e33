#include "layout.h"
#include "pkcs7.h"
#include "records.h"

static int64_t find_unknown_keys(const struct ltbulk_job *job) {
    const size_t count = job->count, known = job->key_count;
    uint8_t *status = job->status;
    int64_t failures = 0;
    EACH_KEY_INDEX(job, 0, count, {
        if (UNLIKELY(row >= known)) {
            failures++;
            if (status)
                status[i] = LTBULK_UNKNOWN_KEY;
        }
    });
    return failures;
}

int64_t ltbulk_plan_results(const struct ltbulk_job *job, size_t block_size) {
    int64_t failures = job->key_index ? find_unknown_keys(job) : 0;
    if (!job->out.offsets)
        return failures;

    const struct size_rule rule = size_rule_of(job, block_size);
    const struct ltbulk_column data = job->data;
    uint8_t *status = job->status;
    int64_t *offsets = job->out.offsets;
    uint64_t start = offset_at(&data, 0), total = 0;
    offsets[0] = 0;
    for (size_t i = 0, count = job->count; i < count; i++) {
        uint64_t stop = offset_at(&data, i + 1);
        if (UNLIKELY(start > stop || stop > data.size))
            return LTBULK_BAD_OFFSETS;
        size_t size = (size_t)(stop - start);
        if (UNLIKELY(!size_allowed(&rule, size)) && status[i] == LTBULK_OK)
            status[i] = LTBULK_BAD_LENGTH, failures++;
        if (!UNLIKELY(status[i] != LTBULK_OK))
            total += result_size(&rule, size);
        offsets[i + 1] = (int64_t)total;
        start = stop;
    }
    return failures;
}

enum { PACK_BURST = 64 };

int64_t ltbulk_pack_results(const struct ltbulk_job *given, size_t block_size) {
    const struct ltbulk_job job = *given;
    const bool unpad = job.padded && job.decrypt;
    uint8_t *bytes = job.out.bytes;
    int64_t *offsets = job.out.offsets, failures = 0;
    size_t from = 0, to = 0;
    for (size_t i = 0; i < job.count; i++) {
        uint64_t stop = (uint64_t)offsets[i + 1];
        if (stop < from || stop > job.out.size)
            return LTBULK_BAD_OFFSETS;
        size_t size = (size_t)stop - from;
        if (unpad && job.status[i] == LTBULK_OK && size >= block_size) {
            const uint8_t *last = bytes + stop - block_size;
            size_t padding =
                block_size == 8 ? pkcs7_padding_size(last, 8) : pkcs7_padding_size(last, 16);
            if (UNLIKELY(!padding))
                job.status[i] = LTBULK_BAD_PADDING;
            size -= padding;
        }
        if (UNLIKELY(job.status[i] != LTBULK_OK))
            size = 0, failures++;
        /* A move of a fixed size has no branch to mispredict, once there is a gap to spill into. */
        if (size <= PACK_BURST && from - to >= PACK_BURST && job.out.size - from >= PACK_BURST)
            memcpy(bytes + to, bytes + from, PACK_BURST);
        else if (from != to)
            memmove(bytes + to, bytes + from, size);
        offsets[i] = (int64_t)to;
        from = (size_t)stop, to += size;
    }
    offsets[job.count] = (int64_t)to;
    /* The rest of the buffer may hold bytes of failed records. */
    memset(bytes + to, 0, job.out.size - to);
    return failures;
}
