"""asv: single blocks. Each class varies one or two things about `bulk_call`."""

import os

import numpy as np

import ltbulk

from .workloads import BLOCK_CIPHERS, bulk_call, random_index, rows

BATCH = 1 << 16
LARGE = 4_000_000
TABLE_SIZE = 1_000_000
# What happens outside the kernels depends only on the sizes of blocks and keys.
SIZED_CIPHERS = ["present80", "gift128"]


class Kernels:
    param_names = ("cipher", "direction", "backend")
    params = (BLOCK_CIPHERS, ["decrypt", "encrypt"], ltbulk.backends())

    def setup(self, name: str, direction: str, backend: str) -> None:
        self.call = bulk_call(name, BATCH, direction, backend=backend)

    def time_batch(self, *_: object) -> None:
        self.call()


class BatchSizes:
    param_names = ("cipher", "blocks")
    params = (SIZED_CIPHERS, [10**power for power in range(8)])

    def setup(self, name: str, count: int) -> None:
        self.call = bulk_call(name, count)

    def time_decrypt(self, *_: object) -> None:
        self.call()


class KeyPatterns:
    param_names = ("cipher", "keys")
    params = (SIZED_CIPHERS, ["one for all", "one per block", "sorted index", "random index"])

    def setup(self, name: str, pattern: str) -> None:
        table = rows(TABLE_SIZE, ltbulk.Cipher(name).key_size)
        index = random_index(LARGE, TABLE_SIZE)
        options = {
            "one for all": {"keys": table[0]},
            "one per block": {},
            "sorted index": {"keys": table, "key_index": np.sort(index)},
            "random index": {"keys": table, "key_index": index},
        }
        self.call = bulk_call(name, LARGE, **options[pattern])

    def time_decrypt(self, *_: object) -> None:
        self.call()


class Threads:
    param_names = ("cipher", "threads")
    params = (SIZED_CIPHERS, [1, 2, 4, 8])

    def setup(self, name: str, threads: int) -> None:
        if threads > (os.cpu_count() or 1):
            raise NotImplementedError("too few CPUs")  # asv's way to skip
        self.call = bulk_call(name, LARGE, threads=threads)

    def time_decrypt(self, *_: object) -> None:
        self.call()
