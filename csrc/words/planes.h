/* Rows of bytes to bit planes and back, a tile of WORD_BITS rows at a time.
 *
 * Read each row as a big-endian integer: planes[i] then holds bit i of every row. Which lane a row
 * lands in is the same for all row sizes, so keys meet their blocks.
 *
 * Eight bytes of every row make a column, and a column is a 64 x 64 bit matrix in each 64-bit lane.
 * Six rounds of exchanges transpose it, in two passes of three on eight registers. Each pass mixes
 * byte shuffles with bit shifts, since CPUs run those on different units. */
#ifndef LTBULK_PLANES_H
#define LTBULK_PLANES_H

enum { ROWS_PER_WORD = WORD_SIZE / 8 };

/* The rounds commute, so one order serves both directions. */
INLINE void exchange_three(word r[8], int first, int second, int third, bool undo) {
    UNROLLED_FOR (int i = 0; i < 4; i++)
        word_exchange(&r[i], &r[i + 4], first, undo);
    UNROLLED_FOR (int i = 0; i < 4; i++)
        word_exchange(&r[i / 2 * 4 + i % 2], &r[i / 2 * 4 + i % 2 + 2], second, undo);
    UNROLLED_FOR (int i = 0; i < 4; i++)
        word_exchange(&r[2 * i], &r[2 * i + 1], third, undo);
}

/* Where register i of a pass goes, given the number of its group. Lanes are little-endian and rows
 * big-endian, so the three bits that select the byte (32, 16 and 8) are inverted. */
INLINE int outer_plane(int group, int i, int pitch) {
    return (3 - i / 2) * pitch + 2 * group + i % 2;
}
INLINE int inner_plane(int i) { return 2 * (i ^ 4); }

/* The pass next to the planes, in place, on `runs` runs of 16 planes that start `pitch` apart. */
static NOINLINE MAYBE_UNUSED void exchange_inner(word *planes, int runs, int pitch) {
    for (; runs; runs--, planes += pitch) {
        UNROLLED_FOR (int odd = 0; odd < 2; odd++) {
            word r[8];
            UNROLLED_FOR (int i = 0; i < 8; i++)
                r[i] = planes[inner_plane(i) + odd];
            exchange_three(r, 8, 4, 2, false);
            UNROLLED_FOR (int i = 0; i < 8; i++)
                planes[inner_plane(i) + odd] = r[i];
        }
    }
}

/* A column makes four runs of 16 planes, of which this keeps the lowest `runs`. */
INLINE void planes_from_column(word *planes, int runs, int pitch, const uint8_t *rows, int size,
                               int at) {
    for (int group = 0; group < 8; group++) {
        word r[8];
        UNROLLED_FOR (int i = 0; i < 8; i++)
            r[i] = word_load_column(rows + (8 * group + i) * ROWS_PER_WORD * size, size, at);
        exchange_three(r, 32, 16, 1, false);
        UNROLLED_FOR (int i = 0; i < 8; i++)
            if (outer_plane(0, i, pitch) < runs * pitch)
                planes[outer_plane(group, i, pitch)] = r[i];
    }
    exchange_inner(planes, runs, pitch);
}

static NOINLINE MAYBE_UNUSED void planes_from_rows8(word planes[64], const uint8_t *rows) {
    planes_from_column(planes, 4, 16, rows, 8, 0);
}

static NOINLINE MAYBE_UNUSED void planes_from_rows10(word planes[80], const uint8_t *rows) {
    planes_from_column(planes + 16, 4, 16, rows, 10, 0);
    planes_from_column(planes, 1, 16, rows, 10, 2);
}

static NOINLINE MAYBE_UNUSED void planes_from_rows16(word planes[128], const uint8_t *rows) {
    planes_from_column(planes + 64, 4, 16, rows, 16, 0);
    planes_from_column(planes, 4, 16, rows, 16, 8);
}

INLINE void planes_from_rows(word *planes, const uint8_t *rows, int bits) {
    if (bits == 64)
        planes_from_rows8(planes, rows);
    else if (bits == 80)
        planes_from_rows10(planes, rows);
    else
        planes_from_rows16(planes, rows);
}

INLINE void exchange_outer(word r[8], const word *planes, int group) {
    UNROLLED_FOR (int i = 0; i < 8; i++)
        r[i] = planes[outer_plane(group, i, 16)];
    exchange_three(r, 32, 16, 1, true);
}

static NOINLINE MAYBE_UNUSED void planes_to_rows8(uint8_t *rows, word planes[64]) {
    exchange_inner(planes, 4, 16);
    for (int group = 0; group < 8; group++) {
        word r[8];
        exchange_outer(r, planes, group);
        UNROLLED_FOR (int i = 0; i < 8; i++)
            word_store(rows + (8 * group + i) * WORD_SIZE, r[i]);
    }
}

static NOINLINE MAYBE_UNUSED void planes_to_rows16(uint8_t *rows, word planes[128]) {
    exchange_inner(planes, 8, 16);
    for (int group = 0; group < 8; group++) {
        word first[8], second[8];
        exchange_outer(first, planes + 64, group);
        exchange_outer(second, planes, group);
        UNROLLED_FOR (int i = 0; i < 8; i++)
            word_store_rows16(rows + (8 * group + i) * 2 * WORD_SIZE, first[i], second[i]);
    }
}

/* Uses the planes as its workspace. */
INLINE void planes_to_rows(uint8_t *rows, word *planes, int bits) {
    if (bits == 64)
        planes_to_rows8(rows, planes);
    else
        planes_to_rows16(rows, planes);
}

#endif
