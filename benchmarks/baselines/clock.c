/* Takes `count` cycles, a multiple of 16, since each addition waits for the one before. Cycle
 * counters will not do: x86's ticks at a fixed rate, whatever the core's clock. */
#include <stddef.h>

void dependent_adds(size_t count) {
    size_t sum = 0, step = 1;
    /* Recent CPUs add small constants in no time, so the step must be in a register. */
    __asm__("" : "+r"(step));
    for (size_t i = 0; i < count / 16; i++) {
#pragma GCC unroll 16
        for (int j = 0; j < 16; j++) {
            sum += step;
            __asm__ volatile("" : "+r"(sum));
        }
    }
}
