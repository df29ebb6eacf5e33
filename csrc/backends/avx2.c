#include "backends.h"

#ifdef LTBULK_X86
#include <immintrin.h>

BEGIN_TARGET("avx2,aes")
#include "../words/avx2.h"

#include "../words/aes_x86.h"

#include "kernels.h"
END_TARGET

const struct backend ltbulk_avx2 = BACKEND_KERNELS;
#endif
