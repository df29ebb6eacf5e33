/* Open addressing with linear probing. Nearly every probe misses the cache, so ids go through in
 * batches: each pass asks for the memory that the next will read. */
#include "index.h"
#include "bytes.h"
#include "column.h"

enum { BATCH = 64 };

/* One to one, so that equal hashes of single numbers mean equal numbers. */
INLINE uint64_t mix(uint64_t x, uint64_t seed) {
    x = (x ^ x >> 32) * UINT64_C(0xbf58476d1ce4e5b9) + seed;
    x = (x ^ x >> 29) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 32;
}

INLINE bool is_number(const struct ltbulk_column *column) {
    return !column->offsets && column->width == 8;
}

INLINE bool hash_is_exact(const struct ltbulk_index *index) {
    return index->column_count == 1 && is_number(index->ids);
}

INLINE uint64_t hash_bytes(uint64_t hash, struct span id, uint64_t seed) {
    uint64_t last = 0;
    hash = mix(hash ^ id.size, seed);
    if (id.size >= 8) {
        for (size_t at = 0; at + 8 < id.size; at += 8)
            hash = mix(hash ^ load64(id.bytes + at), seed);
        last = load64(id.bytes + id.size - 8);
    } else {
        for (size_t at = 0; at < id.size; at++)
            last = last << 8 | id.bytes[at];
    }
    return mix(hash ^ last, seed);
}

static bool hash_batch(const struct ltbulk_index *index, const struct ltbulk_column *ids,
                       size_t first, size_t count, uint64_t hashes[BATCH]) {
    const uint64_t seed = index->seed[1];
    for (size_t i = 0; i < count; i++)
        hashes[i] = index->seed[0];
    for (size_t c = 0; c < index->column_count; c++) {
        const struct ltbulk_column column = ids[c];
        for (size_t i = 0; i < count; i++) {
            struct span id;
            if (!span_at(&column, first + i, &id))
                return false;
            hashes[i] = is_number(&column) ? mix(hashes[i] ^ load64(id.bytes), seed)
                                           : hash_bytes(hashes[i], id, seed);
            if (c + 1 == index->column_count)
                PREFETCH(&index->slots[hashes[i] & (index->slot_count - 1)]);
        }
    }
    return true;
}

static bool same_id(const struct ltbulk_index *index, size_t row, const struct ltbulk_column *ids,
                    size_t i) {
    for (size_t c = 0; c < index->column_count; c++) {
        struct span listed, wanted;
        if (!span_at(&index->ids[c], row, &listed) || !span_at(&ids[c], i, &wanted) ||
            listed.size != wanted.size ||
            (listed.size && memcmp(listed.bytes, wanted.bytes, listed.size)))
            return false;
    }
    return true;
}

/* The first slot from `at` on that is empty or has this hash. */
INLINE size_t probe(const struct ltbulk_index *index, uint64_t hash, size_t at) {
    for (;; at++) {
        at &= index->slot_count - 1;
        if (index->slots[at].hash == hash || !index->slots[at].row)
            return at;
    }
}

/* The slot that has id i, or the empty one where it belongs. */
INLINE struct ltbulk_slot *slot_of(const struct ltbulk_index *index,
                                   const struct ltbulk_column *ids, size_t i, uint64_t hash) {
    for (size_t at = (size_t)hash;; at++) {
        struct ltbulk_slot *slot = &index->slots[at = probe(index, hash, at)];
        if (!slot->row || hash_is_exact(index) || same_id(index, (size_t)slot->row - 1, ids, i))
            return slot;
    }
}

static bool columns_valid(const struct ltbulk_index *index, const struct ltbulk_column *ids,
                          size_t count) {
    for (size_t c = 0; c < index->column_count; c++)
        if (!column_holds(&ids[c], count) || is_number(&ids[c]) != is_number(&index->ids[c]))
            return false;
    return index->column_count && index->slot_count > index->count &&
           !(index->slot_count & (index->slot_count - 1));
}

int ltbulk_index_build(const struct ltbulk_index *index, int64_t *first_rows) {
    if (!columns_valid(index, index->ids, index->count))
        return LTBULK_BAD_JOB;
    for (size_t first = 0; first < index->count; first += BATCH) {
        size_t count = min_size(BATCH, index->count - first);
        uint64_t hashes[BATCH];
        if (!hash_batch(index, index->ids, first, count, hashes))
            return LTBULK_BAD_OFFSETS;
        for (size_t i = 0; i < count; i++) {
            struct ltbulk_slot *slot = slot_of(index, index->ids, first + i, hashes[i]);
            if (!slot->row)
                *slot = (struct ltbulk_slot){hashes[i], first + i + 1};
            first_rows[first + i] = (int64_t)slot->row - 1;
        }
    }
    return 0;
}

/* Asks for the listed ids that a batch will be compared with: first their offsets, then their
 * bytes. */
static void prefetch_matches(const struct ltbulk_index *index, const uint64_t hashes[BATCH],
                             size_t count) {
    size_t rows[BATCH], found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = index->slots[probe(index, hashes[i], (size_t)hashes[i])].row;
        if (row)
            rows[found++] = (size_t)row - 1;
    }
    for (size_t c = 0; c < index->column_count; c++) {
        const struct ltbulk_column column = index->ids[c];
        for (size_t i = 0; i < found && column.offsets; i++)
            PREFETCH(column.offsets + rows[i]);
        for (size_t i = 0; i < found; i++)
            PREFETCH(column.offsets ? column.bytes + column.offsets[rows[i]]
                                    : fixed_row(&column, rows[i]));
    }
}

int ltbulk_index_find(const struct ltbulk_index *given, const struct ltbulk_column *ids,
                      size_t first, size_t stop, int64_t *rows) {
    const struct ltbulk_index index = *given;
    if (!columns_valid(&index, ids, stop))
        return LTBULK_BAD_JOB;
    for (; first < stop; first += BATCH) {
        size_t count = min_size(BATCH, stop - first);
        uint64_t hashes[BATCH];
        if (!hash_batch(&index, ids, first, count, hashes))
            return LTBULK_BAD_OFFSETS;
        if (!hash_is_exact(&index))
            prefetch_matches(&index, hashes, count);
        for (size_t i = 0; i < count; i++)
            rows[first + i] = (int64_t)slot_of(&index, ids, first + i, hashes[i])->row - 1;
    }
    return 0;
}
