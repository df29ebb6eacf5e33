#include "backends.h"

#include "../words/portable.h"

#include "../ciphers/all.h"

const struct backend ltbulk_portable = BACKEND_KERNELS;
