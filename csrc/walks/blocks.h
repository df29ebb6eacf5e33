/* The walk for records of a fixed width that take one block each.
 *
 * They are rows already, so where they lie side by side, whole tiles go to the kernel in place. */
#ifndef LTBULK_BLOCKS_H
#define LTBULK_BLOCKS_H

#include "worker.h"

enum block_operand { NO_OPERAND, DATA_OPERAND, IV_OPERAND };

/* A record's result is cipher(input) XOR added, cut to the size of its data. */
struct block_mode {
    struct walk walk; /* BLOCK_WALK */
    enum block_operand input, added;
};

void ltbulk_blocks_run(struct worker *worker);
#define BLOCK_WALK {.run = ltbulk_blocks_run}

#endif
