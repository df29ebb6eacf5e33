"""What masking costs on one thread, with a key per block and all randomness included.

python -m benchmarks.masking [SECTION ...] [--backend NAME]
"""

import functools
import os

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import ltbulk
from ltbulk import _native

from .report import report, row
from .suite.workloads import bulk_call
from .timing import Call, in_turns, ratio

BLOCKS = 8192
#: Random bytes per block that the gadgets need, by cipher and shares. For Fantomas, 132 ANDs on 16
#: bits and a refresh for each; for AES, 200 S-boxes of 32.
RANDOM_BYTES = {
    ("fantomas", 4): 3168,
    ("fantomas", 8): 14784,
    ("aes128", 4): 7200,
    ("aes128", 8): 32000,
}
_PIECE = 1 << 16  # stays in the cache, as ltbulk's own random words do


def _masked(name: str, shares: int, backend: str) -> Call:
    return bulk_call(ltbulk.Cipher(name, shares=shares), BLOCKS, backend=backend)


def _aes_ctr(size: int) -> Call:
    stream = Cipher(algorithms.AES(os.urandom(16)), modes.CTR(bytes(16))).encryptor()
    zeros, out = bytes(_PIECE), bytearray(_PIECE + 16)
    return lambda: [stream.update_into(zeros, out) for _ in range(size // _PIECE)]


def _generator(size: int, backend: str) -> Call:
    out, seed = np.empty(4 * _PIECE, np.uint8), os.urandom(32)
    steps = len(out) // (16 * _native.generate(backend, out, seed, 0, 0))
    fill = functools.partial(_native.generate, backend, out, seed, 0, steps)
    return lambda: [fill() for _ in range(size // len(out))]


def randomness(backend: str) -> None:
    """A block beside the time that `cryptography`'s AES-CTR takes to make its random bytes."""
    row("", "ns per block", "over AES-CTR", "generator, %")
    for (name, shares), size in RANDOM_BYTES.items():
        calls = [
            _masked(name, shares, backend),
            _aes_ctr(size * BLOCKS),
            _generator(size * BLOCKS, backend),
        ]
        masked, ctr, generator = in_turns(calls, 2)
        row(
            f"{name}, {shares}",
            min(masked) / BLOCKS * 1e9,
            ratio(masked, ctr),
            100 * ratio(generator, masked),
        )


def growth(backend: str) -> None:
    """Nanoseconds per block, by the number of shares."""
    counts = (1, 2, 3, 4, 6, 8, 10)
    row("", *map(str, counts))
    for name in ("fantomas", "gift64", "gift128"):
        times = in_turns([_masked(name, shares, backend) for shares in counts], 1)
        row(name, *(min(taken) / BLOCKS * 1e9 for taken in times))


if __name__ == "__main__":
    report(__doc__, [randomness, growth])
