/* Finding a record's key, input and output, and deciding whether it can be processed.
 *
 * Another thread may be changing the key index. Each entry is read once, through a volatile
 * pointer, and only that copy is checked and used. */
#ifndef LTBULK_RECORDS_H
#define LTBULK_RECORDS_H

#include "../base/bytes.h"
#include "../base/column.h"
#include "../base/kernel.h"

/* The sizes that a job's records may have, and the size of the result for each. */
struct size_rule {
    size_t least, most;
    size_t zero_bits;   /* must be clear in a size */
    size_t keep, added; /* the result has (size & keep) + added bytes, where `added` may wrap */
};

/* The `most` of a mode with no limit of its own. A result with a tag or padding still fits. */
#define ANY_SIZE (SIZE_MAX / 2 - MAX_BLOCK_SIZE)

INLINE bool size_allowed(const struct size_rule *rule, size_t size) {
    return size - rule->least <= rule->most - rule->least && !(size & rule->zero_bits);
}

INLINE size_t result_size(const struct size_rule *rule, size_t size) {
    return (size & rule->keep) + rule->added;
}

INLINE uint64_t index_at(const volatile void *index, size_t size, bool swapped, size_t i) {
    uint64_t row = size == 8   ? ((const volatile uint64_t *)index)[i]
                   : size == 4 ? ((const volatile uint32_t *)index)[i]
                   : size == 2 ? ((const volatile uint16_t *)index)[i]
                               : ((const volatile uint8_t *)index)[i];
    return UNLIKELY(swapped) ? reverse_bytes64(row) >> (64 - 8 * size) : row;
}

/* Runs `statement` with `i` from 0 to count, and `row` as the key index of record first + i. The
 * usual kinds of index get loops of their own, which are several times shorter. */
#define EACH_KEY_INDEX(job, first, count, statement)                                               \
    do {                                                                                           \
        const void *index = (job)->key_index;                                                      \
        const size_t index_size = (job)->key_index_size;                                           \
        const bool swapped = (job)->key_index_swapped;                                             \
        if (index_size == 8 && !swapped)                                                           \
            KEY_INDEX_LOOP(8, false, first, count, statement)                                      \
        else if (index_size == 4 && !swapped)                                                      \
            KEY_INDEX_LOOP(4, false, first, count, statement)                                      \
        else                                                                                       \
            KEY_INDEX_LOOP(index_size, swapped, first, count, statement)                           \
    } while (0)
#define KEY_INDEX_LOOP(size, swap, first, count, statement)                                        \
    FOR_BY_FOURS (size_t i = 0; i < (count); i++) {                                                \
        uint64_t row = index_at(index, size, swap, (first) + i);                                   \
        statement;                                                                                 \
    }

/* False if the key is unknown. */
INLINE bool key_at(const struct ltbulk_job *job, size_t i, const uint8_t **key) {
    uint64_t row = i;
    if (job->key_index) {
        row = index_at(job->key_index, job->key_index_size, job->key_index_swapped, i);
        if (UNLIKELY(row >= job->key_count))
            return false;
    }
    *key = fixed_row(&job->keys, (size_t)row);
    return true;
}

INLINE bool has_one_key(const struct ltbulk_job *job) { return job->keys.stride == 0; }

#endif
