/* The modes in which each block needs the one before: CBC encryption, CMAC and COFB.
 *
 * Each record is a chain of cipher calls and gets a lane. chain.c fills tiles with chains of about
 * one length and steps them together; a mode says only what goes into the cipher at each step. */
#ifndef LTBULK_CHAIN_H
#define LTBULK_CHAIN_H

#include "chunk.h"
#include "worker.h"

struct chain {
    size_t record, steps;
    struct span data, ad;
    uint8_t *out;
    const uint8_t *key;
};

struct tile {
    size_t count;
    /* The longest first. In a uniform tile only the first is filled in: the others are the records
     * after it, which have its sizes and lie at these distances. */
    struct chain *chains;
    bool uniform;
    size_t data_stride, ad_stride, out_stride;
    uint8_t *masks; /* a block for each lane, in which a mode keeps a secret between steps */
};

struct chain_mode {
    size_t (*steps)(const struct worker *worker, size_t data_size, size_t ad_size);
    /* Makes the engine's input rows for `step`, from its output rows of the step before. */
    void (*feed)(struct worker *worker, const struct tile *tile, size_t active, size_t step);
    /* The output rows now hold the result of every chain's last step. */
    void (*finish)(struct worker *worker, const struct tile *tile);
};

extern const struct chain_mode ltbulk_cbc_chain, ltbulk_cmac_chain, ltbulk_cofb_chain;

/* A copy of what a mode's loop over the lanes needs, which the compiler can keep in registers. */
struct lanes {
    const struct chain *chains;
    struct chain first;
    size_t data_stride, ad_stride, out_stride;
    const uint8_t *data_end, *ad_end;
    uint8_t *in, *out, *masks;
};

INLINE struct lanes lanes_of(const struct worker *worker, const struct tile *tile) {
    const struct ltbulk_job *job = &worker->job;
    return (struct lanes){tile->chains,
                          tile->chains[0],
                          tile->data_stride,
                          tile->ad_stride,
                          tile->out_stride,
                          job->data.bytes + job->data.size,
                          job->ad.bytes + job->ad.size,
                          worker->engine.in,
                          worker->engine.out,
                          tile->masks};
}

INLINE struct chain chain_in(const struct lanes *lanes, size_t lane, bool uniform) {
    if (!uniform)
        return lanes->chains[lane];
    struct chain chain = lanes->first;
    chain.record += lane;
    chain.data.bytes += lane * lanes->data_stride;
    chain.ad.bytes += lane * lanes->ad_stride;
    chain.out += lane * lanes->out_stride;
    return chain;
}

/* Calls an inline function with two more arguments, `uniform` and `block_size`, as constants. */
#define SPECIALISE(function, worker, tile, ...)                                                    \
    ((tile)->uniform                    ? (worker)->engine.block_size == 8                         \
                                              ? function(worker, tile, __VA_ARGS__, true, 8)       \
                                              : function(worker, tile, __VA_ARGS__, true, 16)      \
     : (worker)->engine.block_size == 8 ? function(worker, tile, __VA_ARGS__, false, 8)            \
                                        : function(worker, tile, __VA_ARGS__, false, 16))

#endif
