/* What every entry point does around its work on secrets:
 *
 *     const struct shield shield = shield_enter();
 *     result = work();
 *     shield_leave(shield);
 *
 * The work must not be inlined, so that all the stack it uses lies where wipe_stack will reach. */
#ifndef LTBULK_SHIELD_H
#define LTBULK_SHIELD_H

#include "../base/job.h"
#include "../base/registers.h"
#include "../base/wipe.h"
#include "cpu.h"

struct shield {
    unsigned extra_registers;
    bool owns_dit; /* the caller had it clear */
};

INLINE struct shield shield_enter(void) {
    struct shield shield = {ltbulk_cpu_registers(), false};
#ifdef LTBULK_DIT
    shield.owns_dit = shield.extra_registers & HAS_DIT && !dit_is_set();
    if (shield.owns_dit)
        dit_set();
#endif
    return shield;
}

/* Registers go first, since a signal may save them on the stack at any time. */
INLINE void shield_leave(struct shield shield) {
    wipe_registers(shield.extra_registers);
    wipe_stack();
#ifdef LTBULK_DIT
    if (shield.owns_dit)
        dit_clear();
#endif
}

static MAYBE_UNUSED int wipe_and_poll(void *argument) {
    const struct ltbulk_part *part = argument;
    wipe_registers(ltbulk_cpu_registers());
    return part->poll(part->poll_argument);
}

/* The same part, but its poll clears the registers first: the caller's code may go deeper into the
 * stack than is wiped. The original must outlive the copy. */
INLINE struct ltbulk_part shield_part(const struct ltbulk_part *part) {
    struct ltbulk_part copy = *part;
    if (part->poll)
        copy.poll = wipe_and_poll, copy.poll_argument = (void *)part;
    return copy;
}

#endif
