/* The controls of the memory checks: calls that lie to the product about where a buffer is. */
#ifndef CHECKS_OVERRUNS_H
#define CHECKS_OVERRUNS_H

#include "backends.h"
#include "calls.h"

static inline struct call plain_call(void) {
    struct shape shape;
    operation_at(backend_named("portable"), 0, &shape);
    struct call call = call_make(&shape, 1);
    call_plan(&call);
    return call;
}

static inline void write_past_end(void) {
    struct call call = plain_call();
    call.job.out.bytes++;
    call_finish(&call);
}

static inline void read_before_start(void) {
    struct call call = plain_call();
    call.job.data.bytes--;
    call_finish(&call);
}

#endif
