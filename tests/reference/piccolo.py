"""Piccolo-80 and Piccolo-128; the key's length selects one. Words are 16 bits, big-endian."""

import struct

SBOX = [0xE, 0x4, 0xB, 0x2, 0x3, 0x8, 0x0, 0x9, 0x1, 0xA, 0x7, 0xF, 0x6, 0xC, 0x5, 0xD]

# Multiplication in GF(16), modulo z^4 + z + 1.
TIMES2 = [x << 1 ^ (0x13 if x & 8 else 0) for x in range(16)]
TIMES3 = [TIMES2[x] ^ x for x in range(16)]


def f(word):
    a, b, c, d = SBOX[word >> 12], SBOX[word >> 8 & 15], SBOX[word >> 4 & 15], SBOX[word & 15]
    return (
        SBOX[TIMES2[a] ^ TIMES3[b] ^ c ^ d] << 12
        | SBOX[TIMES2[b] ^ TIMES3[c] ^ d ^ a] << 8
        | SBOX[TIMES2[c] ^ TIMES3[d] ^ a ^ b] << 4
        | SBOX[TIMES2[d] ^ TIMES3[a] ^ b ^ c]
    )


def round_permutation(words):
    b = struct.pack(">4H", *words)
    return struct.unpack(">4H", bytes([b[2], b[7], b[4], b[1], b[6], b[3], b[0], b[5]]))


def mix(a, b):
    return a & 0xFF00 | b & 0x00FF


def selection_128():
    order = list(range(8))
    selection = []
    for j in range(62):
        if (j + 2) % 8 == 0:
            order = [order[i] for i in (2, 1, 6, 7, 0, 3, 4, 5)]
        selection.append(order[(j + 2) % 8])
    return selection


# By key size: the constants' mask, the key word behind each round word, and the key word that is
# mixed with word 4 for the final whitening.
VARIANTS = {
    10: (0x0F1E2D3C, [2, 3, 0, 1, 2, 3, 4, 4, 0, 1] * 5, 3),
    16: (0x6547A98B, selection_128(), 7),
}


def schedule(key):
    """Return the first whitening pair, a pair of words for each round, and the last pair."""
    mask, selection, partner = VARIANTS[len(key)]
    k = struct.unpack(f">{len(key) // 2}H", key)
    rounds = []
    for i in range(len(selection) // 2):
        c = i + 1
        upper, lower = divmod((c << 27 | c << 17 | c << 10 | c) ^ mask, 1 << 16)
        rounds.append((upper ^ k[selection[2 * i]], lower ^ k[selection[2 * i + 1]]))
    first = mix(k[0], k[1]), mix(k[1], k[0])
    last = mix(k[4], k[partner]), mix(k[partner], k[4])
    return first, rounds, last


def network(block, first, rounds, last):
    x0, x1, x2, x3 = struct.unpack(">4H", block)
    x0 ^= first[0]
    x2 ^= first[1]
    for i, (left, right) in enumerate(rounds):
        x1 ^= f(x0) ^ left
        x3 ^= f(x2) ^ right
        if i < len(rounds) - 1:
            x0, x1, x2, x3 = round_permutation((x0, x1, x2, x3))
    return struct.pack(">4H", x0 ^ last[0], x1, x2 ^ last[1], x3)


def encrypt(key, block):
    return network(block, *schedule(key))


def decrypt(key, block):
    first, rounds, last = schedule(key)
    backwards = [pair[::-1] if i % 2 else pair for i, pair in enumerate(reversed(rounds))]
    return network(block, last, backwards, first)
