/* Reading a column of byte strings.
 *
 * Another thread may be changing the offsets. Each is read once, through a volatile pointer, and
 * only that copy is checked and used. */
#ifndef LTBULK_COLUMN_H
#define LTBULK_COLUMN_H

#include "compiler.h"
#include "job.h"

/* Ragged columns are checked record by record, as they are read. */
INLINE bool column_holds(const struct ltbulk_column *column, size_t count) {
    if (column->offsets || !count || !column->width)
        return column->offsets || !count || !column->stride;
    if (column->stride == 0)
        return column->width <= column->size;
    return column->width <= min_size(column->stride, column->size) &&
           count - 1 <= (column->size - column->width) / column->stride;
}

struct span {
    uint8_t *bytes;
    size_t size;
};

INLINE uint64_t offset_at(const struct ltbulk_column *column, size_t i) {
    return (uint64_t)((const volatile int64_t *)column->offsets)[i];
}

INLINE uint8_t *fixed_row(const struct ltbulk_column *column, size_t i) {
    return column->bytes + i * column->stride;
}

/* False if the offsets run backwards or past the end. */
INLINE bool span_at(const struct ltbulk_column *column, size_t i, struct span *span) {
    if (!column->offsets) {
        *span = (struct span){fixed_row(column, i), column->width};
        return true;
    }
    uint64_t start = offset_at(column, i), stop = offset_at(column, i + 1);
    if (UNLIKELY(start > stop || stop > column->size))
        return false;
    *span = (struct span){column->bytes + start, (size_t)(stop - start)};
    return true;
}

#endif
