/* Where ragged records wait until enough of one length have come to fill a tile of chains.
 *
 * A look at a record's size only picks its place. It is read again, and checked, when it leaves. */
#ifndef LTBULK_QUEUES_H
#define LTBULK_QUEUES_H

#include "scratch.h"

/* A queue for each short length in steps, then one for each doubling. */
enum { EXACT_QUEUES = 16, QUEUES = 32 };
/* Among chains of one length, sizes mostly differ by what their last blocks hold. */
enum { TAILS = MAX_BLOCK_SIZE * MAX_BLOCK_SIZE, FEWEST_TO_GROUP = 32 };

INLINE size_t tail_of(size_t size, size_t ad_size) {
    return (ad_size * MAX_BLOCK_SIZE + size % MAX_BLOCK_SIZE) % TAILS;
}

struct queues {
    size_t lanes, lengths[QUEUES];
    uint64_t *entries; /* [queue][lane]: the record times TAILS, plus its tail */
    size_t *leaving;   /* a tile of records */
};

INLINE struct queues queues_lay_out(struct scratch *scratch, size_t lanes, size_t count) {
    struct queues queues = {.lanes = lanes};
    queues.entries = scratch_take(scratch, count * lanes * sizeof *queues.entries);
    queues.leaving = scratch_take(scratch, lanes * sizeof *queues.leaving);
    return queues;
}

INLINE size_t queue_for(size_t steps) {
    if (steps < EXACT_QUEUES)
        return steps;
    size_t queue = EXACT_QUEUES;
    for (; steps >= 2 * EXACT_QUEUES && queue < QUEUES - 1; steps /= 2)
        queue++;
    return queue;
}

/* Returns whether the queue is now full. */
INLINE bool queue_add(struct queues *queues, size_t queue, size_t record, size_t tail) {
    const size_t length = queues->lengths[queue]++, lanes = queues->lanes;
    queues->entries[queue * lanes + length] = (uint64_t)record * TAILS + tail;
    return length + 1 == lanes;
}

/* Moves a queue's records to `leaving`, in the order of their tails unless they are few, and
 * returns how many. */
INLINE size_t queue_empty(struct queues *queues, size_t queue) {
    const uint64_t *entries = queues->entries + queue * queues->lanes;
    const size_t count = queues->lengths[queue];
    size_t *leaving = queues->leaving;
    queues->lengths[queue] = 0;
    if (count < FEWEST_TO_GROUP) {
        for (size_t i = 0; i < count; i++)
            leaving[i] = (size_t)(entries[i] / TAILS);
        return count;
    }
    uint32_t places[TAILS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[entries[i] % TAILS + 1]++;
    for (size_t tail = 1; tail < TAILS; tail++)
        places[tail] += places[tail - 1];
    for (size_t i = 0; i < count; i++)
        leaving[places[entries[i] % TAILS]++] = (size_t)(entries[i] / TAILS);
    return count;
}

#endif
