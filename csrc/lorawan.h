/* The framing of LoRaWAN 1.0.x uplinks. CFFI reads this file: plain declarations only.
 *
 * Nothing here is secret: these functions take frames apart, and the modes do the rest. Each
 * returns 0 or an ltbulk_error. `frames` and `out` are ragged, and `out` gets its offsets filled
 * in. */
#ifndef LTBULK_LORAWAN_H
#define LTBULK_LORAWAN_H

#include "job.h"

/* A malformed frame gets its status, zeros, and port -1. `counters` get the 16 bits that are sent.
 */
int ltbulk_lorawan_parse(const struct ltbulk_column *frames, size_t count, uint8_t *status,
                         uint32_t *addresses, uint32_t *counters, int16_t *ports);

/* For each of the `chosen` frames in `rows`, given its full counter: what its MIC covers, which is
 * 12 bytes longer than the frame, and the 4-byte MIC itself. */
int ltbulk_lorawan_signed_parts(const struct ltbulk_column *frames, size_t count,
                                const int64_t *rows, size_t chosen, const uint32_t *counters,
                                const struct ltbulk_column *out, uint8_t *mics);

/* Each frame's payload, which is empty unless its status is 0, and its first CTR block. */
int ltbulk_lorawan_payloads(const struct ltbulk_column *frames, size_t count, const uint8_t *status,
                            const uint32_t *counters, const struct ltbulk_column *out,
                            uint8_t *blocks);

#endif
