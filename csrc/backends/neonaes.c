#include "backends.h"

#ifdef LTBULK_ARM_AES
#include <arm_neon.h>

BEGIN_TARGET(ARM_AES_TARGET)
#include "../words/neon.h"

#include "../words/aes_arm.h"

#include "kernels.h"
END_TARGET

const struct backend ltbulk_neonaes = BACKEND_KERNELS;
#endif
