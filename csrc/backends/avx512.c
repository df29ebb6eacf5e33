#include "backends.h"

#ifdef LTBULK_AVX512
#include <immintrin.h>

BEGIN_TARGET("avx2,aes,avx512f,avx512bw,avx512vl,tune=skylake-avx512")
#include "../words/avx512.h"

#include "../words/aes_x86.h"

#include "kernels.h"
END_TARGET

const struct backend ltbulk_avx512 = BACKEND_KERNELS;
#endif
