/*   MHDR  DevAddr  FCtrl  FCnt  FOpts  FPort  FRMPayload  MIC
 *    1       4       1      2   0-15    0-1      the rest   4      bytes; numbers are little-endian
 */
#include "lorawan.h"
#include "bytes.h"
#include "column.h"

enum { HEADER_SIZE = 8, MIC_SIZE = 4, LONGEST_FRAME = 255, BLOCK_SIZE = 16, BURST = 32 };
enum { UNCONFIRMED_UPLINK = 2, CONFIRMED_UPLINK = 4 };

INLINE bool size_possible(size_t size) {
    return size >= HEADER_SIZE + MIC_SIZE && size <= LONGEST_FRAME;
}
INLINE uint32_t address_in(uint64_t header) { return (uint32_t)(header >> 8); }
INLINE size_t port_place(uint64_t header) { return HEADER_SIZE + (header >> 40 & 0x0f); }

INLINE enum ltbulk_status check_frame(struct span frame, uint64_t *header, int *port) {
    if (!size_possible(frame.size))
        return LTBULK_BAD_LENGTH;
    *header = load64_le(frame.bytes);
    unsigned type = *header >> 5 & 7, version = *header & 3;
    if ((type != UNCONFIRMED_UPLINK && type != CONFIRMED_UPLINK) || version != 0)
        return LTBULK_BAD_ENCODING;
    size_t at = port_place(*header), end = frame.size - MIC_SIZE;
    if (at > end)
        return LTBULK_BAD_LENGTH;
    *port = at < end ? frame.bytes[at] : -1;
    /* MAC commands may be in FOpts or on port 0, but not in both. */
    return *port == 0 && at != HEADER_SIZE ? LTBULK_BAD_ENCODING : LTBULK_OK;
}

int ltbulk_lorawan_parse(const struct ltbulk_column *given, size_t count, uint8_t *status,
                         uint32_t *addresses, uint32_t *counters, int16_t *ports) {
    const struct ltbulk_column frames = *given;
    for (size_t i = 0; i < count; i++) {
        struct span frame;
        uint64_t header = 0;
        int port = -1;
        if (!frames.offsets || !span_at(&frames, i, &frame))
            return LTBULK_BAD_OFFSETS;
        enum ltbulk_status verdict = check_frame(frame, &header, &port);
        if (UNLIKELY(verdict != LTBULK_OK))
            header = 0, port = -1;
        status[i] = (uint8_t)verdict, ports[i] = (int16_t)port;
        addresses[i] = address_in(header), counters[i] = (uint32_t)(header >> 48);
    }
    return 0;
}

/* The blocks B0 and A: a kind, four zeros, 0 for an uplink, DevAddr, FCnt, a zero and one more
 * byte. */
INLINE void write_block(uint8_t *block, uint8_t kind, uint64_t address, uint64_t counter,
                        uint64_t last) {
    store64_le(block, kind | address << 48);
    store64_le(block + 8, address >> 16 | counter << 16 | last << 56);
}

/* Most are short, and a copy of a fixed size costs no call. The next one overwrites the excess. */
INLINE void append(const struct ltbulk_column *out, size_t used, const struct ltbulk_column *frames,
                   const uint8_t *bytes, size_t size) {
    if (size <= BURST && out->size - used >= BURST && frames->bytes + frames->size - bytes >= BURST)
        memcpy(out->bytes + used, bytes, BURST);
    else
        memcpy(out->bytes + used, bytes, size);
}

int ltbulk_lorawan_signed_parts(const struct ltbulk_column *given, size_t count,
                                const int64_t *rows, size_t chosen, const uint32_t *counters,
                                const struct ltbulk_column *result, uint8_t *mics) {
    const struct ltbulk_column frames = *given, out = *result;
    size_t used = 0;
    out.offsets[0] = 0;
    for (size_t i = 0; i < chosen; i++) {
        struct span frame;
        if ((uint64_t)rows[i] >= count || !frames.offsets ||
            !span_at(&frames, (size_t)rows[i], &frame) || !size_possible(frame.size) ||
            BLOCK_SIZE + frame.size - MIC_SIZE > out.size - used)
            return LTBULK_BAD_OFFSETS;
        size_t size = frame.size - MIC_SIZE;
        write_block(out.bytes + used, 0x49, address_in(load64_le(frame.bytes)), counters[i], size);
        append(&out, used + BLOCK_SIZE, &frames, frame.bytes, size);
        memcpy(mics + i * MIC_SIZE, frame.bytes + size, MIC_SIZE);
        out.offsets[i + 1] = (int64_t)(used += BLOCK_SIZE + size);
    }
    return 0;
}

int ltbulk_lorawan_payloads(const struct ltbulk_column *given, size_t count, const uint8_t *status,
                            const uint32_t *counters, const struct ltbulk_column *result,
                            uint8_t *blocks) {
    const struct ltbulk_column frames = *given, out = *result;
    size_t used = 0;
    out.offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        struct span frame;
        uint64_t header = 0;
        if (status[i] == LTBULK_OK) {
            if (!frames.offsets || !span_at(&frames, i, &frame) || !size_possible(frame.size))
                return LTBULK_BAD_OFFSETS;
            header = load64_le(frame.bytes);
            size_t end = frame.size - MIC_SIZE, start = min_size(port_place(header) + 1, end);
            if (end - start > out.size - used)
                return LTBULK_BAD_OFFSETS;
            append(&out, used, &frames, frame.bytes + start, end - start);
            used += end - start;
        }
        write_block(blocks + i * BLOCK_SIZE, 0x01, address_in(header), counters[i], 1);
        out.offsets[i + 1] = (int64_t)used;
    }
    return 0;
}
