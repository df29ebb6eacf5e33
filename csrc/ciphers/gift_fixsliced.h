/* One GIFT block at a time in general registers. Every back end shares these kernels. */
#ifndef LTBULK_GIFT_FIXSLICED_H
#define LTBULK_GIFT_FIXSLICED_H

#include "../base/kernel.h"

extern const struct kernel ltbulk_fixsliced_gift64, ltbulk_fixsliced_gift128,
    ltbulk_fixsliced_giftb64, ltbulk_fixsliced_giftb128;

#endif
