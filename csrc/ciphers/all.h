/* Every cipher, over the word that the back end has included. */
#include "aes.h"
#include "ascon.h"
#include "fantomas.h"
#include "gift.h"
#include "piccolo.h"
#include "present.h"

#define KERNEL_OF(name, key_size, block_size) &name##_kernel,
#define BACKEND_KERNELS                                                                            \
    {                                                                                              \
        {                                                                                          \
            KERNELS(KERNEL_OF)                                                                     \
        }                                                                                          \
    }
