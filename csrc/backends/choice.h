/* The back end at a place in the list, if this CPU can run it. */
#ifndef LTBULK_CHOICE_H
#define LTBULK_CHOICE_H

#include "backends.h"

INLINE const struct backend *usable_backend(size_t place) {
#define LISTED_BACKEND(name, level) {&ltbulk_##name, level},
    static const struct {
        const struct backend *table;
        unsigned level;
    } backends[] = {BACKENDS(LISTED_BACKEND)};
    if (place >= COUNT_OF(backends))
        return NULL;
    const unsigned level = backends[place].level;
    return (ltbulk_cpu_levels() & level) == level ? backends[place].table : NULL;
}

#endif
