/* Fantomas has two layouts around one S-box, and each word gets the faster.
 *
 * With GFNI the L-box is four instructions on bytes, and bytes are cheaper to slice than bits.
 * Otherwise planes win on a full tile, and bytes, with an eighth of the lanes, serve a few blocks.
 */
#if defined(WORD_HAS_AFFINE)
#include "fantomas_bytes.h"
FANTOMAS_BYTE_KERNEL(fantomas, 8, &fantomas_bytes_kernel, 7 * WORD_SIZE);
#elif defined(WORD_HAS_SHUFFLE)
#include "fantomas_bytes.h"
#include "fantomas_planes.h"
BITSLICED_KERNEL(fantomas, fantomas, 128, &fantomas_bytes_kernel, 4 * WORD_SIZE);
#else
#include "fantomas_planes.h"
BITSLICED_KERNEL(fantomas, fantomas, 128, NULL, 0);
#endif
