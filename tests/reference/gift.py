"""GIFT and GIFTb, with blocks of 64 and 128 bits; the block's length selects the size.

The state is four slices: bit `i` of slice `j` is bit `j` of nibble `i`. GIFT reads a block as one
big-endian number made of those nibbles, and GIFTb as the four slices in turn, each big-endian.
"""

import functools
import struct

from .bits import bit_permutation, inverse, nibble_substitution, rotate_right

SBOX = [0x1, 0xA, 0x4, 0xC, 0x6, 0xF, 0x3, 0x9, 0x2, 0xD, 0xB, 0x7, 0x5, 0x0, 0x8, 0xE]


class Gift:
    """The rounds for one block size, on a state held as GIFT's number."""

    def __init__(self, block_size, rounds):
        self.rounds = rounds
        self.width = w = 2 * block_size
        self.substitute = nibble_substitution(SBOX, block_size)
        self.unsubstitute = nibble_substitution(inverse(SBOX), block_size)

        places = [4 * (w // 4 * ((j - i) % 4) + i // 4) + j for i in range(w) for j in range(4)]
        self.permute = bit_permutation(places)
        self.unpermute = bit_permutation(inverse(places))

        # Slice 0 comes first in GIFTb's bytes, so it is the most significant.
        sliced = [w * (3 - j) + i for i in range(w) for j in range(4)]
        self.to_slices = bit_permutation(sliced)
        self.from_slices = bit_permutation(inverse(sliced))

        # Puts a word in slice 0. A shift by j then moves it to slice j.
        self.spread = bit_permutation([4 * i for i in range(w)])

        # Modes use one key for many blocks.
        self.round_keys = functools.lru_cache(maxsize=1)(self.expand)

    def expand(self, key):
        """Return what each round XORs into the state: its key words and its constant."""
        k = struct.unpack(">8H", key)[::-1]
        c = 0
        keys = []
        for _ in range(self.rounds):
            if self.width == 16:
                words = self.spread(k[1]) << 1 | self.spread(k[0])
            else:
                words = self.spread(k[5] << 16 | k[4]) << 2 | self.spread(k[1] << 16 | k[0]) << 1
            c = (c << 1 & 0x3F) | ((c >> 5 ^ c >> 4 ^ 1) & 1)
            keys.append(words | self.spread(1 << (self.width - 1) | c) << 3)
            k = (*k[2:], rotate_right(k[0], 12, 16), rotate_right(k[1], 2, 16))
        return keys

    def encrypt(self, key, x):
        for k in self.round_keys(key):
            x = self.permute(self.substitute(x)) ^ k
        return x

    def decrypt(self, key, x):
        for k in reversed(self.round_keys(key)):
            x = self.unsubstitute(self.unpermute(x ^ k))
        return x


VARIANTS = {8: Gift(8, rounds=28), 16: Gift(16, rounds=40)}


def encrypt(key, block):
    x = VARIANTS[len(block)].encrypt(key, int.from_bytes(block, "big"))
    return x.to_bytes(len(block), "big")


def decrypt(key, block):
    x = VARIANTS[len(block)].decrypt(key, int.from_bytes(block, "big"))
    return x.to_bytes(len(block), "big")


def encrypt_b(key, block):
    gift = VARIANTS[len(block)]
    x = gift.encrypt(key, gift.from_slices(int.from_bytes(block, "big")))
    return gift.to_slices(x).to_bytes(len(block), "big")


def decrypt_b(key, block):
    gift = VARIANTS[len(block)]
    x = gift.decrypt(key, gift.from_slices(int.from_bytes(block, "big")))
    return gift.to_slices(x).to_bytes(len(block), "big")
