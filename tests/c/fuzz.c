/* The libFuzzer target. An input's first byte picks the entry points that the rest goes to. */
#include <stdio.h>
#include <stdlib.h>

#include "buffers.h"
#include "fuzz_input.h"

void require(bool condition, const char *claim) {
    if (condition)
        return;
    fprintf(stderr, "FAILED: it is not true that %s\n", claim);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static void (*const targets[])(struct input) = {fuzz_job, fuzz_job, fuzz_index, fuzz_text,
                                                    fuzz_uplinks};
    struct input input = {bytes, size};
    size_t target = take(&input, 1) % COUNT_OF(targets);
    targets[target](input);
    buffers_release();
    return 0;
}
