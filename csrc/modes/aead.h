/* What the authenticated modes have in common: 16-byte pieces of message, and then the tag. */
#ifndef LTBULK_AEAD_H
#define LTBULK_AEAD_H

#include "../walks/chain.h"
#include "mac.h"
#include "mode.h"

enum { PIECE = 16 };

#define FITS_PIECES(name, mode, under)                                                             \
    ASSERT_SIZES(under, (int)BLOCK_SIZE_##under == PIECE,                                          \
                 "an authenticated mode needs 16-byte blocks")
AUTHENTICATED_CIPHERS(FITS_PIECES)

/* Sealing adds a tag, and opening takes it off. */
static MAYBE_UNUSED struct size_rule sealed_rule(const struct ltbulk_job *job, size_t block_size) {
    const size_t tag = job->tag_size;
    (void)block_size;
    return (struct size_rule){.least = job->decrypt ? tag : 0,
                              .most = ANY_SIZE,
                              .keep = SIZE_MAX,
                              .added = job->decrypt ? 0 - tag : tag};
}

/* message_size and settle_tag are for the modes whose tags always have this size. */
enum { AEAD_TAG_SIZE = 16 };

INLINE size_t message_size(size_t data_size, bool opening) {
    return data_size - (opening ? AEAD_TAG_SIZE : 0);
}

/* XORs keystream into the piece at `at`, of which `left` bytes or more remain, and returns its
 * plaintext with zeros after it. The input is read once: what is decrypted is what is checked. */
INLINE chunk crypt_piece(const struct lanes *lanes, const struct place *place, size_t at,
                         size_t left, chunk keystream, bool opening) {
    if (left >= PIECE) {
        chunk given = chunk_load(place->data + at), result = chunk_xor(given, keystream);
        chunk_store(place->out + at, result);
        return opening ? result : given;
    }
    chunk given = chunk_load_prefix(place->data + at, left, lanes->data_end);
    chunk result = chunk_keep_prefix(chunk_xor(given, keystream), left);
    chunk_store_prefix(place->out + at, result, left);
    return opening ? result : given;
}

/* Appends the tag, or checks it. */
INLINE void settle_tag(struct worker *worker, const struct place *place, size_t data_size,
                       chunk tag, bool opening) {
    size_t size = message_size(data_size, opening);
    if (!opening)
        chunk_store(place->out + size, tag);
    else if (UNLIKELY(!tags_match(tag, chunk_load(place->data + size))))
        ltbulk_worker_fail(worker, place->record, LTBULK_BAD_TAG);
}

#endif
