"""PRESENT-80 and PRESENT-128; the key's length selects one. Keys and blocks are big-endian."""

from .bits import bit_permutation, inverse, nibble_substitution, rotate_left

ROUNDS = 31
SBOX = [0xC, 0x5, 0x6, 0xB, 0x9, 0x0, 0xA, 0xD, 0x3, 0xE, 0xF, 0x8, 0x4, 0x7, 0x1, 0x2]
PLACES = [16 * i % 63 for i in range(63)] + [63]

substitute = nibble_substitution(SBOX, 8)
unsubstitute = nibble_substitution(inverse(SBOX), 8)
permute = bit_permutation(PLACES)
unpermute = bit_permutation(inverse(PLACES))


def round_keys(key):
    width = 8 * len(key)
    sbox_shifts, counter_shift = {80: ([76], 15), 128: ([124, 120], 62)}[width]
    register = int.from_bytes(key, "big")
    keys = [register >> (width - 64)]
    for i in range(1, ROUNDS + 1):
        register = rotate_left(register, 61, width)
        for shift in sbox_shifts:
            nibble = register >> shift & 15
            register ^= (nibble ^ SBOX[nibble]) << shift
        register ^= i << counter_shift
        keys.append(register >> (width - 64))
    return keys


def encrypt(key, block):
    *keys, last = round_keys(key)
    x = int.from_bytes(block, "big")
    for k in keys:
        x = permute(substitute(x ^ k))
    return (x ^ last).to_bytes(8, "big")


def decrypt(key, block):
    *keys, last = round_keys(key)
    x = int.from_bytes(block, "big") ^ last
    for k in reversed(keys):
        x = unsubstitute(unpermute(x)) ^ k
    return x.to_bytes(8, "big")
