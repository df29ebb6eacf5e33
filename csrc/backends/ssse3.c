#include "backends.h"

#ifdef LTBULK_X86
#include <immintrin.h>

BEGIN_TARGET("ssse3")
#include "../words/ssse3.h"

#include "kernels.h"
END_TARGET

const struct backend ltbulk_ssse3 = BACKEND_KERNELS;
#endif
