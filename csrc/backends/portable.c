#include "backends.h"

#include "../words/portable.h"

#include "kernels.h"

const struct backend ltbulk_portable = BACKEND_KERNELS;
