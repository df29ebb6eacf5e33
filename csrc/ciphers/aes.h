/* AES-128 (FIPS 197): on the CPU's own instructions where the back end has them, else bitsliced. */
enum { AES_ROUNDS = 10 };

#define AES_CONSTANTS(X)                                                                           \
    X(0x01) X(0x02) X(0x04) X(0x08) X(0x10) X(0x20) X(0x40) X(0x80) X(0x1b) X(0x36)

#ifdef WORD_HAS_AES
#include "aes_instructions.h"
#else
#include "aes_planes.h"
BITSLICED_KERNEL(aes128, aes, 128, NULL, 0);
#endif
