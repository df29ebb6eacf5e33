#include "backends.h"

#ifdef LTBULK_ARM
#include <arm_neon.h>

#include "../words/neon.h"

#include "kernels.h"

const struct backend ltbulk_neon = BACKEND_KERNELS;
#endif
