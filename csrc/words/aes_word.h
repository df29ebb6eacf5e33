/* What a header of AES instructions provides. A back end that has them includes one beside its
 * word.
 *
 *   aes_word, AES_WORD_SIZE     a register of one or more blocks, which all of these treat alike
 *   aes_load, aes_store, aes_repeat (16 bytes), aes_xor, aes_shuffle (bytes)
 *   aes_transpose(x)            the 4 x 4 matrix of 32-bit columns in four words
 *   aes_substitute(x, key)      ShiftRows, SubBytes, and then the key
 *   aes_inverse_mix(x)          InvMixColumns
 *   aes_begin(x, key), then aes_round(x, before, after, inverse) nine times, then aes_last_round
 *                               x86 adds a key after each round and Arm before, so a round is given
 *                               both. Inverse rounds take the keys of the equivalent inverse cipher
 */
#define WORD_HAS_AES
